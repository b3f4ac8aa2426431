"""Knowing a file by its content, without reading it on every run."""

import json
import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from graysift.digests import file_digest

SETTLING_NS = 2 * 10**9
"""A file can change twice in one tick of its clock, so a digest of a newer file is not stored."""


def write_whole(path: Path, text: str) -> None:
    """Replace `path` in one step, so that a reader never sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def read_json(path: Path) -> Any:
    """None if the file is absent, or was cut short, as by a power cut."""
    with suppress(FileNotFoundError, json.JSONDecodeError):
        return json.loads(path.read_bytes())
    return None


def stamps_of(folder: Path, names: Iterable[str]) -> list[tuple[str, list[int]]]:
    """Each file's path, and what changes whenever it does; nothing if it is absent."""
    # There can be tens of thousands of these on every run, and `Path` triples their cost.
    paths = (os.path.join(folder, os.path.expanduser(name)) for name in names)  # noqa: PTH111, PTH118
    return [(path, _stamp(path)) for path in paths]


class Contents:
    """As git does, this digests a file again only when its size, times or inode have changed."""

    def __init__(self, index: Path) -> None:
        self._index, self._seen = index, dict[str, list[Any]]()
        self._stored = read_json(index) or {}

    def digests(self, folder: Path, names: Iterable[str]) -> list[str | None]:
        stamps = dict(listed := stamps_of(folder, names))
        found = {p: e[1] for p in stamps if (e := self._stored.get(p)) and e[0] == stamps[p]}
        if changed := [path for path, stamp in stamps.items() if stamp and path not in found]:
            with ThreadPoolExecutor(8) as pool:
                found |= zip(changed, pool.map(file_digest, changed), strict=True)
        settled = time.time_ns() - SETTLING_NS
        self._seen |= {p: [stamps[p], d] for p, d in found.items() if d and stamps[p][0] < settled}
        return [found.get(path) for path, _ in listed]

    def save(self) -> None:
        if self._seen != self._stored:
            write_whole(self._index, json.dumps(self._seen))


def _stamp(path: str) -> list[int]:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return []
    return [stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, stat.st_ino]
