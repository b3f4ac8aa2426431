"""What a stage is told to do, and where it does it."""

import re
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Order(BaseModel):
    """All that a job may know, beside the files that its rule declares. It travels as JSON."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    doing: ClassVar[str]
    """For the line of progress."""

    def files(self) -> Iterable[str]:
        """The outside files that the job reads, by their paths from the study's folder."""
        return ()

    def check(self, job: "Job") -> None:
        """Slower checks of the inputs, made before any job starts, and only if this one must."""

    def run(self, job: "Job") -> None:
        raise NotImplementedError


@dataclass
class Job:
    name: str
    """The comparison, grouping or batch; `all` for a stage that runs once."""
    folder: Path
    """Where the study's relative paths start."""
    output: Path
    """The output folder, from which to read what earlier jobs wrote."""
    drafts: Path
    threads: int = 1
    notes: list[str] = field(default_factory=list)
    """What the user is told when the job ends. Warnings join these."""

    def outside(self, written: str) -> Path:
        """One of the study's own files."""
        return self.folder / Path(written).expanduser()

    def create(self, name: str) -> Path:
        """Where to write the output `name`. All move into place together when the job ends."""
        path = self.drafts / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def perform(self, work: "Callable[[Job], None]") -> None:
        """Do `work`, and keep what the library warns of as notes."""
        with warnings.catch_warnings(record=True) as caught:
            # A library's advice to programmers is nothing that a user can act on.
            for kind in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
                warnings.simplefilter("ignore", kind)
            try:
                work(self)
            finally:
                self.notes += dict.fromkeys(str(warning.message) for warning in caught)


def file_names(texts: Sequence[str]) -> dict[str, str]:
    """Users' names as names of files. They stay apart, even on a disk that ignores letter case."""
    spellings = Counter(text.casefold() for text in texts)
    names = {}
    for text in texts:
        safe = re.sub(r"^[.-]|[^\w .+,()-]|[. ]$", "_", text)
        plain = safe == text and len(text.encode()) <= 200 and spellings[text.casefold()] == 1
        names[text] = text if plain else f"{safe[:50]}~{zlib.crc32(text.encode()):08x}"
    return names
