"""Each method's statistic at every voxel, and the heights that TFCE enhances.

A height is on the scale of a z-score. There is a map of heights for each side that is tested, so
that a group's raised voxels never join its lowered ones.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from graysift.outliers.adjustment.covariates import adjuster
from graysift.outliers.comparison import Comparison
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.mixture.statistic import SIDES, Mixture
from graysift.outliers.statistics import slices
from graysift.voxels.enhancement import Weighting

VOXELS_AT_ONCE = 2048

MOST_POOLED_EVIDENCE = 2
"""What the pooled values may add to the log Bayes factor, whatever the labels. At the mask's edge
some people have gray matter and the rest none, which would make a cluster in every permutation.
What the labels add has the same bound at all voxels: it exceeds x with a chance of about e⁻ˣ."""

MOST_REACH = 3
PILOTS, PILOT_SEED = 32, 2**40
"""That bound fails within strata: if most cases are from a site with a wider spread, every
relabelling has evidence. So what the labels add in some pilot relabellings, as its mean plus 3 SDs,
is capped too. It is about 1 in an ordinary voxel. The pilots know only each stratum's group sizes,
which the permutations keep."""


@dataclass(frozen=True)
class VoxelSample:
    """The people of a comparison, who are these `rows` of `values` (people × voxels, float32).

    Adjusted values are made a chunk at a time and not kept, which halves the memory.
    """

    values: np.ndarray
    rows: np.ndarray
    comparison: Comparison
    directions: tuple[str, ...]

    @cached_property
    def chunks(self) -> list[slice]:
        return slices(self.values.shape[1], VOXELS_AT_ONCE)

    @cached_property
    def adjust(self) -> Callable[[np.ndarray], np.ndarray]:
        return adjuster(self.comparison.covariates, self.comparison.blocks, len(self.rows))

    def adjusted(self, chunk: slice) -> np.ndarray:
        return self.adjust(self.values[self.rows, chunk].astype(float))

    @cached_property
    def lean(self) -> np.ndarray:
        """At each voxel, how much further the highest group lies above the reference than the
        lowest lies below it, in standard errors."""
        codes = self.comparison.codes
        sizes = np.bincount(codes)
        averaging, errors = np.eye(len(sizes))[codes].T / sizes[:, None], 1 / sizes + 1 / sizes[0]
        leans = []
        for values in map(self.adjusted, self.chunks):
            means = averaging @ values
            z = (means - means[0]) / np.sqrt(np.outer(errors, values.var(axis=0)) + 1e-30)
            leans.append(z.max(axis=0) + z.min(axis=0))
        return np.concatenate(leans)


Heights = Callable[[int], list[np.ndarray]]
"""From the number of a chunk to its heights on each side, labellings × voxels."""


class Statistic(Protocol):
    weighting: Weighting

    @property
    def sides(self) -> list[tuple[int, ...]]:
        """Each has a sign for each compared group: 1 raised, −1 lowered, 0 either."""

    def observed(self, chunk: int) -> np.ndarray: ...

    def heights(self, labels: np.ndarray) -> Heights: ...


def statistic_of(method: str, sample: VoxelSample, pool: Executor) -> Statistic:
    kinds: dict[str, Callable[..., Statistic]] = {"mixture": MixtureMap, "t": TMap, "f": FMap}
    return kinds[method](sample, pool)


class MixtureMap:
    """The regions' `mixture`, ln BF. Its height is √(2 ln BF), less what any labels would give."""

    # A Bayes factor of 6. Lone voxels reach further than they do in a t map, so extent counts more.
    weighting = Weighting(floor=float(np.sqrt(2 * np.log(6))), extent_power=1)

    def __init__(self, sample: VoxelSample, pool: Executor) -> None:
        self._codes, strata = sample.comparison.codes, sample.comparison.strata
        pilots = next(Permutations(strata, PILOTS, PILOT_SEED).labellings(self._codes))

        def fit(chunk: slice) -> tuple[Mixture, np.ndarray]:
            mixture = Mixture(sample.adjusted(chunk), self._codes, sample.directions)
            pooled = np.array(mixture.side_pooled_evidence())
            excess = np.maximum(pooled - MOST_POOLED_EVIDENCE, 0)
            if strata.any():
                usual = np.array(mixture.side_statistics(pilots))
                reach = usual.mean(axis=2) + 3 * usual.std(axis=2) - pooled
                excess += np.maximum(reach - MOST_REACH, 0)
            return mixture, excess.astype(np.float32)

        self._fits = list(pool.map(fit, sample.chunks))
        self.sides = self._fits[0][0].sides

    def observed(self, chunk: int) -> np.ndarray:
        return np.nan_to_num(self._fits[chunk][0].statistics(self._codes[None])[0])

    def heights(self, labels: np.ndarray) -> Heights:
        def of_chunk(chunk: int) -> list[np.ndarray]:
            mixture, excesses = self._fits[chunk]
            sides = zip(mixture.side_statistics(labels), excesses, strict=True)
            # fmax also gives 0 for the NaN of a constant voxel.
            return [np.sqrt(2 * np.fmax(e.T.astype(np.float32) - less, 0)) for e, less in sides]

        return of_chunk


