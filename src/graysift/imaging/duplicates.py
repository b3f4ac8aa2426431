"""Find the same data under two IDs: a row of a table, or a map, even if saved in another form."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from graysift.errors import some
from graysift.imaging.measurements import Measurements

KEY_POINTS = 64
FLOAT16_ERROR = 2e-3


def find_duplicates(measurements: Measurements, sound: np.ndarray) -> dict[int, str]:
    """A problem for each sound scan that has a twin, by row.

    Twins agree, to the rounding of their stored types, at every fingerprint point and in every
    region. Each scan is compared only with its nearest neighbours at a few telling points.
    """
    rows = np.flatnonzero(sound)
    if len(rows) < 2:
        return {}
    sizes_ml = np.array([region.size_ml for region in measurements.region_details])
    twins: dict[int, set[int]] = {}
    for one, other in rows[_close_pairs(measurements.scans, rows)].tolist():
        if _same_data(measurements, one, other, sizes_ml):
            twins.setdefault(one, set()).add(other)
            twins.setdefault(other, set()).add(one)
    return _worded(measurements.ids, twins)


def repeated_rows(
    ids: Sequence[str], values: np.ndarray, kept: np.ndarray, parts: Sequence[np.ndarray]
) -> dict[int, str]:
    """A note for each kept row that equals another, in all its columns or in one of `parts`."""
    twins: dict[int, set[int]] = {}
    for columns in [np.arange(values.shape[1]), *parts]:
        alike: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(kept).tolist():
            alike.setdefault(hashlib.blake2b(values[row, columns].tobytes()).digest(), []).append(
                row
            )
        if len(alike) == kept.sum():
            continue
        # Rows of a few rounded numbers can match by chance. A column with d distinct values is
        # taken to match once in √d, and a row counts if no pair in 1,000 such cohorts would match.
        surprise = np.array([math.log(len(np.unique(values[kept, c]))) / 2 for c in columns])
        for rows in (rows for rows in alike.values() if len(rows) > 1):
            filled = np.nan_to_num(values[rows[0], columns]) != 0
            if surprise[filled].sum() > math.log(1000 * int(kept.sum()) ** 2 / 2):
                for row in rows:
                    twins.setdefault(row, set()).update({*rows[:4]} - {row})
    return _worded(ids, twins)


def _worded(ids: Sequence[str], twins: dict[int, set[int]]) -> dict[int, str]:
    return {
        row: f"the same data as {some([ids[i] for i in sorted(others)], 3)}; "
        "find out whose they are, and replace or exclude the other"
        for row, others in twins.items()
    }


def _close_pairs(scans: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """n × 2 positions in `rows` of the scans that may be twins."""
    from scipy.spatial import KDTree  # not loaded by runs that turn the check off

    spread = scans["fingerprint"][rows[:500]].astype(np.float32).std(axis=0)
    points = scans["fingerprint"][:, np.argsort(-spread)[:KEY_POINTS]][rows]
    keys = np.column_stack([points, np.log1p(np.abs(scans["gm_ml"][rows])) / 10])
    # Exact copies are paired at once: a tree cannot divide them, and would take quadratic time.
    keys, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    reach = scans["rounding"][rows].max() + 2 * FLOAT16_ERROR
    _, neighbours = KDTree(keys).query(keys, k=4, p=np.inf, distance_upper_bound=reach)
    found = neighbours < len(keys)
    ones = np.concatenate([np.arange(len(rows)), first[np.nonzero(found)[0]]])
    others = np.concatenate([first[group], first[neighbours[found]]])
    return np.column_stack([ones, others])[ones != others]


def _same_data(measurements: Measurements, one: int, other: int, sizes_ml: np.ndarray) -> bool:
    scans = measurements.scans[[one, other]]
    rounding = scans["rounding"].max()
    first, second = scans["fingerprint"].astype(np.float32)
    if np.abs(first - second).max() > rounding + 2 * FLOAT16_ERROR:
        return False
    # Rounding can carry a voxel over a threshold, and native regions depend on other files too.
    if measurements.settings.kind == "native" or measurements.settings.threshold is not None:
        return bool(np.ptp(scans["gm_ml"]) <= (1e-5 + rounding) * scans["gm_ml"].max())
    difference = np.abs(measurements.volumes_ml[one] - measurements.volumes_ml[other])
    return not (difference > (1e-5 + rounding) * sizes_ml).any()
