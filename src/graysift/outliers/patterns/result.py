"""What `find_patterns` returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from graysift.outliers.guards import AsGiven
from graysift.outliers.patterns.saved import SavedPatterns
from graysift.report.shown_patterns import ShownPatterns


@dataclass(frozen=True, eq=False, repr=False)
class Patterns(ShownPatterns):
    """The patterns of one comparison. docs/patterns.md describes every column.

    Attributes:
        patterns: A row for each, best first. The first is listed whatever its `p_fwer`, and others
            only if theirs is at most 0.05. Read the other tables only for a `finding`.
        regions: For each pattern, every region's `shift` among its people (in SDs of the reference
            group, positive in the pattern's direction) and `chance` of belonging, likeliest first.
        people: For each pattern, everyone's `score` and `probability` of having it, if it is real.
        traits: How each pattern's people differ from the rest of their group.
        blocks: For each pattern and block, who scores high when the block is left out.
        deviations: People × regions, in SDs of the reference group.
        groups: The group of each of those people.
        left_out: The `participant_id` of each person who took no part, and the `reason`.
        notes: What was warned of.
        saved: The recipes that `score` uses and `save` writes.
    """

    patterns: pd.DataFrame
    regions: pd.DataFrame
    people: pd.DataFrame
    traits: pd.DataFrame
    blocks: pd.DataFrame
    deviations: pd.DataFrame
    groups: pd.Series
    left_out: pd.DataFrame
    notes: list[str]
    saved: SavedPatterns

    @property
    def p(self) -> float:
        """The p of there being any pattern at all."""
        return float(self.patterns["p_fwer"].iloc[0])

    def score(
        self,
        values: pd.DataFrame,
        covariates: pd.DataFrame | None = None,
        blocks: pd.Series | None = None,
        *,
        reference: pd.Series | None = None,
        as_given: AsGiven = False,
    ) -> pd.DataFrame:
        """People × patterns, in SDs of the reference group. See `SavedPatterns.score`."""
        return self.saved.score(values, covariates, blocks, reference=reference, as_given=as_given)

    def save(self, path: str | Path) -> None:
        """Write the patterns as JSON, for `load_patterns` or a config's `patterns.score`."""
        self.saved.save(path)
