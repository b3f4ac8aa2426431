"""Pugh's simulation study: how well each raw statistic tells shifted markers from the rest."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from numbers import Integral

import numpy as np
import pandas as pd
from numba import njit

from graysift.errors import InputError
from graysift.outliers.family import MethodSettings
from graysift.outliers.methods import ALPHA
from graysift.outliers.statistics import Panel, slices
from graysift.progress import track
from graysift.simulation.power_settings import Scenario
from graysift.threads import thread_pool

__all__ = ["Power", "Scenario", "simulate"]

SHARES_CALLED = np.arange(1, 21) / 20
VALUES_AT_ONCE = 160_000
REPEATS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Power:
    """Means over the repeats, for each method and cell (k, mu) of a scenario.

    Attributes:
        auc: The Mann-Whitney `auc`, with ties halved; and the `sensitivity`, `specificity` and
            `fdr` of calling what lies above the 95th percentile of the unshifted markers.
        fdr: The same three when the top `share_called` of all markers is called, for 5%, 10%, …
            100%. Markers that tie at the cut are called in proportion.
    """

    auc: pd.DataFrame
    fdr: pd.DataFrame


def simulate(scenario: Scenario, seed: int = 0, threads: int | None = None) -> Power:
    """Run a scenario. The result is the same for any number of threads.

    A repeat draws its noise once, and plants each cell's effect in it. So the cells of a grid
    differ by their effect alone, and a cell's result does not depend on which others are run.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed: {seed!r} is not a whole number of at least 0.")
    sums = np.zeros(())
    with thread_pool(threads) as pool:
        batches = slices(scenario.repeats, REPEATS_AT_ONCE)
        run = partial(_repeat, scenario, seed)
        results = (r for batch in batches for r in pool.map(run, range(batch.start, batch.stop)))
        for scores in track(results, "Simulating", scenario.repeats):
            sums = sums + scores
    return _tables(scenario, sums / scenario.repeats)


def draw_noise(scenario: Scenario, seed: int, repeat: int) -> np.ndarray:
    """Markers × people, group after group, with mean 0 and variance 1."""
    rng = np.random.default_rng([seed, repeat])
    shape = scenario.markers, sum(scenario.sizes)
    own, shared = rng.standard_normal(shape), rng.standard_normal(shape[1])
    normal = np.sqrt(1 - scenario.correlation) * own + np.sqrt(scenario.correlation) * shared
    if scenario.distribution == "skewed":
        return np.expm1(normal / 2 - 1 / 8) / np.sqrt(np.expm1(1 / 4))
    if scenario.distribution == "heavy_tailed":
        return normal / np.sqrt(rng.chisquare(3, shape))
    return normal


def planted_effects(scenario: Scenario) -> np.ndarray:
    """Cells × people: what is added to a shifted marker. k varies slowest."""
    signs = [-1 if direction == "down" else 1 for direction in scenario.directions]
    per_mu = np.repeat([0, *np.multiply(signs, scenario.effects)], scenario.sizes)
    place = np.concatenate([np.arange(size) for size in scenario.sizes])
    return np.array([mu * per_mu * (place < k) for k, mu in product(scenario.k, scenario.mu)])


