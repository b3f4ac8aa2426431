"""What share of a group moved, how far, and who: a posterior over a grid of hypotheses.

Values are in SDs of the reference group, whose shape f is taken as known. The group is either
    moved:    (1 − π)·f(z/b)/b + π·f((z − δ)/s)/s, where s² = b² + (cδ)², as shifts may vary
    widened:  f((z − m)/s)/s, where m is small enough for both tails to have grown.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from graysift.outliers.effects.sizes import NORMAL_95, sd_variance
from graysift.outliers.reference import shapes
from graysift.outliers.screening import SortedGroup

SHARE_EDGES = np.concatenate([[0, 0.002, 0.005], np.sin(np.linspace(0.1, 1.4, 25)) ** 2, [1, 1]])
"""The grid's cells. The last has no width: it is the whole group."""
SHIFT_EDGES = np.sinh(np.linspace(0, 4.1, 49))
SHARES, SHIFTS = ((edges[1:] + edges[:-1]) / 2 for edges in (SHARE_EDGES, SHIFT_EDGES))
VARIATIONS, BACKGROUNDS = np.array([(0, 1), (0.25, 1), (0.5, 1), (0, 1.3)]).T
"""c and b. The last is a plain subset of a noisier group, which would else pass for widened."""
WHOLE_GROUP_PRIOR = 0.2
WIDENED = np.array(
    [
        (lean * (s - 1), s)
        for s, lean in product((1.2, 1.35, 1.5, 1.75, 2, 2.5, 3, 4, 6), (-0.5, 0, 0.5))
    ]
)
EDGES = 4 * np.sinh(np.linspace(-1.5, 3.1, 116))
CENTRE = np.searchsorted(EDGES, 0)

MOST_PEOPLE = 500
"""Larger groups count as this many. No shape fits real data exactly, and in a large sample the
misfit would otherwise give narrow intervals around a wrong share."""


class Shares(NamedTuple):
    """Regions are along the last axis of the estimates, and the first of `probability`."""

    share: np.ndarray  # median, low, high
    shift: np.ndarray  # median, low, high
    moved: np.ndarray  # the log evidence that some or all moved
    widening: np.ndarray  # the log odds that the group widened instead
    probability: np.ndarray  # regions × people, of having moved


def fit_shares(reference: np.ndarray, group: np.ndarray, baseline: np.ndarray) -> Shares:
    """For a group that moved upwards. Every region (a row) needs a MAD in its reference.

    The reference's own sampling error is allowed for by counting the group's n people as
    1 / (1/n + baseline), which gives an estimate the variance of a two-sample comparison.
    """
    ordered = SortedGroup(reference)
    limit = shapes.TAMED * shapes.MAD_TO_SD * ordered.mad[:, None]
    tamed = SortedGroup(
        reference.clip(ordered.median[:, None] - limit, ordered.median[:, None] + limit)
    )
    own, z = ((x - tamed.mean[:, None]) / tamed.sd[:, None] for x in (reference, group))
    counts = shapes.histograms(z, EDGES)
    n = counts.sum(axis=1)
    weighed = counts * (np.minimum(1 / (1 / n + baseline), MOST_PEOPLE) / n)[:, None]

    posterior = np.empty((len(z), len(SHARES), len(SHIFTS)))
    (moved, widened), chances = np.empty((2, len(z))), np.empty(counts.shape)
    shape_of = shapes.likeliest_shapes(own)
    for shape in np.unique(shape_of):
        these = shape_of == shape
        posterior[these], moved[these], widened[these], chances[these] = _weigh(
            weighed[these], shapes.SHAPES[shape]
        )
    shift = _percentiles(posterior.sum(axis=1), SHIFT_EDGES)
    unsure_sd = NORMAL_95 * shift[0] * np.sqrt(sd_variance(ordered))
    shift[1:] = shift[0] + [[-1], [1]] * np.hypot(shift[1:] - shift[0], unsure_sd)
    middles = (EDGES[1:] + EDGES[:-1]) / 2
    return Shares(
        share=_percentiles(posterior.sum(axis=2), SHARE_EDGES),
        shift=shift.clip(0) * tamed.sd / ordered.sd,
        moved=moved,
        widening=widened - moved,
        probability=np.array(
            [np.interp(row, middles, chance[1:-1]) for row, chance in zip(z, chances, strict=True)]
        ).reshape(z.shape),
    )


