"""How often trajectory fits recover what was planted in synthetic cohorts."""

import numpy as np

from graysift import fit_trajectories
from tests.trajectories.oracle import COLUMNS, synthetic_visits


def automatic_number(groups, seeds=range(1000, 1025)):
    """400 people with one to six visits, in groups of 10% or more that start three SDs apart."""
    right = 0
    for seed in seeds:
        rng = np.random.default_rng([groups, seed])
        curves = [
            [10 + 6.0 * group, rng.uniform(-0.3, 0.3), rng.uniform(-0.02, 0.02)]
            for group in range(groups)
        ]
        shares = 0.1 + (1 - 0.1 * groups) * rng.dirichlet(np.ones(groups))
        visits = synthetic_visits(400, seed, curves, shares, sigma=2.0)
        right += len(fit_trajectories(visits, **COLUMNS, groups="auto").names) == groups
    print(f"{groups} groups: `auto` is right in {right} of {len(seeds)} cohorts")


def limits_with_a_random_intercept(seeds=range(100, 1100)):
    """500 people in two groups, with a quarter of the scores at the ceiling."""
    curves, shares = [[24.0, -1.5], [29.0, 0.1]], [0.3, 0.7]
    model = {"groups": 2, "degree": 1, "limits": (12, 30), "random_intercept": True, "starts": 3}
    tables = []
    for seed in seeds:
        visits = synthetic_visits(500, seed, curves, shares, sigma=1.5, intercept_sd=2.0)
        visits["memory"] = visits["memory"].clip(*model["limits"])
        tables.append(fit_trajectories(visits, **COLUMNS, **model).coefficients)
    planted = np.array([*np.ravel(curves), np.log(shares[1] / shares[0]), 1.5, 2.0])
    estimates, errors = (np.array([each[key] for each in tables]) for key in ("estimate", "se"))
    covered = (abs(estimates - planted) < 1.96 * errors).mean(axis=0)
    summary = {"planted": planted, "mean": estimates.mean(axis=0), "in 95% interval": covered}
    print(tables[0][["part", "group", "term"]].assign(**summary).round(3).to_string(index=False))


if __name__ == "__main__":
    for count in (2, 3, 4, 5):
        automatic_number(count)
    limits_with_a_random_intercept()
