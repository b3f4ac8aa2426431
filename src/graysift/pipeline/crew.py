"""The worker processes of one run, which spare each job its imports.

`python -m graysift.pipeline.crew FD MODULES` imports the libraries once, and then forks a worker
whenever a job arrives on the socket FD and all are busy. Snakemake still decides what runs, and
when. The crew ends with the Snakemake that started it, whose pipe is its standard input.
"""

import atexit
import gc
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any, NamedTuple, NoReturn

from graysift.pipeline import worker
from graysift.pipeline.hand_over import ADDRESS

RANKING = ("pipeline.plan", "outliers.ranking")
ALL = (*RANKING, "imaging.extraction", "outliers.patterns.finding", "stages.report_files")
"""The modules to import before any fork, for a run that ends at its rankings and for any other."""
MOST_KEPT_MB = 800
"""A worker that has grown past this ends with its job, to give the memory back."""
_KEEP_FREED_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_MMAP_THRESHOLD_": str(2**26),
    "MALLOC_ARENA_MAX": "1",
}
"""Else glibc returns each large array to the system, which must clear it again for the next."""


@cache
def start(modules: tuple[str, ...]) -> None:
    """Start the crew for this process's jobs. Without one, each job starts its own worker."""
    os.environ.pop(ADDRESS, None)
    if sys.platform != "linux":  # macOS's own libraries do not survive a fork.
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX) as door:
        folder = tempfile.mkdtemp(prefix="graysift-")  # Only its owner can enter.
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        door.bind(f"{folder}/crew")
        door.listen(socket.SOMAXCONN)
        crew = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(door.fileno()), *modules],
            stdin=subprocess.PIPE,
            pass_fds=[door.fileno()],
            env=_KEEP_FREED_MEMORY | dict(os.environ),
        )
        atexit.register(crew.communicate)
        atexit.register(crew.terminate)
        os.environ[ADDRESS] = door.getsockname()


class _Worker(NamedTuple):
    process: int
    line: socket.socket

    def end(self) -> None:
        os.kill(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)
        self.line.close()


def serve(door: socket.socket) -> None:
    idle: list[_Worker] = []
    busy: dict[_Worker, socket.socket] = {}
    while True:
        watched: list[Any] = [
            sys.stdin,
            door,
            *busy.values(),
            *(each.line for each in [*idle, *busy]),
        ]
        ready = wait(watched)
        if sys.stdin in ready:
            break
        for each in [each for each in idle if each.line in ready]:  # It has been killed.
            idle.remove(each)
            each.end()
        for each, caller in list(busy.items()):
            # A caller says nothing after its request, so one that is ready has been killed.
            if caller in ready or each.line in ready:
                status, fit = b"", 0
                with suppress(OSError, ValueError):
                    if caller not in ready:
                        code, fit = map(int, each.line.recv(2))
                        status = bytes([code])
                idle.append(each) if fit else each.end()
                with suppress(OSError), busy.pop(each):
                    caller.send(status)
        if door in ready:
            caller = door.accept()[0]
            # The last to finish has the most at hand.
            others = [door, caller, *busy.values(), *(each.line for each in [*idle, *busy])]
            each = idle.pop() if idle else _fork(others)
            busy[each] = caller
            _pass_on(caller, each)
    for each in [*idle, *busy]:
        each.end()


def _pass_on(caller: socket.socket, to: _Worker) -> None:
    """If either has died, the next round of `serve` finds that out."""
    with suppress(OSError):
        request, streams, *_ = socket.recv_fds(caller, 2**16, 2)
        try:
            socket.send_fds(to.line, [request], streams)
        finally:
            for stream in streams:
                os.close(stream)


def _fork(not_its_own: list[socket.socket]) -> _Worker:
    ours, theirs = socket.socketpair()
    if process := os.fork():
        theirs.close()
        return _Worker(process, ours)
    try:
        for each in [ours, *not_its_own]:
            each.close()
        _work(theirs)
    finally:
        os._exit(1)


def _work(line: socket.socket) -> NoReturn:
    """Do one job after another, each with its caller's standard output and error."""
    while True:
        request, streams, *_ = socket.recv_fds(line, 2**16, 2)
        own = [os.dup(1), os.dup(2)]
        _write_to(streams)
        threads, order = os.fsdecode(request).split(" ", 1)
        status = worker.main(order, threads)
        _write_to(own)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        line.send(bytes([status, status == 0 and megabytes < MOST_KEPT_MB]))
        gc.collect(0)  # What has survived a collection, as a compiler does, is mostly kept anyway.
        gc.freeze()


def _write_to(streams: list[int]) -> None:
    for standard, stream in zip((sys.stdout, sys.stderr), streams, strict=True):
        standard.flush()
        os.dup2(stream, standard.fileno())
        os.close(stream)


def main(door: str, *modules: str) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A job ends when its caller does.
    worker.prepare()
    gc.disable()
    for module in modules:
        import_module(f"graysift.{module}")
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # From here on there may be workers to end.
    serve(socket.socket(fileno=int(door)))
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