def _weigh(counts: np.ndarray, shape: shapes.Shape) -> tuple[np.ndarray, ...]:
    """The posterior of share × shift, `moved`, `widened`, and each bin's chance of a move."""
    log_ratios, chances, widened_ratios = _tables(shape)
    # Its logarithm at first, and changed in place for speed.
    posterior = counts.astype(np.float32) @ log_ratios
    posterior += _log_priors()
    best = posterior.max(axis=1)
    posterior -= best[:, None]
    np.exp(np.maximum(posterior, -40, out=posterior), out=posterior)
    total = posterior.sum(axis=1)
    posterior /= total[:, None]
    moved = best + np.log(total)
    widened = np.logaddexp.reduce(counts @ widened_ratios, axis=1) - np.log(len(WIDENED))
    by_cell = posterior.reshape(len(counts), -1, len(SHARES), len(SHIFTS)).sum(axis=1)
    # Whoever lies further out is no less likely to have moved, whatever the shape's far tail.
    return by_cell, moved, widened, _rising(posterior @ chances.T)


def _rising(chances: np.ndarray) -> np.ndarray:
    chances[:, CENTRE:] = np.maximum.accumulate(chances[:, CENTRE:], axis=1)
    chances[:, CENTRE::-1] = np.minimum.accumulate(chances[:, CENTRE::-1], axis=1)
    return chances


@cache
def _tables(shape: shapes.Shape) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bins × hypotheses: moved's log likelihood ratio, its chance of a move, widened's."""

    def chances(centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return shapes.bin_chances(shape.cdf((EDGES - centre[..., None]) / scale[..., None]), EDGES)

    still = shapes.bin_chances(shape.cdf(EDGES), EDGES)
    backgrounds = BACKGROUNDS[:, None, None]
    moved = chances(SHIFTS, np.hypot(backgrounds, VARIATIONS[:, None, None] * SHIFTS)) / still
    moved[..., :CENTRE] = moved[..., :CENTRE].clip(max=1)  # Moving up explains no low value.
    # These two are large, and the grid is far coarser than float32.
    shifted = SHARES[:, None, None].astype(np.float32) * moved.astype(np.float32)
    stayed = (1 - SHARES[:, None, None]) * chances(np.zeros(1), backgrounds) / still
    ratios = (stayed.astype(np.float32) + shifted).reshape(-1, len(still))
    raised = shifted.reshape(ratios.shape)
    raised /= ratios
    widened = np.log(chances(*WIDENED.T) / still)
    return np.log(ratios, out=ratios).T, raised.T, widened.T


@cache
def _log_priors() -> np.ndarray:
    """Shares are even on the arcsine scale, and shifts on the grid, with less weight past 4 SD."""
    share = np.diff(np.arcsin(np.sqrt(SHARE_EDGES))) / (np.pi / 2) * (1 - WHOLE_GROUP_PRIOR)
    share[-1] = WHOLE_GROUP_PRIOR
    shift = 1 / (1 + (SHIFTS / 4) ** 2)
    # Only a sizeable share, far out, can be told from a noisier background. That gets a tenth.
    plain = 6 * np.outer(np.abs(SHARES - 0.3) < 0.2, SHIFTS > 3) + 1e-300
    prior = np.outer(share, shift) * np.where(BACKGROUNDS[:, None, None] == 1, 1, plain)
    return np.log(prior / prior.sum()).ravel().astype(np.float32)


def _percentiles(masses: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The median and the 95% interval, with each cell's mass spread evenly between its edges."""
    below, regions = masses.cumsum(axis=1), np.arange(len(masses))
    levels = np.array([0.5, 0.025, 0.975])[:, None]
    cell = (below < levels[:, :, None]).sum(axis=2)
    short = (below[regions, cell] - levels) / masses[regions, cell]
    return edges[cell + 1] - short * np.diff(edges)[cell]
