"""Verdicts, effect sizes and intervals, on real people with known changes planted in them.

Each study draws 103 + 103 people and 20 regions of a public cohort, and plants every scenario in a
copy of them. No test decides which regions get a verdict, except in the table that says so.

    python -m benchmarks.verdicts [--studies 300] [--seed 2027]
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.cohorts import COHORTS
from graysift.outliers.comparison import prepare
from graysift.outliers.effects.tables import Effects
from graysift.outliers.effects.verdicts import VERDICTS
from graysift.outliers.ranking import rank_regions
from graysift.outliers.settings import Contrast

SIZES = (103, 103)
OTHER_SIZES = ((20, 20), (200, 15), (15, 200), (500, 500))
REGIONS = 20
ESTIMATES = ("difference", "d", "share", "shift")
SIGNS = {"down": -1, "up": 1}


class Scenario(NamedTuple):
    share: float = 1
    shift: float = 0  # in SDs, the tested way
    percent: float = 0  # the same
    widening: float = 1


SCENARIOS = {
    **{f"all by {shift} SD": Scenario(shift=shift) for shift in (0.3, 0.6, 1.2, 2)},
    **{f"all by {percent}%": Scenario(percent=percent) for percent in (5, 15, 25)},
    "a fifth by 2 SD": Scenario(share=0.2, shift=2),
    "a tenth by 3 SD": Scenario(share=0.1, shift=3),
    "SD times 1.5": Scenario(widening=1.5),
    "all by 1.5 SD, SD times 1.3": Scenario(shift=1.5, widening=1.3),
    "all by 0.5 SD, SD times 1.3": Scenario(shift=0.5, widening=1.3),
}


def noise(cohort, adjusted):
    """What is left of each value once an analysis has explained what it can, and its SD."""
    values = cohort.values.to_numpy()
    terms = np.ones((len(values), 1))
    if adjusted:
        age = (cohort.age - cohort.age.mean()) / cohort.age.std()
        dummies = [pd.get_dummies(column) for column in (cohort.sex, cohort.site)]
        terms = np.column_stack([age, age**2, age**3, *dummies]).astype(float)
    fit, _, rank, _ = np.linalg.lstsq(terms, values)
    left = values - terms @ fit
    return left, np.sqrt((left**2).sum(axis=0) / (len(values) - rank))


def labels(sizes):
    return pd.Series(np.repeat(["control", "case"], sizes))


def effects(values, sizes, direction, covariates=None, blocks=None):
    """Of an array with the controls first."""
    contrast = Contrast.checked(reference="control", directions={"case": direction})
    tables = (x if x is None else x.reset_index(drop=True) for x in (covariates, blocks))
    comparison = prepare(pd.DataFrame(values), labels(sizes), contrast, *tables, as_given=True)
    return Effects(comparison, contrast.ways)


def planted(values, left, sd, sizes, scenario, sign):
    """The values with the scenario in their first cases, and the truth of `ESTIMATES`."""
    people = round(scenario.share * sizes[1])
    changed, moved, share = values.copy(), slice(sizes[0], sizes[0] + people), people / sizes[1]
    changed[moved] *= 1 + sign * scenario.percent / 100
    changed[moved] += sign * scenario.shift * sd + (scenario.widening - 1) * left[moved]
    shift = scenario.shift + scenario.percent / 100 * values.mean(axis=0) / sd
    d = sign * share * shift
    truth = pd.DataFrame({"difference": d * sd, "d": d, "share": share, "shift": shift})
    truth["band"] = d if scenario == Scenario(shift=scenario.shift) else np.nan
    if scenario.widening != 1:
        truth[["share", "shift"]] = np.nan
    return changed, truth.assign(moved=people, last_moved=moved.stop - 1)


def outcomes(found, truth):
    """A row a region: what was concluded, and which intervals hold the truth, if there is one."""
    table, bands = found.table, found.shift_functions.dropna()
    flat = truth["band"].to_numpy()[bands["region"]]
    in_band = ((bands["d_low"] <= flat) & (flat <= bands["d_high"])).groupby(bands["region"]).mean()
    covered = {
        name: truth[name].between(table[f"{name}_low"], table[f"{name}_high"]) for name in ESTIMATES
    }
    covered = pd.DataFrame(covered | {"band": in_band}, dtype=float)
    claims = {"rejects": table["p_subset"] <= 0.05}
    claims |= {name: table["verdict"] == name for name in VERDICTS[:3]}
    claims["in reference"] = table["subset_in_reference"]
    return pd.DataFrame(claims).join(covered.where(truth[covered.columns].notna()))


def naming(found, truth):
    """Of a subset that is called one: how many of the named moved, and of the moved are named."""
    ends = zip(found.named, truth["last_moved"], strict=True)
    right = pd.Series([np.count_nonzero(people <= last) for (people, _), last in ends])
    shares = {"named right": right / found.table["n_outliers"], "found": right / truth["moved"]}
    return pd.DataFrame(shares)[(truth["share"] < 1) & (found.table["verdict"] == "subset")]


def rates(cohort, adjusted, direction, studies, seed, scenarios=SCENARIOS, sizes=SIZES):
    """Scenarios × `outcomes` and `naming`, as means over all regions of all studies."""
    rng, (left, sd), rows = np.random.default_rng(seed), noise(cohort, adjusted), []
    for _ in range(studies):
        people = rng.choice(len(left), sum(sizes), replace=False)
        regions = rng.choice(len(sd), REGIONS, replace=False)
        drawn = *(x[np.ix_(people, regions)] for x in (cohort.values.to_numpy(), left)), sd[regions]
        copies = [planted(*drawn, sizes, each, SIGNS[direction]) for each in scenarios.values()]
        tables = (cohort.covariates.iloc[people], cohort.site.iloc[people]) if adjusted else ()
        found = effects(np.hstack([values for values, _ in copies]), sizes, direction, *tables)
        truth = pd.concat([truth for _, truth in copies], ignore_index=True)
        table = outcomes(found, truth).join(naming(found, truth))
        rows.append(table.set_axis(np.repeat(list(scenarios), REGIONS)))
    return pd.concat(rows).groupby(level=0, sort=False).mean()


def among_findings(cohort, scenario, studies, seed):
    """The verdicts of `rank_regions`, with the scenario planted downwards in all 20 regions."""
    rng, (left, sd), verdicts = np.random.default_rng(seed), noise(cohort, False), []
    for _ in range(studies):
        people = rng.choice(len(left), sum(SIZES), replace=False)
        regions = rng.choice(len(sd), REGIONS, replace=False)
        drawn = *(x[np.ix_(people, regions)] for x in (cohort.values.to_numpy(), left)), sd[regions]
        ranking = rank_regions(
            pd.DataFrame(planted(*drawn, SIZES, scenario, -1)[0]),
            labels(SIZES),
            reference="control",
            directions={"case": "down"},
            methods=["mixture"],
            permutations=999,
            threads=1,
            as_given=True,
        )
        verdicts.append(ranking.effects["verdict"])
    verdicts = pd.concat(verdicts)
    shares = verdicts.value_counts(normalize=True).reindex(VERDICTS, fill_value=0)
    return pd.Series({"findings": verdicts.notna().mean(), **shares})


def older_cases(cohort, bend, studies, seed):
    """Cases are 1.5 SD older and 1 SD lower: the mean estimates of that, and `outcomes`.

    Synthetic ages, in SDs, take 0.6·age + `bend`·age² SDs off each region. With `bend` None, the
    ages are real: cases are drawn from the older people, at whichever sites those are.
    """
    rng, (left, sd), rows = np.random.default_rng(seed), noise(cohort, True), []
    case = np.repeat([0, 1], SIZES)
    real = ((cohort.age - cohort.age.mean()) / cohort.age.std()).to_numpy()
    for _ in range(studies):
        regions = rng.choice(len(sd), REGIONS, replace=False)
        if bend is None:
            odds = np.exp(1.2 * real.clip(max=2))
            cases = rng.choice(len(real), SIZES[1], replace=False, p=odds / odds.sum())
            others = np.setdiff1d(np.arange(len(real)), cases)
            people = np.concatenate([rng.choice(others, SIZES[0], replace=False), cases])
            values, age = cohort.values.to_numpy()[np.ix_(people, regions)], real[people]
            tables = cohort.covariates.iloc[people], cohort.site.iloc[people]
        else:
            people, age = rng.choice(len(left), len(case), replace=False), rng.normal(1.5 * case)
            ageing = np.outer(0.6 * age + bend * age**2, sd[regions])
            values, tables = left[np.ix_(people, regions)] - ageing, (pd.DataFrame({"age": age}),)
        values, truth = planted(values, 0 * values, sd[regions], SIZES, Scenario(shift=1), -1)
        found = effects(values, SIZES, "down", *tables)
        estimates = {
            "mean difference": -found.table["difference"] / sd[regions],
            "mean d": -found.table["d"],
            "older by": age[case == 1].mean() - age[case == 0].mean(),
        }
        rows.append(outcomes(found, truth).assign(**estimates))
    return pd.concat(rows).mean()


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string(na_rep='')}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    size, fewer = (options.studies, options.seed), (options.studies // 3, options.seed)
    cohorts = {name: load() for name, load in COHORTS.items()}
    older = {"fcon1000, real ages": older_cases(cohorts["fcon1000"], None, *size)}
    gated = {}
    for name, cohort in cohorts.items():
        for adjusted, words in enumerate(("no covariates", "age, sex and site")):
            for way in SIGNS:
                show(f"{name}, {words}, {way}", rates(cohort, adjusted, way, *size))
        older[f"{name}, straight"] = older_cases(cohort, 0, *size)
        older[f"{name}, bent"] = older_cases(cohort, 0.05, *size)
        for each in ("a fifth by 2 SD", "all by 1.2 SD", "SD times 1.5"):
            gated[name, each] = among_findings(cohort, SCENARIOS[each], *fewer)
    show("Cases older, and 1 SD lower", pd.DataFrame(older).T)
    show("Among the findings of rank_regions", pd.DataFrame(gated).T)
    some = {name: SCENARIOS[name] for name in ("all by 1.2 SD", "a fifth by 2 SD", "SD times 1.5")}
    for sizes in OTHER_SIZES:
        table = rates(cohorts["fcon1000"], False, "down", *fewer, some, sizes)
        show("fcon1000, no covariates, down, {} controls and {} cases".format(*sizes), table)


if __name__ == "__main__":
    main()
