"""The visits as the likelihood needs them: standardised, and summed within each person.

Time and each score are centred and divided by their SD, so that an age near 80 or a date is as well
conditioned as anything else, and so that no step of the fit can depend on the user's units.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.sparse import csr_array

from graysift.trajectories.visits import Visits

BLOCK_PEOPLE = 4_000


@dataclass(frozen=True)
class Scale:
    """standard = (value − centre) / spread."""

    centre: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        return cls(float(values.mean()), float(values.std()) or 1.0)

    def standard(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread

    def polynomial_map(self, terms: int) -> np.ndarray:
        """The matrix that turns coefficients of standard^j into coefficients of value^i."""
        matrix = np.zeros((terms, terms))
        for j in range(terms):
            for i in range(j + 1):
                matrix[i, j] = comb(j, i) * (-self.centre) ** (j - i) / self.spread**j
        return matrix


@dataclass(frozen=True)
class Censored:
    """The visits at a limit. Those that share a time and a limit share one entry."""

    powers: np.ndarray  # 1, t, t², … × entries
    limit: np.ndarray
    side: np.ndarray  # +1 at the ceiling, −1 at the floor
    owners: csr_array  # people × entries: 1 where the person had that visit
    visits: csr_array  # the same with a row for each of those visits


@dataclass(frozen=True)
class Block:
    """Some of the people, as the likelihood reads them. People run along the last axis."""

    statistics: np.ndarray
    """For each score Σtʲ, Σytʲ and Σy², over visits inside its limits; then 1 and predictors."""
    all_powers: np.ndarray  # scores × Σtʲ, over visits at a limit too
    censored: list[Censored | None]  # for each score
    counts: np.ndarray  # of each score's values
    patterns: np.ndarray  # the distinct columns (1, predictors); shares are worked out once each
    pattern_counts: np.ndarray

    @property
    def width(self) -> int:
        """About the most numbers that one array holds for each start and group."""
        at_limits = sum(len(each.side) for each in self.censored if each)
        return max(self.statistics.shape[1] + at_limits, self.patterns.size)


class Cohort:
    """Each person's sufficient statistics, in blocks small enough to stay in the cache."""

    def __init__(self, visits: Visits, degree: int) -> None:
        person, predictors = visits.person, visits.predictors.to_numpy(dtype=float).T
        self.people, self.scores, self.terms = len(visits.ids), len(visits.names), degree + 1
        self.time_scale = Scale.of(visits.time)
        self.score_scales = [Scale.of(values) for _, _, values, _ in visits.each_score()]
        self.spreads = np.array([scale.spread for scale in self.score_scales])
        self.predictor_scales = [Scale.of(column) for column in predictors]
        design = np.array([np.ones(self.people), *_standard(self.predictor_scales, predictors)])
        self.logit_terms = len(design)

        seen, t = ~np.isnan(visits.scores), self.time_scale.standard(visits.time)
        y = np.where(seen, _standard(self.score_scales, visits.scores), 0)
        floor, ceiling = np.array(visits.limits).T[..., None]
        side = (visits.scores == ceiling).astype(float) - (visits.scores == floor)
        inside = seen & (side == 0)
        self.is_censored = bool(side.any())
        # What to add to a log-likelihood to bring it back to the scores' own units.
        self.log_jacobian = float(-inside.sum(axis=1) @ np.log(self.spreads))
        self.face_value_moments = moments = self._moments(person, t, y, seen)
        if self.is_censored:
            moments = self._moments(person, t, y, inside)

        self.blocks: list[Block] = []
        for members in np.array_split(np.arange(self.people), -(-self.people // BLOCK_PEOPLE)):
            people = slice(members[0], members[-1] + 1)
            rows = slice(*np.searchsorted(person, [people.start, people.stop]))
            censored = [
                self._censored(person[rows] - people.start, t[rows], *score)
                for score in zip(y[:, rows], side[:, rows], strict=True)
            ]
            statistics = np.vstack([*moments[..., people], design[:, people]])
            powers = self.face_value_moments[:, : self.terms, people]
            counts, patterns = seen[:, rows].sum(axis=1), _patterns(design[:, people])
            self.blocks.append(Block(statistics, powers, censored, counts, *patterns))

    def split(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Σtʲ, Σytʲ and Σy², from the last axis of one score's `moments`."""
        return (
            moments[..., : 2 * self.terms - 1],
            moments[..., -1 - self.terms : -1],
            moments[..., -1],
        )

    def _moments(
        self, person: np.ndarray, t: np.ndarray, y: np.ndarray, counted: np.ndarray
    ) -> np.ndarray:
        """Scores × (Σtʲ, Σytʲ, Σy²) × people, over the visits that are `counted`."""
        firsts = np.searchsorted(person, np.arange(self.people))
        tt, ty, power = [], [], counted.astype(float)
        for exponent in range(2 * self.terms - 1):
            tt.append(np.add.reduceat(power, firsts, axis=1))
            if exponent < self.terms:
                ty.append(np.add.reduceat(power * y, firsts, axis=1))
            power *= t
        return np.stack([*tt, *ty, np.add.reduceat(counted * y * y, firsts, axis=1)], axis=1)

    def _censored(
        self, owner: np.ndarray, t: np.ndarray, y: np.ndarray, side: np.ndarray
    ) -> Censored | None:
        rows = np.flatnonzero(side)
        if not len(rows):
            return None
        key = 2 * np.unique(t[rows], return_inverse=True)[1] + (side[rows] > 0)
        _, first, entry = np.unique(key, return_index=True, return_inverse=True)
        first, ones = rows[first], np.ones(len(rows))
        owners = csr_array((ones, (owner[rows], entry)), (owner[-1] + 1, len(first)))
        visits = csr_array((np.ones(owners.nnz), owners.indices, np.arange(owners.nnz + 1)))
        powers = t[first] ** np.arange(2 * self.terms - 1)[:, None]
        return Censored(powers, y[first], side[first], owners, visits)


def cross_products(power_sums: np.ndarray) -> np.ndarray:
    """X'X, whose entry (i, j) is Σtⁱ⁺ʲ."""
    exponent = np.arange((power_sums.shape[-1] + 1) // 2)
    return power_sums[..., exponent[:, None] + exponent]


def _standard(scales: list[Scale], rows: np.ndarray) -> list[np.ndarray]:
    return [scale.standard(row) for scale, row in zip(scales, rows, strict=True)]


def _patterns(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of `design`, and how many people have each."""
    ordered = design[:, np.lexsort(design)]
    firsts = np.flatnonzero(np.r_[True, np.diff(ordered).any(axis=0)])
    return ordered[:, firsts], np.diff(firsts, append=design.shape[1])
