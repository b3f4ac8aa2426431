"""The hypotheses that the mixture statistic averages over, and each person's terms under them.

A hypothesis says: the region's values have this shape, and a share π of each affected group is
shifted by δ of its SDs. docs/methods.md derives the formulas.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from graysift.instructions import aligned
from graysift.outliers.mixture.grid import Z

HYPOTHESES = 16
"""The width of a table, so that a row is one cache line. Time grows with it."""
UNIT = 2**16
"""A term of 1, in fixed point. Terms stay within ±255."""


class JohnsonSU(NamedTuple):
    """The distribution of sinh(skew + tail·e) for a normal e (Johnson's S_U), and its prior."""

    tail: float
    skew: float
    prior: float


NORMAL = JohnsonSU(tail=0.01, skew=0, prior=6)
OTHER_SHAPES = (
    JohnsonSU(tail=0.6, skew=0, prior=0.5),  # heavy tails
    JohnsonSU(tail=0.2, skew=1.5, prior=1),
    JohnsonSU(tail=0.2, skew=-1.5, prior=1),
    JohnsonSU(tail=0.5, skew=1.5, prior=0.3),
    JohnsonSU(tail=0.5, skew=-1.5, prior=0.3),
)

# Effects are (shift, share, prior weight), for groups of 20. `Headcount.scaled` has larger ones.
NORMAL_EFFECTS = (
    (0.5, 0.98, 2), (1.2, 0.98, 1), (2.8, 0.9, 1),
    (1.0, 0.5, 1), (1.7, 0.55, 1), (3.2, 0.45, 1),
    (1.0, 0.25, 1), (1.6, 0.28, 1), (2.5, 0.2, 1),
    (1.7, 0.12, 1), (2.4, 0.08, 1), (3.7, 0.07, 1.5),
)  # fmt: skip
OTHER_EFFECTS = ((0.5, 0.98, 1), (1.0, 0.5, 1), (1.6, 0.28, 1), (2.5, 0.15, 1))
TYPICAL_EFFECT = ((2.0, 0.2, 1),)

POOLED_PEOPLE = 60
"""The pooled values count as at most this many people. No shape fits real data exactly, and in a
large sample the misfit would otherwise outweigh everything that the labels say."""


class Terms(NamedTuple):
    """What a person adds to the log-likelihood of each hypothesis; values × hypotheses."""

    pooled: np.ndarray  # whatever their label
    up: np.ndarray  # in addition, in a raised group
    down: np.ndarray  # in addition, in a lowered group
    unlabelled: np.ndarray  # in all, were their label not known


class Hypotheses(NamedTuple):
    """One entry per hypothesis in each array."""

    tail: np.ndarray
    skew: np.ndarray
    shift: np.ndarray
    share: np.ndarray
    log_prior: np.ndarray

    @classmethod
    def of(cls, *families: tuple[JohnsonSU, np.ndarray]) -> "Hypotheses":
        """Each shape with its effects, which share the shape's prior by their weights."""
        rows = [
            (shape.tail, shape.skew, shift, share, np.log(shape.prior * weight / total))
            for shape, effects in families
            for total in [effects[:, 2].sum()]
            for shift, share, weight in effects
        ]
        return cls(*np.array(rows).T)

    def log_density(self, u: np.ndarray) -> np.ndarray:
        """Of each shape, scaled to mean 0 and SD 1; up to a constant that all shapes share."""
        growth = np.exp(self.tail**2)
        mean = np.sqrt(growth) * np.sinh(self.skew)
        sd = np.sqrt((growth - 1) * (growth * np.cosh(2 * self.skew) + 1) / 2)
        x = mean + sd * u
        e = (np.arcsinh(x) - self.skew) / self.tail
        return np.log(sd / self.tail) - (e**2 + np.log(1 + x**2)) / 2


@dataclass(frozen=True)
class Headcount:
    """How many people there are, and how many of them are in raised and in lowered groups."""

    unaffected: int
    raised: int
    lowered: int

    @property
    def people(self) -> int:
        return self.unaffected + self.raised + self.lowered

    def scaled(self, effects: tuple[tuple[float, float, float], ...]) -> np.ndarray:
        """The effects, made rarer or smaller as a sample larger than 20 + 20 can detect them."""
        shift, share, weight = np.array(effects, dtype=float).T
        affected = self.raised + self.lowered
        growth = max(1, affected * self.unaffected / self.people / 10)
        shift = np.where(shift <= 0.5, shift / growth**0.25, shift)
        return np.column_stack([shift, share ** (1 + np.log(growth) / 6), weight])

    def terms(self, hypotheses: Hypotheses, z: np.ndarray) -> Terms:
        """With f₊ and f₋ the fractions of people in raised and lowered groups, and p the density:

        m = δπ(f₊ − f₋), v = 1 + δ²π(f₊ + f₋) − m²: the pooled mean and variance; u = z√v + m
        r± = 1 − π + π·p(u ∓ δ)/p(u): how much likelier the value is in an affected group
        c = 1 − f₊ − f₋ + f₊r₊ + f₋r₋: the same for a person whose label is not known
        unlabelled = τ·ln(√v·p(u)·c), with τ from `POOLED_PEOPLE`; pooled = unlabelled − ln c
        """
        shift, share = hypotheses.shift, hypotheses.share
        raised, lowered = self.raised / self.people, self.lowered / self.people
        mean = shift * share * (raised - lowered)
        variance = 1 + shift**2 * share * (raised + lowered) - mean**2
        u = z[:, None] * np.sqrt(variance) + mean
        density = hypotheses.log_density(u)

        def ratio(sign: int, fraction: float) -> np.ndarray:
            if not fraction:
                return np.ones(u.shape)
            log_ratio = hypotheses.log_density(u - sign * shift) - density
            return 1 - share + share * np.exp(log_ratio.clip(-200, 200))

        up, down = ratio(1, raised), ratio(-1, lowered)
        unknown = np.log(1 - raised - lowered + raised * up + lowered * down)
        unlabelled = min(1, POOLED_PEOPLE / self.people) * (
            np.log(variance) / 2 + density + unknown
        )
        return Terms(unlabelled - unknown, np.log(up), np.log(down), unlabelled)


class Tables(NamedTuple):
    """A headcount's terms in fixed point. There is one table for each of `OTHER_SHAPES`.

    `screen` is a single table. Its columns are every shape with no effect, and then each of
    `OTHER_SHAPES` with a typical effect.
    """

    screen: np.ndarray
    screen_priors: np.ndarray
    pooled: np.ndarray
    sides: np.ndarray  # `Terms.up` and `Terms.down`
    unlabelled: np.ndarray
    priors: np.ndarray


@lru_cache(maxsize=64)  # of a megabyte each
def tables(headcount: Headcount) -> Tables:
    no_effect, typical = np.array([[0, 0, 1]]), headcount.scaled(TYPICAL_EFFECT)
    screened = Hypotheses.of(
        *((shape, no_effect) for shape in (NORMAL, *OTHER_SHAPES)),
        *((shape, typical) for shape in OTHER_SHAPES),
    )
    tested = Hypotheses.of(
        (NORMAL, headcount.scaled(NORMAL_EFFECTS)),
        *((shape, headcount.scaled(OTHER_EFFECTS)) for shape in OTHER_SHAPES),
    )
    padded = np.arange(HYPOTHESES) % len(screened.shift)
    screen = aligned((1, len(Z), HYPOTHESES), np.int32)
    screen[0] = _whole(headcount.terms(screened, Z).unlabelled)[:, padded]
    terms = aligned((4, len(OTHER_SHAPES), len(Z), HYPOTHESES), np.int32)
    for table, part in zip(terms, headcount.terms(tested, Z), strict=True):
        _share_out(_whole(part), table)
    priors = np.empty((len(OTHER_SHAPES), 1, HYPOTHESES), np.int64)
    _share_out(np.rint(tested.log_prior[None] * UNIT), priors)
    return Tables(
        screen=screen,
        screen_priors=np.rint(screened.log_prior[None, padded] * UNIT).astype(np.int64),
        pooled=terms[0],
        sides=terms[1:3],
        unlabelled=terms[3],
        priors=priors[:, 0],
    )


def _whole(terms: np.ndarray) -> np.ndarray:
    scaled = terms.clip(-255, 255)
    scaled *= UNIT
    return np.rint(scaled, out=scaled).astype(np.int32)


def _share_out(rows: np.ndarray, by_shape: np.ndarray) -> None:
    """Give each other shape the normal's hypotheses, and then its own."""
    normal = len(NORMAL_EFFECTS)
    by_shape[..., :normal] = rows[:, :normal]
    by_shape[..., normal:] = rows[:, normal:].reshape(len(rows), len(by_shape), -1).swapaxes(0, 1)
