"""Pugh's full grids on one core, beside the same work in vectorised NumPy.

The ratio is from two of the 100 repeats. NumPy gets the same savings as graysift: one draw of
noise and one set of unshifted markers a repeat.
"""

import resource
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.peers import numpy_mixture, plain_numpy
from benchmarks.peers import numpy_statistics as peer
from benchmarks.timing import cpu_seconds, in_turn
from graysift.outliers.methods import default_methods
from graysift.simulation.power import SHARES_CALLED, Scenario, draw_noise, planted_effects, simulate


def plain_statistics(markers, scenario):
    return plain_numpy.statistics(*np.split(markers, scenario.sizes[:1], axis=1), markers)


def tuned_statistics(markers, scenario):
    groups = np.split(markers, np.cumsum(scenario.sizes)[:-1], axis=1)
    if len(groups) == 2:
        found = peer.two_group_statistics(*groups, peer.pooled_terms(markers), extras=True)
    else:
        found = peer.multi_group_statistics(groups, [1] * (len(groups) - 1))
    if "mixture" in scenario.methods:
        found["mixture"] = numpy_mixture.statistic(markers, scenario.sizes)
    return found


def scores(shifted, null):
    """The AUC, and the true calls at each share called. `null` is sorted."""
    shifted.sort()
    below, reached = null.searchsorted(shifted), null.searchsorted(shifted, "right")
    everyone = len(shifted) + len(null)
    places = np.arange(len(shifted)) + below
    true = len(shifted) - places.searchsorted(everyone * (1 - SHARES_CALLED))
    return (below.sum() + reached.sum()) / (2 * len(shifted) * len(null)), true


def numpy_auc(scenario, numpy_statistics, seed=0):
    """Cells × methods, for a scenario whose groups all go up."""
    rows = []
    for repeat in range(scenario.repeats):
        to_shift, unshifted = np.split(draw_noise(scenario, seed, repeat), [scenario.shifted])
        null = {name: np.sort(v) for name, v in numpy_statistics(unshifted, scenario).items()}
        for cell, effect in enumerate(planted_effects(scenario)):
            found = numpy_statistics(to_shift + effect, scenario)
            rows.append({"cell": cell} | {m: scores(found[m], null[m])[0] for m in found})
    return pd.DataFrame(rows).groupby("cell").mean()


def compare(label, full, numpy_statistics=tuned_statistics):
    few = full.model_copy(update={"repeats": 2})
    (seconds, power), (numpy_seconds, theirs) = in_turn(
        lambda: simulate(few, threads=1), lambda: numpy_auc(few, numpy_statistics), rounds=6
    )
    ours = power.auc.pivot(index=["k", "mu"], columns="method", values="auc")
    assert np.allclose(ours[theirs.columns], theirs, atol=1e-3), "the AUCs differ"
    print(f"{label}: {seconds:.3f} s; NumPy {numpy_seconds:.2f} s: {numpy_seconds / seconds:.1f}×")


def main():
    seven = Scenario(methods=default_methods(1)[1:])
    compare("2 groups, Pugh's seven, beside plain NumPy", seven, plain_statistics)
    for sizes in ((20, 20), (20, 20, 20)):
        full = Scenario(sizes=sizes)
        compare(f"{len(sizes)} groups, every method, beside tuned NumPy", full)
        compare("  without mixture", Scenario(sizes=sizes, methods=full.methods[1:]))
        print(f"  all 100 repeats: {cpu_seconds(partial(simulate, full, threads=1))[0]:.1f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
