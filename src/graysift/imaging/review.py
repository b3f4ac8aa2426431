"""What the checks have said of each person so far. It ends as qc/scans.tsv."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graysift.errors import InputError, listing
from graysift.imaging.causes import Findings, Note, joined
from graysift.imaging.norms import CohortNorms

if TYPE_CHECKING:
    from pandas import DataFrame


def rows_of(chosen: np.ndarray) -> list[int]:
    return np.flatnonzero(chosen).tolist()


class Review:
    """A problem stops the run or leaves the person out. A flagged person is kept."""

    def __init__(
        self,
        ids: Sequence[str],
        findings: Iterable[Findings] | None = None,
        sites: Sequence[object] | None = None,
        icv_is_used: bool = True,
    ) -> None:
        self.ids, self.sites, self.icv_is_used = list(ids), sites, icv_is_used
        own = [Findings()] * len(ids) if findings is None else findings
        self.findings = [Findings(list(each.problems), list(each.flags)) for each in own]
        self.checks: list[str] = []
        """The causes that were looked for, whether or not anyone had them."""

    @property
    def kept(self) -> np.ndarray:
        return np.array([not each.problems for each in self.findings], bool)

    def cohort(self) -> CohortNorms:
        return CohortNorms(self.kept, self.sites)

    def looked_for(self, *causes: str) -> None:
        self.checks += [cause for cause in causes if cause not in self.checks]

    def fail(self, cause: str, texts: Mapping[int, str]) -> None:
        self.looked_for(cause)
        for row, text in texts.items():
            self.findings[row].fail(cause, text)

    def flag(self, cause: str, texts: Mapping[int, str]) -> None:
        self.looked_for(cause)
        for row, text in texts.items():
            self.findings[row].flag(cause, text)

    def reject_icv(self, cause: str, texts: Mapping[int, str]) -> None:
        """A wrong ICV moves every corrected volume. If none is corrected, it only casts doubt."""
        if self.icv_is_used:
            self.fail(cause, texts)
        elif cause != "no_icv":
            self.flag(cause, texts)

    def add_icv_faults(self, faults: Mapping[str, Note]) -> None:
        """Someone who has failed already, as for want of a map, is not blamed again for no ICV."""
        for cause in ("no_icv", "unreadable_icv", "impossible_icv"):
            texts = {
                row: faults[person].text
                for row, person in enumerate(self.ids)
                if person in faults and faults[person].cause == cause
                if cause != "no_icv" or not self.findings[row].problems
            }
            self.reject_icv(cause, texts)

    def problems(self) -> dict[str, str]:
        pairs = zip(self.ids, self.findings, strict=True)
        return {person: joined(each.problems) for person, each in pairs if each.problems}

    def table(self, **columns: Any) -> "DataFrame":
        """One row a person. The `causes` of someone who failed are those of the failure alone."""
        import pandas as pd  # the checks before a run do without it

        return pd.DataFrame(
            {
                "participant_id": self.ids,
                "status": [each.status for each in self.findings],
                "problems": [joined(each.problems) for each in self.findings],
                "flags": [joined(each.flags) for each in self.findings],
                "causes": [",".join(each.causes) for each in self.findings],
                **columns,
            }
        )

    def raise_and_warn(self, what: str, way_out: str) -> None:
        """For Python's callers: one error for all who failed, or one warning for the flagged."""
        if lines := [f"{person}: {text}" for person, text in self.problems().items()]:
            raise InputError(
                f"{len(lines):,} of {len(self.ids):,} {what} failed:\n{listing(lines, 200)}\n"
                + way_out
            )
        pairs = zip(self.ids, self.findings, strict=True)
        if lines := [f"{person}: {joined(each.flags)}" for person, each in pairs if each.flags]:
            message = f"These {what} are kept, but look at them:\n{listing(lines)}"
            warnings.warn(message, stacklevel=3)
