"""What is usual in a cohort that may hold bad scans, and may come from several sites."""

from collections.abc import Sequence

import numpy as np

MAD_TO_SD = 1.4826
# Fewer people than this say too little about what is usual.
LEAST_COHORT = 5
LEAST_SITE = 5
# A site is allowed this much of its own, so that its failed scans do not become its norm.
MOST_SITE_SHIFT = 3.0
MOST_SITE_SPREAD = 2.0
CHUNK = 2**21  # values copied at once


def medians(values: np.ndarray) -> np.ndarray:
    """Medians along the last axis, leaving out NaN; NaN where there is nothing else."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    ordered = np.sort(values)  # NaN sorts last
    known = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(known - 1, 0) // 2, known // 2], axis=-1)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1)


def chunks(count: int, width: int) -> list[slice]:
    """Slices of `count` rows or columns, each of which holds `width` values."""
    step = max(CHUNK // max(width, 1), 1)
    return [slice(start, start + step) for start in range(0, count, step)]


class CohortNorms:
    """The people who set the norms. Site 0 holds those whose site is small or unknown."""

    def __init__(self, kept: np.ndarray, sites: Sequence[object] | None = None) -> None:
        self.kept, self.size = kept, int(kept.sum())
        members: dict[object, list[int]] = {}
        for row in np.flatnonzero(kept).tolist() if sites is not None else ():
            assert sites is not None
            members.setdefault(sites[row], []).append(row)
        large = [
            rows
            for site, rows in members.items()
            if site is not None and LEAST_SITE <= len(rows) < self.size
        ]
        self.site = np.zeros(len(kept), int)
        for code, rows in enumerate(large, start=1):
            self.site[rows] = code
        position = np.cumsum(kept) - 1
        self._members = [position[rows] for rows in large]

    @property
    def sites(self) -> int:
        return len(self._members)

    def norms(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each site's median and robust SD, as sites × measures, from measures × kept people.

        A site's median stays within 3 SDs of the cohort's, and its SD between once and twice the
        SD pooled within sites. Site 0 takes the cohort's own median and SD.
        """
        centre = medians(values)
        deviations = values - centre[:, None]
        sd = MAD_TO_SD * medians(np.abs(deviations))
        if not self._members:
            return centre[None], sd[None]
        centres, spreads, reach = [centre], [], MOST_SITE_SHIFT * sd
        for rows in self._members:
            shift = np.nan_to_num(np.clip(medians(deviations[:, rows]), -reach, reach))
            deviations[:, rows] -= shift[:, None]
            centres.append(centre + shift)
            spreads.append(MAD_TO_SD * medians(np.abs(deviations[:, rows])))
        pooled = MAD_TO_SD * medians(np.abs(deviations))
        own = np.fmin(np.fmax(spreads, pooled), MOST_SITE_SPREAD * pooled)
        return np.array(centres), np.vstack([sd, own])

    def z(self, values: np.ndarray, least_sd: float) -> np.ndarray:
        """(value − median) / robust SD for one number a person; NaN if not kept, or if too few."""
        usable = np.where(self.kept & np.isfinite(values), values, np.nan)
        if np.isfinite(usable).sum() < LEAST_COHORT:
            return np.full(len(values), np.nan)
        centre, sd = self.norms(usable[None, self.kept])
        return (usable - centre[self.site, 0]) / np.maximum(sd[self.site, 0], least_sd)