def _repeat(scenario: Scenario, seed: int, repeat: int) -> np.ndarray:
    """Methods × cells × the scores of `_score`."""
    settings = MethodSettings(tuple(scenario.methods), tuple(scenario.directions))
    codes = np.repeat(np.arange(len(scenario.sizes)), scenario.sizes)

    def statistics(markers: np.ndarray) -> np.ndarray:
        everything = np.arange(len(markers)), np.arange(len(codes))
        found = Panel(markers, codes, settings, *everything).observed()
        return np.fmax(found, -np.inf, out=found)  # An undefined statistic ranks last.

    to_shift, unshifted = np.split(draw_noise(scenario, seed, repeat), [scenario.shifted])
    null = np.sort(statistics(unshifted))
    # Every cell with k = 0 or μ = 0 is the same one.
    effects, cell_of = np.unique(planted_effects(scenario) + 0.0, axis=0, return_inverse=True)
    scores = np.empty((len(null), len(effects), 4 + len(SHARES_CALLED)))
    batches = slices(len(effects), VALUES_AT_ONCE // to_shift.size)
    room = np.empty((batches[0].stop, *to_shift.shape))  # Fresh memory would cost as much again.
    for cells in batches:
        markers = np.add(to_shift, effects[cells, None], out=room[: cells.stop - cells.start])
        shifted = statistics(markers.reshape(-1, len(codes))).reshape(
            len(null), -1, scenario.shifted
        )
        shifted.sort()
        scores[:, cells] = _score(shifted, null)
    return scores[:, cell_of.ravel()]


@njit(cache=True, nogil=True)
def _score(shifted: np.ndarray, null: np.ndarray) -> np.ndarray:
    """From ascending statistics (methods × cells × markers, and methods × markers).

    The scores are AUC; sensitivity, specificity and FDR at the null's 95th percentile; and the
    number of shifted markers among those called, for each of `SHARES_CALLED`.
    """
    methods, cells, positives = shifted.shape
    negatives = null.shape[1]
    scores = np.empty((methods, cells, 4 + len(SHARES_CALLED)))
    for m in range(methods):
        threshold = null[m, negatives - 1 - int(ALPHA * negatives + 1e-9)]
        false = negatives - np.searchsorted(null[m], threshold, side="right")
        for cell in range(cells):
            ordered, out = shifted[m, cell], scores[m, cell]
            true = positives - np.searchsorted(ordered, threshold, side="right")
            out[0] = _wins(ordered, null[m]) / (positives * negatives)
            out[1], out[2], out[3] = (
                true / positives,
                1 - false / negatives,
                false / max(1, true + false),
            )
            for i, share in enumerate(SHARES_CALLED):
                out[4 + i] = _true_calls(ordered, null[m], share * (positives + negatives))
    return scores


@njit(cache=True, nogil=True)
def _wins(shifted: np.ndarray, null: np.ndarray) -> float:
    """The Mann-Whitney count of pairs in which the shifted marker is higher; a tie is half."""
    stride, twice, start = 32, 0, 0
    for i, value in enumerate(shifted):
        while start + stride <= len(null) and null[np.uintp(start + stride - 1)] < value:
            start += stride
        below = start
        for j in range(start, min(start + stride, len(null))):  # short, and with no branch
            below += null[np.uintp(j)] < value
        if below == len(null) or null[below] != value:
            reached = below
        elif i == 0 or value != shifted[i - 1]:
            reached = np.searchsorted(null, value, side="right")
        twice += below + reached
    return twice / 2


@njit(cache=True, nogil=True)
def _true_calls(shifted: np.ndarray, null: np.ndarray, called: float) -> float:
    """How many of the top `called` of all markers are shifted ones; ties share the last places."""
    passed_over = len(shifted) + len(null) - int(np.ceil(called - 1e-9))
    low, high = max(0, passed_over - len(null)), min(passed_over, len(shifted))
    while low < high:  # Bisect for how many of those passed over are shifted.
        middle = (low + high) // 2
        if shifted[middle] < null[passed_over - middle - 1]:
            low = middle + 1
        else:
            high = middle
    cut = min(
        shifted[low] if low < len(shifted) else np.inf,
        null[passed_over - low] if passed_over - low < len(null) else np.inf,
    )
    passed = max(
        shifted[low - 1] if low else -np.inf,
        null[passed_over - low - 1] if passed_over > low else -np.inf,
    )
    if passed < cut and passed_over + called == len(shifted) + len(null):
        return len(shifted) - low
    true, true_tied = _above_and_at(shifted, cut)
    false, false_tied = _above_and_at(null, cut)
    return true + (called - true - false) * true_tied / (true_tied + false_tied)


@njit(cache=True, nogil=True)
def _above_and_at(ordered: np.ndarray, value: float) -> tuple[int, int]:
    end = int(np.searchsorted(ordered, value, side="right"))
    return len(ordered) - end, end - int(np.searchsorted(ordered, value))


def _tables(scenario: Scenario, scores: np.ndarray) -> Power:
    grid = {
        "groups": [len(scenario.sizes)],
        "method": scenario.methods,
        "k": scenario.k,
        "mu": scenario.mu,
    }
    columns = ["auc", "sensitivity", "specificity", "fdr"]
    auc = pd.DataFrame(scores[..., :4].reshape(-1, 4), index=_rows(grid), columns=columns)
    true, called = scores[..., 4:], SHARES_CALLED * scenario.markers
    false = np.maximum(called - true, 0)
    rates = {
        "sensitivity": (true / scenario.shifted).ravel(),
        "specificity": (1 - false / (scenario.markers - scenario.shifted)).ravel(),
        "fdr": (false / called).ravel(),
    }
    fdr = pd.DataFrame(rates, index=_rows({**grid, "share_called": SHARES_CALLED}))
    return Power(auc.reset_index(), fdr.reset_index())


def _rows(grid: dict) -> pd.MultiIndex:
    return pd.MultiIndex.from_product(list(grid.values()), names=list(grid))
