"""Review a table of ready-made measures as scans are reviewed, with its summary columns' help."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graysift.column_kinds import CORTICAL_VOLUME, SUBCORTICAL_VOLUME, is_thickness, known_kind
from graysift.errors import InputError
from graysift.imaging import number_checks
from graysift.imaging.duplicates import repeated_rows
from graysift.imaging.icv import to_millilitres
from graysift.imaging.norms import medians
from graysift.imaging.review import Review, rows_of
from graysift.imaging.summaries import BRAIN, GRAY, SummaryColumn, first_of, surface_holes
from graysift.not_regions import HEAD_SIZE, by_name

if TYPE_CHECKING:
    from pandas import DataFrame

LEAST_PART = 20
# FreeSurfer estimates ICV from a registration and not from the segmentation, so in sound data it
# can fall a few percent short of the brain: by up to 5% in AOMIC-PIOP2 (Snoek et al. 2021).
ICV_SLACK = 0.1
# Even eTIV and the brain's own volume correlate 0.8 in the 1000 Functional Connectomes.
LEAST_ICV_R = 0.6


@dataclass(frozen=True)
class TableRows:
    """A table of measures, with one row for each person under review."""

    regions: Sequence[str]
    values: np.ndarray
    """With any zeros still in them."""
    summaries: Sequence[SummaryColumn]
    hold_volumes: bool
    """Whether a column that no tool's name explains is a volume."""

    @property
    def is_volume(self) -> np.ndarray:
        named = [
            known_kind(name) in (CORTICAL_VOLUME, SUBCORTICAL_VOLUME)
            or (self.hold_volumes and not is_thickness(name))
            for name in self.regions
        ]
        return np.array(named, bool) & ~(self.values < 0).any(axis=0)  # z-scores have no size


def find_failures(review: Review, rows: TableRows, icv_ml: np.ndarray) -> None:
    """The checks that can stop a run."""
    # Zeros alone may be a lesion's or a z-score's, where there are only a few columns.
    values = rows.values
    blank = np.isnan(values) | ((values == 0) & (values.shape[1] > number_checks.FEW))
    lacking = [any(note.cause == "no_row" for note in each.problems) for each in review.findings]
    blank_rows = rows_of(blank.all(axis=1) & ~np.array(lacking))
    review.fail("blank_row", dict.fromkeys(blank_rows, "no region has a value"))
    _compare_icvs(review, rows.summaries, icv_ml)
    if np.isfinite(icv_ml).any():
        _hold_icv_against_tissue(review, rows, icv_ml)


def check_rows(review: Review, rows: TableRows, icv_ml: np.ndarray) -> "DataFrame":
    """One row a person, with their `status`: ok, flagged or failed. This is qc/scans.tsv."""
    find_failures(review, rows, icv_ml)
    kinds = np.array([known_kind(name) or "" for name in rows.regions])
    parts = {str(kind): np.flatnonzero(kinds == kind) for kind in np.unique(kinds) if kind}
    parts = {kind: at for kind, at in parts.items() if LEAST_PART <= len(at) < len(kinds)}
    twins = repeated_rows(review.ids, rows.values, review.kept, list(parts.values()))
    review.flag("duplicate", twins)
    regional = number_checks.Regional(rows.values, icv_ml, rows.is_volume, parts=parts)
    extreme = number_checks.check_regions(review, regional)
    if (holes := surface_holes(rows.summaries)) is not None:
        number_checks.check_holes(review, holes)
    return review.table(
        icv_ml=icv_ml,
        extreme_regions=extreme,
        missing_regions=np.isnan(rows.values).sum(axis=1),
    )


def _hold_icv_against_tissue(review: Review, rows: TableRows, icv_ml: np.ndarray) -> None:
    """The brain's volume if a column gives it; else the gray matter's; else the regions' sum."""
    if tissue := first_of(BRAIN + GRAY, rows.summaries):
        tissue_ml = _like_icv(tissue.values, icv_ml)
        slack = ICV_SLACK if first_of(BRAIN, rows.summaries) else 0
        number_checks.check_icv_holds_brain(review, icv_ml, tissue_ml, f"`{tissue.name}`", slack)
        number_checks.check_ratio(review, "odd_brain_to_icv", tissue_ml / icv_ml, "brain/ICV")
    elif (is_volume := rows.is_volume).any():
        total_ml = _like_icv(rows.values.sum(axis=1, where=is_volume & (rows.values > 0)), icv_ml)
        # Regions that overlap, as those of two atlases do, can add up to more than any head.
        if medians(total_ml / icv_ml) < 1 - 2 * ICV_SLACK:
            number_checks.check_icv_holds_brain(review, icv_ml, total_ml, "all regions together")


def _like_icv(volumes: np.ndarray, icv_ml: np.ndarray) -> np.ndarray:
    """In mL, from the one unit in which they are a tenth of the ICV to twice it; else NaN."""
    share = medians(volumes / icv_ml)
    return volumes * next((f for f in (1000, 1, 0.001) if 0.1 < share * f < 2), np.nan)


def _compare_icvs(review: Review, summaries: Sequence[SummaryColumn], icv_ml: np.ndarray) -> None:
    """Each ICV column against the study's ICV or, if it has none, against the first column."""
    columns = [each for each in summaries if by_name(each.name) == HEAD_SIZE]
    named = "the study's ICV"
    if columns and not np.isfinite(icv_ml).any():
        first, *columns = columns
        named, icv_ml = f"`{first.name}` of {first.source}", to_millilitres(first.values)
    for column in columns:
        other_ml = to_millilitres(column.values)
        if (r := _too_weak_correlation(icv_ml, other_ml)) is not None:
            raise InputError(
                f"{column.source}: `{column.name}` correlates only {r:.2f} with {named}, so the "
                "rows cannot be the same people's. Check which column holds the IDs "
                "(`id_column:`), and that no table was sorted without its IDs."
            )
        if (np.abs(other_ml / icv_ml - 1) > 1e-4).any():
            ratio = other_ml / icv_ml
            number_checks.check_ratio(review, "icvs_disagree", ratio, f"`{column.name}`/ICV")


def _too_weak_correlation(one: np.ndarray, other: np.ndarray) -> float | None:
    """Spearman's r, if all of Fisher's 99% interval is under `LEAST_ICV_R`."""
    both = np.array([one, other])[:, np.isfinite(one + other)]
    if both.shape[1] <= 3 or not np.ptp(both, axis=1).all():
        return None
    # The sum of the places from the left and from the right gives tied values their mean rank.
    ranks = [sum(np.sort(x).searchsorted(x, side) for side in ("left", "right")) for x in both]
    r = float(np.corrcoef(ranks)[0, 1])
    return r if r < math.tanh(math.atanh(LEAST_ICV_R) - 2.58 / math.sqrt(len(both.T) - 3)) else None
