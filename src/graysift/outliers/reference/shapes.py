"""The shapes that a region's noise may have, and the way from any of them to a normal scale.

A shape is that of sinh(skew + tail·e) for a normal e (Johnson's S_U). Values are counted into
bins, so that weighing every shape against every region is one matrix product.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax

MAD_TO_SD = 1.4826
TAMED = 5.0
"""Robust SDs from the median. For a mean or an SD, a value further out counts as this far."""
STRAY = 2e-4
"""The share of values that follow no shape, so that a failed scan cannot choose one."""


class Shape(NamedTuple):
    tail: float
    skew: float
    prior: float

    def cdf(self, z: np.ndarray) -> np.ndarray:
        """Where z is in SDs from the mean, both of tamed values."""
        mean, sd = _moments(self)
        return ndtr((np.arcsinh(mean + sd * z) - self.skew) / self.tail)


SHAPES = (
    Shape(0.01, 0, 6),
    *(Shape(tail, 0, prior) for tail, prior in {0.25: 3, 0.4: 1.5, 0.55: 0.5, 0.8: 0.2}.items()),
    *(
        Shape(tail, side * skew, prior * odds)
        for side, odds in {1: 1, -1: 0.5}.items()
        for tail, skew, prior in (
            (0.1, 1.5, 3), (0.2, 1.5, 1.5), (0.3, 0.3, 2), (0.3, 0.8, 1), (0.35, 2, 0.5),
            (0.45, 0.3, 0.7), (0.45, 0.8, 0.5), (0.55, 2, 0.2), (0.65, 0.8, 0.2), (0.85, 2, 0.1),
        )
    ),
)  # fmt: skip

EDGES = np.linspace(-7, 7, 141)
LEEWAY = [(centre, scale) for centre in (-0.1, 0, 0.1) for scale in (0.92, 1, 1.08)]
"""A skewed region's mean and SD are less sure than Student's t allows, so each shape may move."""


@cache
def _moments(shape: Shape) -> tuple[float, float]:
    x = np.sinh(shape.skew + shape.tail * ndtri((np.arange(4000) + 0.5) / 4000))
    limit = TAMED * MAD_TO_SD * np.median(np.abs(x - np.median(x)))
    x = x.clip(np.median(x) - limit, np.median(x) + limit)
    return x.mean(), x.std()


def bin_chances(cdf: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """From a `cdf` at the `edges` (the last axis), the chance of each bin and of both outsides."""
    with_strays = (1 - STRAY) * cdf + STRAY * (0.5 + np.arctan(edges / 3) / np.pi)
    return np.diff(with_strays, prepend=0, append=1)


def histograms(z: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Regions × bins, as in `bin_chances`, from regions × people. NaN is not counted."""
    width = len(edges) + 2
    bins = np.searchsorted(np.append(edges, np.inf), z) + width * np.arange(len(z))[:, None]
    return np.bincount(bins.ravel(), minlength=width * len(z)).reshape(-1, width)[:, :-1]


def likeliest_shapes(z: np.ndarray) -> np.ndarray:
    """For each row of standardised values, a place in `SHAPES`."""
    chances, log_priors = _candidates(((0, 1),))
    return (histograms(z, EDGES) @ np.log(chances).T + log_priors).argmax(axis=1)


@cache
def _candidates(moves: tuple[tuple[float, float], ...]) -> tuple[np.ndarray, np.ndarray]:
    """Candidates × bins, and the candidates' log priors."""
    cdf = [shape.cdf((EDGES - centre) / scale) for shape in SHAPES for centre, scale in moves]
    priors = np.repeat([shape.prior for shape in SHAPES], len(moves))
    return bin_chances(np.array(cdf), EDGES), np.log(priors)


class NormalScale:
    """Turns regions' studentised errors into normal scores: Φ⁻¹ of the predictive distribution.

    That is the mean of all shapes, weighed by how well each fits the reference people's errors.
    Past the last edge a score grows as the error does, so a failed scan still looks like one.
    """

    def __init__(self, own: np.ndarray) -> None:
        self._counts = histograms(own.T, EDGES)

    def scores(self, errors: np.ndarray, own: bool = False) -> np.ndarray:
        """People × regions. For `own` people, the weights leave out each one's own error."""
        chances, log_priors = _candidates(tuple(LEEWAY))
        weights = softmax(self._counts @ np.log(chances).T + log_priors, axis=1)
        below = chances.cumsum(axis=1)[:, :-1]
        at_edge = (chances[:, :-1] + chances[:, 1:]) / 2 if own else np.ones_like(below)
        table = ndtri(weights @ (below / at_edge) / (weights @ (1 / at_edge)))
        inside = errors.clip(EDGES[0], EDGES[-1])
        place = np.nan_to_num(inside - EDGES[0]) / (EDGES[1] - EDGES[0])
        left, regions = np.minimum(place.astype(int), len(EDGES) - 2), np.arange(len(table))
        low, high = table[regions, left], table[regions, left + 1]
        return low + (place - left) * (high - low) + errors - inside
