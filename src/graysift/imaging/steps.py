"""What was done to the data on the way to volumes/, for the methods text: volumes/steps.json."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Steps:
    source: Literal["images", "tables"]
    checks: list[str] = field(default_factory=list)
    """The checks that ran, by their names in `CAUSES`. Some need more people or regions."""
    within_sites: int = 0
    """The number of sites within which people were compared; 0 for the cohort as a whole."""
    zeros_as_missing: int = 0
    dropped_columns: dict[str, int] = field(default_factory=dict)
    """How many columns were no region, by what they were instead, in fixed words."""
    undivided_regions: int = 0
    """Thicknesses, which the `ratio` method does not divide by ICV."""
    map_template: str | None = None
    """As the maps' file names give it."""
    atlas_templates: dict[str, str | None] = field(default_factory=dict)

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Steps":
        return cls(**json.loads(path.read_text(encoding="utf-8")))
