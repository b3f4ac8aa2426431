"""10,000 permutations of synthetic regions on one core, beside NumPy and nilearn's permuted_ols."""

import numpy as np
import pandas as pd
from nilearn.mass_univariate import permuted_ols

from benchmarks.peers import numpy_statistics, plain_numpy
from benchmarks.timing import in_turn
from graysift import rank_regions
from graysift.outliers.methods import PUGH, default_methods

PERMUTATIONS = 10_000


def ours(values, codes, methods):
    """All that `rank_regions` does, the family-wise p included."""
    directions = dict(zip(range(1, codes.max() + 1), ["up", "down"], strict=False))
    arguments = {"reference": 0, "directions": directions, "methods": methods, "threads": 1}
    return rank_regions(pd.DataFrame(values), pd.Series(codes), **arguments).table


def against_numpy(sizes, regions):
    values = np.random.default_rng(0).normal(size=(sum(sizes), regions))
    codes, signs = np.repeat(np.arange(len(sizes)), sizes), [1, -1][: len(sizes) - 1]
    methods = [method for method in default_methods(len(signs)) if method in PUGH]
    peers = {"tuned": lambda: numpy_statistics.permutation_p(values, codes, signs, PERMUTATIONS, 1)}
    if len(sizes) == 2:
        peers["plain"] = lambda: plain_numpy.permutation_p(values, codes, PERMUTATIONS, 1)
    (seconds, table), *theirs = in_turn(
        lambda: ours(values, codes, methods), *peers.values(), rounds=3
    )
    found = table.pivot(index="region", columns="method", values="p")
    print(f"{' + '.join(map(str, sizes))} people × {regions} regions: {seconds:.3f} s")
    for name, (peer, p) in zip(peers, theirs, strict=True):
        assert (found - pd.DataFrame(p)).abs().max(axis=None) < 0.04, "the p-values differ"
        print(f"  {name} NumPy {peer:.1f} s: {peer / seconds:.1f}×")


def against_permuted_ols():
    values, codes = np.random.default_rng(0).normal(size=(206, 198)), np.arange(206) // 103
    (seconds, _), (peer, _) = in_turn(
        lambda: ours(values, codes, ["mixture"]),
        lambda: permuted_ols(codes[:, None], values, n_perm=PERMUTATIONS, random_state=0),
        rounds=5,
    )
    print(f"mixture alone: {seconds:.3f} s; permuted_ols {peer:.3f} s: {peer / seconds:.1f}×")


if __name__ == "__main__":
    against_numpy((103, 103), 198)
    against_numpy((167, 102, 103), 198)
    against_numpy((20, 20), 84)
    against_numpy((1500, 500), 20)
    against_permuted_ols()
