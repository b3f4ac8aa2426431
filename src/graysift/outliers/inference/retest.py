"""The test once more, without the people whose scans were flagged.

A few bad scans look just like a subset. Dropping them outright might drop a true subset, so both
results are given, and a finding must have both.
"""

import numpy as np
import pandas as pd

from graysift.errors import InputError
from graysift.outliers.comparison import Comparison
from graysift.outliers.inference.evidence import Evidence
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.methods import SMALLEST_GROUP


def without_flagged(
    comparison: Comparison, evidence: Evidence, flagged: pd.Series, threads: int | None
) -> tuple[np.ndarray, list[str]]:
    """`p_fwer` (methods × regions) of everyone else, adjusted anew, and a note if there is none."""
    count = int(flagged.sum())
    if not count or np.isnan(evidence.p_fwer).all():
        return evidence.p_fwer, []
    try:
        rest = comparison.without(flagged, "flagged")
        if not rest.testable:
            raise InputError(f"A group would have fewer than {SMALLEST_GROUP} people.")
        same = Permutations(rest.strata, evidence.permutations.count, evidence.permutations.seed)
    except InputError as error:
        return np.full_like(evidence.p_fwer, np.nan), [
            f"The test cannot be repeated without the flagged people ({count:,} of "
            f"{len(comparison.codes):,}), so no region counts as a finding. {error}"
        ]
    again = Evidence(rest.values.to_numpy(), rest.codes, evidence.settings, same, threads)
    return again.p_fwer, []