class _MeanMap:
    """Comparisons of means, as the correlations of adjusted values y with contrasts c of labels.

    Adjustment is a projection P, and c′(Py) = (Pc)′y. So it is the contrasts that are adjusted, and
    a batch of labellings takes one matrix product with the values as they are.
    """

    weighting = Weighting(floor=1, extent_power=0.5)

    def __init__(self, sample: VoxelSample, pool: Executor) -> None:
        self._sample, self._codes = sample, sample.comparison.codes
        sizes = np.bincount(self._codes)
        self._between, self._within = len(sizes) - 1, len(self._codes) - len(sizes)
        # Helmert's contrasts set each group against all before it, and so are orthonormal.
        before = np.cumsum(sizes)[:-1]
        scores = np.triu(np.tile(-1 / before, (len(sizes), 1))) + np.diag(1 / sizes[1:], -1)[:, :-1]
        self._scores = scores / np.sqrt(sizes @ scores**2)

        def inverse_length(chunk: slice) -> np.ndarray:
            length = np.sqrt(sample.adjusted(chunk).var(axis=0) * len(self._codes))
            return (1 / np.where(length > 1e-15, length, np.inf)).astype(np.float32)

        self._scales = list(pool.map(inverse_length, sample.chunks))

    def _correlations(self, labels: np.ndarray) -> Callable[[int], np.ndarray]:
        """From the number of a chunk to labellings × contrasts × voxels."""
        sample = self._sample
        contrasts = np.zeros((len(labels) * self._between, len(sample.values)), np.float32)
        contrasts[:, sample.rows] = sample.adjust(
            self._scores[labels.T].reshape(-1, len(contrasts))
        ).T

        def of_chunk(chunk: int) -> np.ndarray:
            products = contrasts @ sample.values[:, sample.chunks[chunk]]
            products *= self._scales[chunk]
            return products.reshape(len(labels), self._between, -1)

        return of_chunk

    def _error(self, explained: np.ndarray) -> np.ndarray:
        """The mean square within groups, as a share of the total sum of squares."""
        return np.maximum(1 - explained, 1e-6) * np.float32(1 / self._within)


class TMap(_MeanMap):
    """Student's t = r / √((1 − r²) / (n − 2)). It is its own height."""

    @cached_property
    def sides(self) -> list[tuple[int, ...]]:
        return [(sign,) for sign in SIDES[self._sample.directions[0]]]

    def observed(self, chunk: int) -> np.ndarray:
        """Positive in the tested direction; for `both`, where the compared group is higher."""
        return self.heights(self._codes[None])(chunk)[0][0]

    def heights(self, labels: np.ndarray) -> Heights:
        correlations = self._correlations(labels)

        def of_chunk(chunk: int) -> list[np.ndarray]:
            r = correlations(chunk)[:, 0]
            t = r / np.sqrt(self._error(r * r))
            return [t if sign > 0 else -t for (sign,) in self.sides]

        return of_chunk


class FMap(_MeanMap):
    """Fisher's F = (Σr² / (G − 1)) / ((1 − Σr²) / (n − G)). Its height is Paulson's z for it."""

    @cached_property
    def sides(self) -> list[tuple[int, ...]]:
        return [(0,) * self._between]

    def observed(self, chunk: int) -> np.ndarray:
        return self._f(self._correlations(self._codes[None])(chunk))[0]

    def heights(self, labels: np.ndarray) -> Heights:
        correlations = self._correlations(labels)
        a, b = 2 / (9 * self._between), 2 / (9 * self._within)

        def of_chunk(chunk: int) -> list[np.ndarray]:
            root = np.cbrt(self._f(correlations(chunk)))
            return [((1 - b) * root - (1 - a)) / np.sqrt(b * root * root + a)]

        return of_chunk

    def _f(self, correlations: np.ndarray) -> np.ndarray:
        explained = np.square(correlations).sum(axis=1)
        return explained / (self._between * self._error(explained))
