"""Moving aside, to `previous/<time of the run>/`, whatever would otherwise be lost.

Snakemake deletes a job's outputs before it starts the job, and does not say beforehand whether it
is only looking, as in a dry run. So the files at risk get a second name, a hard link, in a private
shelter. That changes nothing for a dry run, and a file that has gone is moved from there.
"""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from graysift.pipeline.ledger import PRIVATE, Ledger
from graysift.pipeline.locks import hold

PREVIOUS = "previous"


class Previous:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._shelter = ledger, ledger.private / "shelter"
        self._run = ledger.read("run") or {"folder": "", "outdated": []}

    @property
    def folder(self) -> Path:
        """Of the latest run. It is made only if something is moved."""
        return self._ledger.output / PREVIOUS / self._run["folder"]

    @property
    def outdated(self) -> list[str]:
        """The jobs whose files are still to be moved."""
        return self._run["outdated"]

    def begin(self, at_risk: Iterable[str], outdated: Iterable[str]) -> None:
        now = time.strftime("%Y-%m-%d_%H%M%S")
        names = (f"{now}_{number}" if number > 1 else now for number in count(1))
        free = next(name for name in names if not (self._ledger.output / PREVIOUS / name).exists())
        self._run = {"folder": free, "outdated": list(outdated)}
        self._ledger.write("run", self._run)
        for name in at_risk:
            path, link = self._ledger.output / name, self._shelter / name
            if not name.startswith(PRIVATE) and (path.is_file() or path.is_symlink()):
                link.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(path, link, follow_symlinks=False)
                except OSError:  # This file system has no hard links.
                    shutil.copy2(path, link, follow_symlinks=False)

    def move_outdated(self) -> None:
        """The first job of a run moves every outdated result, of whichever stage."""
        ledger = self._ledger
        with hold(ledger.private / "moving", wait=True):
            self._run = ledger.read("run") or self._run
            records = ledger.records() if self.outdated else {}
            for job in records.keys() & self.outdated:
                for name in records[job].files:
                    self.move(name)
                ledger.place("records", job).unlink()
            ledger.write("run", self._run | {"outdated": []})

    def move(self, name: str) -> None:
        path, link = self._ledger.output / name, self._shelter / name
        if name.startswith(PRIVATE):
            path.unlink(missing_ok=True)
            return
        with suppress(FileNotFoundError):  # Snakemake may have deleted it, even just now.
            if _is_same(path, link):
                path.unlink()
        for source in (link, path):
            if os.path.lexists(source):
                self._keep(source, name)

    def end(self) -> None:
        """Keep the sheltered files that have gone, and remove the folders that the run emptied."""
        for link in list(self._shelter.rglob("*")):
            name = link.relative_to(self._shelter)
            if (link.is_symlink() or link.is_file()) and not _is_same(
                self._ledger.output / name, link
            ):
                self._keep(link, str(name))
        shutil.rmtree(self._shelter, ignore_errors=True)
        for folder in sorted(self.folder.rglob("*/") if self._run["folder"] else (), reverse=True):
            with suppress(OSError):
                (self._ledger.output / folder.relative_to(self.folder)).rmdir()

    def _keep(self, source: Path, name: str) -> None:
        target = self.folder / name
        while os.path.lexists(target):
            target = target.with_stem(f"{target.stem}_")
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            shutil.move(source, target)


def _is_same(path: Path, link: Path) -> bool:
    try:
        one, other = path.lstat(), link.lstat()
    except FileNotFoundError:
        return False
    return (one.st_size, one.st_mtime_ns) == (other.st_size, other.st_mtime_ns)
