"""The test once more, without the people whose scans were flagged.

A few bad scans look just like a subset. Dropping them outright might drop a true subset, so both
results are given, and a finding must have both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from graysift.errors import InputError
from graysift.outliers.adjustment.covariates import adjuster
from graysift.outliers.comparison import Comparison
from graysift.outliers.inference.evidence import Columns, Evidence
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.methods import SMALLEST_GROUP


def without_flagged(
    comparison: Comparison, evidence: Evidence, flagged: pd.Series, threads: int | None
) -> tuple[np.ndarray, list[str]]:
    """`p_fwer` (methods × regions) of everyone else, adjusted anew, and a note if there is none."""
    if not flagged.any() or np.isnan(evidence.p_fwer).all():
        return evidence.p_fwer, []
    try:
        # Their values are taken a few regions at a time, below.
        rest = unflagged(replace(comparison, raw=comparison.raw.iloc[:, :0]), flagged)
    except InputError as error:
        return np.full_like(evidence.p_fwer, np.nan), [str(error)]
    first = evidence.permutations
    same = Permutations(rest.strata, first.count, first.seed, threads)
    raw, rows = comparison.raw.to_numpy(), comparison.raw.index.get_indexer(rest.raw.index)
    adjust = adjuster(rest.covariates, rest.blocks, len(rows))
    values = Columns((len(rows), raw.shape[1]), lambda regions: adjust(raw[:, regions][rows]))
    return Evidence(values, rest.codes, evidence.settings, same, threads).p_fwer, []


def unflagged(comparison: Comparison, flagged: pd.Series) -> Comparison:
    """Everyone else, or an `InputError` that says why they cannot be tested."""
    try:
        rest = comparison.without(flagged, "flagged")
        if not rest.testable:
            raise InputError(f"A group would have fewer than {SMALLEST_GROUP} people.")
        _ = rest.strata  # which refuses a confounded comparison
    except InputError as error:
        raise InputError(
            f"The test cannot be repeated without the flagged people ({flagged.sum():,} of "
            f"{len(comparison.codes):,}), so nothing counts as a finding. {error}"
        ) from None
    return rest
