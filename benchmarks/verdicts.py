"""Verdicts, effect sizes and intervals, on real people with known changes planted in them.

Each study draws 103 + 103 people and a few regions of a public cohort, and plants every scenario
in a copy of them. It is analysed as it is, and again with age, sex and site.

    python -m benchmarks.verdicts [--studies 200] [--seed 2027]
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.cohorts import COHORTS, SHARED_DATA
from graysift.outliers.comparison import prepare
from graysift.outliers.effects.tables import Effects
from graysift.outliers.settings import Contrast

SIZE = 103
REGIONS = 20
ESTIMATES = ("difference", "d", "share", "shift")


class Scenario(NamedTuple):
    people: int = SIZE
    shift: float = 0  # in SDs, the tested way
    percent: float = 0  # the same
    widening: float = 1


SCENARIOS = {
    **{f"all by {shift} SD": Scenario(shift=shift) for shift in (0.3, 0.6, 1.2, 2)},
    **{f"all by {percent}%": Scenario(percent=percent) for percent in (5, 15, 25)},
    "a fifth by 2 SD": Scenario(people=21, shift=2),
    "a tenth by 3 SD": Scenario(people=10, shift=3),
    "SD times 1.5": Scenario(widening=1.5),
}


def noise(cohort, adjusted):
    """What is left of each value once the analysis has explained what it can, and its SD."""
    values = cohort.values.to_numpy()
    terms = np.ones((len(values), 1))
    if adjusted:
        age = (cohort.age - cohort.age.mean()) / cohort.age.std()
        dummies = [pd.get_dummies(column) for column in (cohort.sex, cohort.site)]
        terms = np.column_stack([age, age**2, age**3, *dummies]).astype(float)
    fit, _, rank, _ = np.linalg.lstsq(terms, values)
    left = values - terms @ fit
    return left, np.sqrt((left**2).sum(axis=0) / (len(values) - rank))


def effects(values, direction, covariates=None, blocks=None):
    """Of an array whose first `SIZE` rows are the controls. No test decides who gets a verdict."""
    groups = pd.Series(np.where(np.arange(len(values)) < SIZE, "control", "case"))
    contrast = Contrast.checked(reference="control", directions={"case": direction})
    tables = (x if x is None else x.reset_index(drop=True) for x in (covariates, blocks))
    comparison = prepare(pd.DataFrame(values), groups, contrast, *tables, as_given=True)
    return Effects(comparison, contrast.ways).table


def planted(values, left, sd, scenario, sign):
    """The values with the scenario in their cases, and the truth of `ESTIMATES`."""
    changed, moved = values.copy(), slice(SIZE, SIZE + scenario.people)
    changed[moved] *= 1 + sign * scenario.percent / 100
    changed[moved] += sign * scenario.shift * sd + (scenario.widening - 1) * left[moved]
    shift = scenario.shift + scenario.percent / 100 * values.mean(axis=0) / sd
    share = scenario.people / SIZE if scenario.widening == 1 else np.nan
    d = sign * scenario.people / SIZE * shift
    return changed, pd.DataFrame({"difference": d * sd, "d": d, "share": share, "shift": shift})


def outcomes(table, truth):
    """A row a region: what was concluded, and which intervals hold the truth."""
    covered = {
        name: truth[name].between(table[f"{name}_low"], table[f"{name}_high"]) for name in ESTIMATES
    }
    found = pd.DataFrame(covered, dtype=float)
    found.loc[truth["share"].isna(), ["share", "shift"]] = np.nan
    verdicts = {
        name: table["verdict"] == name for name in ("subset", "whole group", "wider spread")
    }
    claims = {"rejects": table["p_subset"] <= 0.05, **verdicts}
    return pd.DataFrame(claims).assign(in_reference=table["subset_in_reference"]).join(found)


def rates(cohort, adjusted, direction, studies, seed, scenarios=SCENARIOS):
    """Scenarios × `outcomes`, as shares of all regions of all studies."""
    rng, sign = np.random.default_rng(seed), 1 if direction == "up" else -1
    (left, sd), found = noise(cohort, adjusted), []
    for _ in range(studies):
        people = rng.choice(len(left), 2 * SIZE, replace=False)
        regions = rng.choice(len(sd), REGIONS, replace=False)
        drawn = [x[np.ix_(people, regions)] for x in (cohort.values.to_numpy(), left)]
        copies, truths = zip(
            *(planted(*drawn, sd[regions], each, sign) for each in scenarios.values()), strict=True
        )
        tables = (cohort.covariates.iloc[people], cohort.site.iloc[people]) if adjusted else ()
        table = effects(np.hstack(copies), direction, *tables)
        truth = pd.concat(truths, ignore_index=True)
        found.append(outcomes(table, truth).set_axis(np.repeat(list(scenarios), REGIONS)))
    return pd.concat(found).groupby(level=0, sort=False).mean()


def older_cases(cohort, real_ages, studies, seed):
    """Cases are 1.5 SD older and 1 SD lower: the mean estimate of that, and its coverage.

    Synthetic ages take 0.6 SD off a region for each SD, and faster among the old. With real ones,
    cases are drawn from the older people, at whichever sites those are.
    """
    rng, (left, sd), found = np.random.default_rng(seed), noise(cohort, True), []
    case = np.repeat([0, 1], SIZE)
    real = ((cohort.age - cohort.age.mean()) / cohort.age.std()).to_numpy()
    for _ in range(studies):
        regions = rng.choice(len(sd), REGIONS, replace=False)
        if real_ages:
            odds = np.exp(1.2 * real.clip(max=2))
            cases = rng.choice(len(real), SIZE, replace=False, p=odds / odds.sum())
            controls = rng.choice(np.setdiff1d(np.arange(len(real)), cases), SIZE, replace=False)
            people = np.concatenate([controls, cases])
            values, age = cohort.values.to_numpy()[np.ix_(people, regions)], real[people]
            tables = cohort.covariates.iloc[people], cohort.site.iloc[people]
        else:
            people, age = rng.choice(len(left), 2 * SIZE, replace=False), rng.normal(1.5 * case)
            ageing = np.outer(0.6 * age + 0.05 * age**2, sd[regions])
            values, tables = left[np.ix_(people, regions)] - ageing, (pd.DataFrame({"age": age}),)
        table = effects(values - np.outer(case, sd[regions]), "down", *tables)
        truth = pd.DataFrame({"difference": -sd[regions], "d": -1, "share": 1, "shift": 1})
        sizes = {"estimate": -table["difference"] / sd[regions], "estimate_d": -table["d"]}
        gap = age[SIZE:].mean() - age[:SIZE].mean()
        found.append(outcomes(table, truth).assign(**sizes, older_by=gap))
    return pd.concat(found).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--data", default=SHARED_DATA, type=type(SHARED_DATA))
    options = parser.parse_args()
    older, size = {}, (options.studies, options.seed)
    for name, load in COHORTS.items():
        cohort = load(options.data)
        for adjusted in (False, True):
            for direction in ("down", "up"):
                print(f"\n{name}, {'with' if adjusted else 'no'} covariates, {direction}")
                print(rates(cohort, adjusted, direction, *size).round(3).to_string(), flush=True)
        older[f"{name}, synthetic ages"] = older_cases(cohort, False, *size)
    older["fcon1000, real ages"] = older_cases(COHORTS["fcon1000"](options.data), True, *size)
    print("\nCases older, and 1 SD lower", pd.DataFrame(older).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
