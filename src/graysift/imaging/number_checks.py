"""The checks that need only numbers, and so run alike on measured maps and on ready-made tables.

A subset that is abnormal in a few regions is what graysift looks for, so no check here fires on
`FEW` regions or fewer, short of their being all but empty.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from graysift.imaging.norms import CohortNorms, chunks, medians
from graysift.imaging.review import Review, rows_of

FEW = 5
ODD_Z = 4.0
EXTREME_Z = 3.0
MANY = 0.25  # of the regions
EMPTY = 0.1  # of the region's median
# A region that varies by less than this share of its median is there in every brain.
SOLID_SPREAD = 0.25
LEAST_COHORT_FOR_PROFILES = 20
# The share of a person's most deviant regions that is set aside before their scatter is measured.
TRIMMED = 0.1
# Floors under the robust SDs, for cohorts that are more alike than real ones.
LEAST_SD_OF_LEVEL = 0.4
LEAST_SD_OF_LOG_SCATTER = 0.1
LEAST_SD_OF_LOG_RATIO = 0.04
LEAST_SD_OF_LOG_HOLES = 0.25
HOLES_Z = 3.0


@dataclass(frozen=True)
class Regional:
    """People × regions, and what the checks need to know of the regions."""

    values: np.ndarray
    icv_ml: np.ndarray
    grows_with_head: np.ndarray
    """These regions are compared as shares of the ICV, lest a large head be extreme everywhere."""
    solid: np.ndarray | None = None
    """Regions that no brain lacks. By default, those that vary little."""
    parts: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Columns that come from one step, such as the thicknesses, and can fail on their own."""


def check_regions(review: Review, regional: Regional) -> np.ndarray:
    """Flag odd people. Returns each one's count of extreme regions; NaN if it cannot be told."""
    cohort, values = review.cohort(), regional.values
    _flag_gaps(review, cohort, regional)
    if cohort.size < LEAST_COHORT_FOR_PROFILES:
        return np.full(len(values), np.nan)
    parts = {"regions": np.arange(values.shape[1]), **regional.parts}
    profiles = _profiles(cohort, regional, list(parts.values()))
    for name, profile in zip(parts, profiles, strict=True):
        _flag_profile(review, cohort, name, profile)
    return np.where(cohort.kept, profiles[0]["extreme"], np.nan)


def _flag_gaps(review: Review, cohort: CohortNorms, regional: Regional) -> None:
    """Regions that most people have, and that are missing or all but empty in this one."""
    values, kept = regional.values, cohort.kept
    missing, empty = np.zeros((2, len(values)), int)
    common = 0
    for columns in chunks(values.shape[1], len(values)) if cohort.size else ():
        block = values[kept, columns].T
        known = np.isfinite(block)
        usual = known.mean(axis=1) > 0.5
        common += int(usual.sum())
        missing[kept] += (~known[usual]).sum(axis=0)
        (centre,), (sd,) = CohortNorms(kept).norms(block)
        solid = sd < SOLID_SPREAD * centre if regional.solid is None else regional.solid[columns]
        empty[kept] += (block[solid] < EMPTY * centre[solid, None]).sum(axis=0)
    many = rows_of(missing > max(MANY * common, min(FEW, common / 2)))
    review.flag("many_missing", {r: f"no value in {missing[r]} of {common} regions" for r in many})
    review.flag(
        "empty_regions",
        {row: f"regions with almost no gray matter ({empty[row]})" for row in rows_of(empty > 0)},
    )


PROFILE = np.dtype([(name, float) for name in ("regions", "extreme", "level", "scatter")])


def _profiles(cohort: CohortNorms, regional: Regional, parts: list[np.ndarray]) -> np.ndarray:
    """Parts × people of `PROFILE`, from each region's robust z within the person's site."""
    values, kept = regional.values, cohort.kept
    icv = regional.icv_ml
    head = np.nan_to_num(icv / medians(icv[kept]), nan=1.0)[:, None]
    # Sizes are compared as logarithms, so that half is as odd as double. Zeros are judged as gaps.
    is_size = np.sum(values < 0, axis=0, where=kept[:, None]) == 0

    def shares(rows: slice | np.ndarray, columns: slice) -> np.ndarray:
        block = values[rows, columns] / np.where(regional.grows_with_head[columns], head[rows], 1)
        block[is_size[columns] & ~(block > 0)] = np.nan
        return np.log(block, out=block, where=is_size[columns])

    norms = [cohort.norms(shares(kept, c).T.copy()) for c in chunks(values.shape[1], len(values))]
    centre, sd = (np.hstack(each) for each in zip(*norms, strict=True))
    sd[sd < 1e-9 * np.abs(centre)] = 0  # what rounding leaves of a constant
    sd[sd == 0] = np.nan
    profiles = np.zeros((len(parts), len(values)), PROFILE)
    for rows in chunks(*values.shape):
        site = cohort.site[rows]
        z = (shares(rows, slice(None)) - centre[site]) / sd[site]
        for profile, columns in zip(profiles, parts, strict=True):
            _summarise(z[:, columns], profile[rows])
    return profiles


