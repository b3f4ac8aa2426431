"""The visits as the likelihood needs them: standardised, and summed within each person.

Time and score are centred and divided by their SD, so that an age near 80 or a date is as well
conditioned as anything else, and so that no step of the fit can depend on the user's units.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy.sparse import csr_array

from graysift.trajectories.settings import Limits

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


@dataclass(frozen=True)
class Block:
    """Some of the people, as the likelihood reads them. People run along the last axis."""

    statistics: np.ndarray  # Σtʲ, Σytʲ and Σy² over visits inside the limits; then 1, predictors
    censored: Censored | None
    visits: int
    patterns: np.ndarray  # the distinct columns (1, predictors); shares are worked out once each
    pattern_counts: np.ndarray

    @property
    def width(self) -> int:
        """About the most numbers that one array holds for each start and group."""
        at_limits = len(self.censored.side) if self.censored else 0
        return max(self.statistics.shape[1] + at_limits, self.patterns.size)


class Cohort:
    """Each person's sufficient statistics, in blocks small enough to stay in the cache.

    `person` numbers each visit's person from 0, in order; `predictors` is people × predictors.
    """

    def __init__(
        self,
        person: np.ndarray,
        time: np.ndarray,
        score: np.ndarray,
        predictors: np.ndarray,
        degree: int,
        limits: Limits,
    ) -> None:
        self.people = len(predictors)
        self.visits = len(person)
        self.terms = degree + 1
        self.time_scale, self.score_scale = Scale.of(time), Scale.of(score)
        self.predictor_scales = [Scale.of(column) for column in predictors.T]
        t, y = self.time_scale.standard(time), self.score_scale.standard(score)
        standard = [s.standard(x) for s, x in zip(self.predictor_scales, predictors.T, strict=True)]
        design = np.vstack([np.ones(self.people), *standard])
        self.logit_terms = len(design)

        side = (score == limits[1]).astype(float) - (score == limits[0])
        self.is_censored = bool(side.any())
        # What to add to a log-likelihood to bring it back to the score's own units.
        self.log_jacobian = float(-(side == 0).sum() * np.log(self.score_scale.spread))
        self.face_value_moments = self._moments(person, t, y, np.ones(self.visits))
        moments = self.face_value_moments
        if self.is_censored:
            moments = self._moments(person, t, y, 1.0 * (side == 0))

        self.blocks: list[Block] = []
        for members in np.array_split(np.arange(self.people), -(-self.people // BLOCK_PEOPLE)):
            first, stop = np.searchsorted(person, [members[0], members[-1] + 1])
            rows = first + np.flatnonzero(side[first:stop])
            owner = person[rows] - members[0]
            censored = self._censored(owner, t[rows], y[rows], side[rows], len(members))
            statistics = np.ascontiguousarray(np.vstack([moments[:, members], design[:, members]]))
            patterns = _patterns(design[:, members])
            self.blocks.append(Block(statistics, censored, stop - first, *patterns))

    def split(self, statistics: np.ndarray) -> list[np.ndarray]:
        """Σtʲ, Σytʲ, Σy² and (1, predictors), from the last axis of `statistics`."""
        a, b = 2 * self.terms - 1, 3 * self.terms - 1
        return [
            statistics[..., :a],
            statistics[..., a:b],
            statistics[..., b],
            statistics[..., b + 1 :],
        ]

    def cross_products(self, power_sums: np.ndarray) -> np.ndarray:
        """X'X, whose entry (i, j) is Σtⁱ⁺ʲ."""
        exponent = np.arange(self.terms)
        return power_sums[..., exponent[:, None] + exponent]

    def _moments(
        self, person: np.ndarray, t: np.ndarray, y: np.ndarray, counted: np.ndarray
    ) -> np.ndarray:
        """Σtʲ, Σytʲ and Σy² over each person's visits that have `counted` 1."""
        firsts = np.searchsorted(person, np.arange(self.people))
        tt, ty, power = [], [], counted
        for exponent in range(2 * self.terms - 1):
            tt.append(np.add.reduceat(power, firsts))
            if exponent < self.terms:
                ty.append(np.add.reduceat(power * y, firsts))
            power = power * t
        return np.array([*tt, *ty, np.add.reduceat(counted * y * y, firsts)])

    def _censored(
        self, owner: np.ndarray, t: np.ndarray, y: np.ndarray, side: np.ndarray, people: int
    ) -> Censored | None:
        if not len(owner):
            return None
        key = 2 * np.unique(t, return_inverse=True)[1] + (side > 0)
        _, first, entry = np.unique(key, return_index=True, return_inverse=True)
        owners = csr_array((np.ones(len(entry)), (owner, entry)), (people, len(first)))
        powers = t[first] ** np.arange(2 * self.terms - 1)[:, None]
        return Censored(powers, y[first], side[first], owners)


def _patterns(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of `design`, and how many people have each."""
    ordered = design[:, np.lexsort(design)]
    firsts = np.flatnonzero(np.r_[True, np.diff(ordered).any(axis=0)])
    return ordered[:, firsts], np.diff(firsts, append=design.shape[1])
