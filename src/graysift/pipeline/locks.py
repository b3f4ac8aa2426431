"""Locks that end with their process, however it ends."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from graysift.errors import InputError


@contextmanager
def hold(path: Path, wait: bool) -> Iterator[None]:
    """Lock `path` for the block. If it is taken, either `wait` or raise an `InputError`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    note, noted = path.with_name(path.name + ".holder"), False
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(_taken(path)) from None
        except OSError:  # Some clusters' file systems have no locks.
            noted = _leave_note(note, wait)
        try:
            yield
        finally:
            if noted:
                note.unlink(missing_ok=True)


def _taken(path: Path) -> str:
    return f"{path.parents[1]}: another run is using this folder. Wait for it, or stop it."


def _leave_note(note: Path, wait: bool) -> bool:
    """A file that names its process stands in for the lock, since only one can create it."""
    while True:
        with suppress(FileExistsError), note.open("x") as file:
            file.write(f"{socket.gethostname()} {os.getpid()}")
            return True
        try:
            host, _, process = note.read_text().partition(" ")
            if host == socket.gethostname():
                os.kill(int(process), 0)
        except (ProcessLookupError, FileNotFoundError):
            note.unlink(missing_ok=True)
            continue
        except PermissionError:  # It is alive, and another user's.
            pass
        if not wait or time.time() - note.stat().st_mtime > 60:
            raise InputError(f"{_taken(note)} If it has ended on {host}, delete {note}.")
        time.sleep(0.1)