def _summarise(z: np.ndarray, profile: np.ndarray) -> None:
    """`level` is a person's median z, and `scatter` the trimmed root mean square about it."""
    known = np.isfinite(z).sum(axis=1)
    level = medians(z)
    counted = known - np.maximum(FEW, TRIMMED * known).astype(int)
    squares = np.sort((z - level[:, None]) ** 2)
    total = squares.sum(axis=1, where=np.arange(z.shape[1]) < counted[:, None])
    profile["regions"], profile["extreme"] = known, (np.abs(z) > EXTREME_Z).sum(axis=1)
    profile["level"] = np.where(known > 2 * FEW, level, np.nan)
    profile["scatter"] = np.sqrt(total / np.where(known >= 4 * FEW, counted, np.nan))


def _flag_profile(review: Review, cohort: CohortNorms, name: str, profile: np.ndarray) -> None:
    regions, extreme, level, scatter = (profile[column] for column in PROFILE.names or ())
    if (regions > FEW).any():
        rows = rows_of(cohort.kept & (extreme > np.maximum(MANY * regions, FEW)))
        texts = {r: f"extreme in {extreme[r]:.0f} of {regions[r]:.0f} {name}" for r in rows}
        review.flag("many_extreme", texts)
    level_z = np.abs(cohort.z(level, LEAST_SD_OF_LEVEL))
    if np.isfinite(level_z).any():
        words = "the {} lie a median of {:+.1f} SDs from the usual"
        review.flag(
            "odd_level", {r: words.format(name, level[r]) for r in rows_of(level_z > ODD_Z)}
        )
    if np.isfinite(scatter).any():
        times = scatter / np.fmax(medians(scatter[cohort.kept]), 1e-9)
        scatter_z = cohort.z(np.log(np.maximum(times, 1e-9)), LEAST_SD_OF_LOG_SCATTER)
        # A failed surface is often both off in level and noisy, but far out in neither.
        together = np.hypot(np.maximum(scatter_z, 0), np.where(level_z > ODD_Z, 0, level_z))
        words = (
            "weak agreement with the cohort: the {} scatter {:.1f} times as widely as is usual, "
            "about a median of {:+.1f} SDs"
        )
        texts = {r: words.format(name, times[r], level[r]) for r in rows_of(together > ODD_Z)}
        review.flag("weak_agreement", texts)


def check_holes(review: Review, holes: np.ndarray) -> None:
    """Holes in FreeSurfer's surfaces track image quality, and differ tenfold between scanners.

    Their count is skewed, so it is judged as a logarithm, plus 10 so that 9 beside 3 is not odd.
    """
    z = review.cohort().z(np.log(holes + 10), LEAST_SD_OF_LOG_HOLES)
    if np.isfinite(z).any():
        words = "{:.0f} holes in the surfaces, {:.1f} SDs above the usual"
        review.flag(
            "surface_holes", {r: words.format(holes[r], z[r]) for r in rows_of(z > HOLES_Z)}
        )


def check_icv_holds_brain(
    review: Review, icv_ml: np.ndarray, brain_ml: np.ndarray, what: str, slack: float = 0
) -> None:
    """An ICV below the tissue inside it is wrong; within a share of `slack`, only doubtful."""
    below = review.kept & (icv_ml < brain_ml)
    far = icv_ml < (1 - slack) * brain_ml
    for say, rows in ((review.reject_icv, below & far), (review.flag, below & ~far)):
        texts = {
            row: f"the ICV of {icv_ml[row]:,.0f} mL is below the {brain_ml[row]:,.0f} mL of {what}"
            for row in rows_of(rows)
        }
        say("icv_below_brain", texts)


def check_ratio(
    review: Review, cause: str, ratio: np.ndarray, what: str, usual: tuple[float, float] = (0, 1e9)
) -> None:
    """Flag a ratio of two volumes that is outside `usual`, or far from the other people's."""
    cohort = review.cohort()
    z = cohort.z(np.log(np.maximum(ratio, 1e-9)), LEAST_SD_OF_LOG_RATIO)
    odd = cohort.kept & ((ratio < usual[0]) | (ratio > usual[1]) | (np.abs(z) > ODD_Z))
    if np.isfinite(ratio).any():
        review.flag(cause, {r: f"an odd {what} ratio of {ratio[r]:.2f}" for r in rows_of(odd)})
