"""The orders and records inside an output folder. Jobs are named `<stage>/<name>`."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from graysift.pipeline.contents import Contents, read_json, write_whole

PRIVATE = ".graysift"
LONG_AGO = 316_000_000
"""January 1980, the earliest that a ZIP file can hold."""


@dataclass
class Record:
    """What a job wrote, and from which order."""

    fingerprint: str | None
    """None if the job failed; its files then explain why."""
    files: dict[str, Any]
    """Each one's digest, by its path from the output folder."""
    error: str | None = None
    notes: list[str] = field(default_factory=list)


class Ledger:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.private = output / PRIVATE

    def place(self, kind: str, job: str) -> Path:
        """Where a job's `orders`, `records`, `drafts` or `locks` are kept."""
        return self.private / kind / (f"{job}.json" if kind in ("orders", "records") else job)

    def read(self, name: str) -> Any:
        """What `write` stored; None if it has not."""
        return read_json(self.private / f"{name}.json")

    def write(self, name: str, content: Any) -> None:
        write_whole(self.private / f"{name}.json", json.dumps(content))

    def contents(self) -> Contents:
        """The index is named for its hash, so that digests by another are never taken as known."""
        return Contents(self.private / "xxh3.json")

    def records(self) -> dict[str, Record]:
        paths = sorted(self.private.glob("records/*/*.json"))
        stored = {f"{path.parent.name}/{path.stem}": read_json(path) for path in paths}
        return {job: Record(**fields) for job, fields in stored.items() if fields}

    def save_record(self, job: str, record: Record) -> None:
        self.write(f"records/{job}", asdict(record))

    def issue(self, job: str, fields: str, after: float | None) -> None:
        """Write a job's order, from the JSON of its fields. Snakemake goes by the file's time.

        With `after`, the time of its newest output, the job must run: the order is newer than that,
        and has a new number, since Snakemake passes over a small input with a known checksum. Else
        the outputs are this order's own, and it is made older than any of them.
        """
        path, start = self.place("orders", job), f'{{{fields}, "issued": '
        if after is not None or not (path.exists() and path.read_text("utf-8").startswith(start)):
            write_whole(path, f"{start}{time.time_ns()}}}")
        if after is None or after >= path.stat().st_mtime:
            self.date_order(job, LONG_AGO if after is None else after + 2)

    def date_order(self, job: str, seconds: float) -> None:
        os.utime(self.place("orders", job), (seconds, seconds))
