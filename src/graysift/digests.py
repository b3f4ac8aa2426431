"""Telling whether a file's content has changed."""

import hashlib
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128


def file_digest(path: Path | str) -> str | None:
    """None if the file cannot be read. It guards against accidents, so speed decides the hash."""
    with suppress(OSError), open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, xxh3_128).hexdigest()
    return None
