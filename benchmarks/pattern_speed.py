"""`find_patterns` beside nilearn's `permuted_ols` on one core, and its growth with the people.

With `large`, also 4,000 and 40,000 people, which takes a minute or two.
"""

import resource
import sys

import numpy as np
import pandas as pd
from nilearn.mass_univariate import permuted_ols

from benchmarks.timing import cpu_seconds, in_turn
from graysift import find_patterns

PERMUTATIONS, REGIONS = 10_000, 198


def study(people, shift):
    """Synthetic and correlated. 15% of the second half are `shift` SDs low in six regions."""
    rng = np.random.default_rng(0)
    values = 0.6 * rng.normal(size=(people, 1)) + 0.8 * rng.normal(size=(people, REGIONS))
    values[-round(0.075 * people) :, :6] -= shift
    return pd.DataFrame(values), pd.Series(np.arange(people) // (people // 2))


def ours(values, groups):
    return find_patterns(values, groups, reference=0, directions={1: "down"}, threads=1)


def three_t_tests(values, groups):
    for seed in range(3):
        labels = groups.to_numpy()[:, None]
        permuted_ols(labels, values.to_numpy(), n_perm=PERMUTATIONS, random_state=seed)


def against_permuted_ols(name, data):
    (seconds, _), (peer, _) = in_turn(lambda: ours(*data), lambda: three_t_tests(*data), rounds=4)
    print(f"206 × {REGIONS}, {name}: {seconds:.2f} s; three permuted_ols {peer:.2f} s")


def growth(people):
    """With no pattern, since each that is found adds a round."""
    small, large = study(people, shift=0), study(10 * people, shift=0)
    first, _ = cpu_seconds(lambda: ours(*small), 2)
    then, found = cpu_seconds(lambda: ours(*large))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{people:,} people {first:.2f} s; {10 * people:,} people {then:.2f} s: "
        f"{then / first:.1f}×, in at most {peak:.2f} GB (p = {found.p:.2f})"
    )


if __name__ == "__main__":
    against_permuted_ols("no pattern", study(206, shift=0))
    against_permuted_ols("one pattern", study(206, shift=2))
    growth(206)
    if "large" in sys.argv:
        growth(4000)
