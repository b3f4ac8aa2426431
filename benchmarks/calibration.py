"""False positives of every method when there is no true difference. Takes about half an hour.

All data are synthetic, except the random splits of AOMIC. Give words to run only the scenarios
whose names hold one of them: `python -m benchmarks.calibration sites`.
"""

import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import aomic
from benchmarks.timing import SHARED_DATA
from graysift.errors import InputError
from graysift.outliers.methods import valid_methods
from graysift.outliers.ranking import rank_regions

ALPHA = 0.05
MOST_REJECTED = 0.065

NOISE = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(0, 0.7, size),
    "heavy-tailed": lambda rng, size: rng.standard_t(3, size),
    "tied": lambda rng, size: rng.poisson(4, size).astype(float),
}


class Study(NamedTuple):
    values: np.ndarray
    codes: np.ndarray
    covariates: pd.DataFrame | None = None
    blocks: pd.Series | None = None


def plain(rng, people, regions, noise="normal", groups=2):
    return Study(NOISE[noise](rng, (people, regions)), np.arange(people) * groups // people)


def aged(noise, age):
    """Volumes that fall ever faster with age (not as a parabola), and spread as they do."""
    decades = (age[:, None] - 70) / 10
    return noise * np.exp(0.35 * decades) - 0.5 * decades - 0.6 * np.exp(0.6 * decades)


def older_cases(rng, people, regions, noise="normal", groups=2):
    """The last group is 7 years older than the first, where the SD of age is 8."""
    values, codes, *_ = plain(rng, people, regions, noise, groups)
    age = rng.normal(66 + 7 * codes / (groups - 1), 8)
    return Study(aged(values, age), codes, pd.DataFrame({"age": age}))


def sites(rng, people, regions, groups=2, covariates=False, as_blocks=True):
    """Four sites that differ in mean, SD (0.5 to 2) and share of cases (20% to 80%).

    With `covariates`, cases are also older, more so among men, whose values spread more.
    """
    values, codes, *_ = plain(rng, people, regions, "normal", groups)
    shares = np.array([0.1, 0.2, 0.3, 0.4])
    site = rng.choice(4, people, p=shares)
    site = np.where(codes == 0, 3 - site, site)
    columns = {}
    if covariates:
        male = rng.random(people) < np.where(codes == 0, 0.4, 0.6)
        age = rng.normal(64 + 2 * site + (codes > 0) * np.where(male, 7, 3), 8)
        values = aged(values * np.where(male, 1.3, 1)[:, None], age)
        columns = {"age": age, "sex": np.where(male, "M", "F")}
    values = values * np.array([0.5, 1, 1.4, 2])[site, None] + rng.normal(0, 2, (4, regions))[site]
    names = pd.Series(np.array(list("ABCD"))[site], name="site")
    if as_blocks:
        return Study(values, codes, pd.DataFrame(columns) if columns else None, names)
    return Study(values, codes, pd.DataFrame({**columns, "site": names}))


def many_covariates(rng, people, regions):
    """Six numbers and sex, on which both group and values depend by curves and interactions."""
    x, male = rng.normal(size=(people, 6)), rng.random(people) < 0.5
    logit = x[:, :3] @ [0.6, 0.4, 0.3] + 0.3 * np.abs(x[:, 1]) + male * (0.5 + 0.4 * x[:, 0]) - 0.6
    mean = -0.5 * np.exp(0.5 * x[:, 0]) * (1 + 0.5 * male) - 0.3 * x[:, 1] + 0.2 * x[:, 3]
    values = rng.normal(size=(people, regions)) * np.exp(0.3 * x[:, [0]]) + mean[:, None]
    covariates = pd.DataFrame(x).add_prefix("x").assign(sex=np.where(male, "M", "F"))
    return Study(values, (rng.logistic(size=people) < logit).astype(int), covariates)


def random_split(rng, people, regions, volumes, covariates=None):
    chosen = rng.permutation(len(volumes))[:people]
    if covariates is not None:
        covariates = covariates.reindex(volumes.index).iloc[chosen].reset_index(drop=True)
    return Study(volumes.to_numpy()[chosen, :regions], np.arange(people) * 2 // people, covariates)


def ranking(study, permutations, seed):
    compared = int(study.codes.max())
    return rank_regions(
        pd.DataFrame(study.values),
        pd.Series(study.codes),
        reference=0,
        directions=dict(zip(range(1, compared + 1), ["down", "up"], strict=False)),
        methods=valid_methods(compared),
        covariates=study.covariates,
        blocks=study.blocks,
        permutations=permutations,
        seed=seed,
        as_given=True,
        threads=1,
    ).table


def error_rates(scenario, people, regions, studies, permutations=199, seed=0):
    """Per method: the share of tested regions with p ≤ α, and of studies with any p_fwer ≤ α.

    A study that is refused as untestable is drawn again, and counted in `refused`.
    """
    rng, tables, refused = np.random.default_rng(seed), [], 0
    while len(tables) < studies:
        try:
            table = ranking(scenario(rng, people, regions), permutations, len(tables))
        except InputError as error:
            refused += 1
            if "cannot be tested" not in str(error) or refused > studies:
                raise
            continue
        tables.append(table[["method", "p", "p_fwer"]].assign(study=len(tables)))
    tested = pd.concat(tables).dropna()
    smallest = tested.groupby(["method", "study"], observed=True).p_fwer.min()
    return pd.DataFrame(
        {
            "rejected": (tested.p <= ALPHA).groupby(tested.method, observed=True).mean(),
            "family_wise": (smallest <= ALPHA).groupby("method", observed=True).mean(),
            "refused": refused,
        }
    )


def most_family_wise(studies):
    """α and three standard errors, since each figure is the worst of up to ten methods."""
    return ALPHA + 3 * np.sqrt(ALPHA * (1 - ALPHA) / studies)


def skewed_share_of_top(studies, permutations=1999, seed=0):
    """Per method: the share of the top 15 that 20 skewed null regions of 200 take, by each rank."""
    rng, tops = np.random.default_rng(seed), []
    for study in range(studies):
        null = plain(rng, 206, 200)
        null.values[:, ::10] = -NOISE["skewed"](rng, (206, 20))
        table = ranking(null, permutations, study).set_index("method")
        skewed = table.region.astype(int) % 10 == 0
        tops.append((table[["rank", "rank_raw"]] <= 15).mul(skewed, axis=0))
    return pd.concat(tops).groupby("method", observed=True).sum() / (15 * studies)


SCENARIOS = {
    **{noise: partial(plain, noise=noise) for noise in NOISE},
    "older cases": older_cases,
    "older cases, skewed": partial(older_cases, noise="skewed"),
    "older cases, seven covariates": many_covariates,
    "sites": sites,
    "sites as a covariate": partial(sites, as_blocks=False),
    "sites, age and sex": partial(sites, covariates=True),
    "three groups, skewed": partial(plain, noise="skewed", groups=3),
    "three groups, older cases": partial(older_cases, groups=3),
    "three groups, sites, age and sex": partial(sites, groups=3, covariates=True),
}


def runs():
    """Name, scenario, people, regions, studies, permutations."""
    for name, scenario in SCENARIOS.items():
        yield name, scenario, 40, 40, 400, 199
        yield name, scenario, 206, 40, 400, 199
        if "older" in name or "sites" in name:
            yield name, scenario, 40_000, 40, 60, 79
    if SHARED_DATA.is_dir():
        real = partial(random_split, volumes=aomic.volumes(SHARED_DATA))
        covariates = aomic.participants(SHARED_DATA)[["age", "sex"]]
        for people in (40, 206):
            yield "AOMIC", real, people, 84, 1000, 199
            yield "AOMIC, age and sex", partial(real, covariates=covariates), people, 84, 1000, 199


def report(name, scenario, people, regions, studies, permutations, seed=0):
    """Print a row, and return whether it meets the targets."""
    rates = error_rates(scenario, people, regions, studies, permutations, seed)
    bound = most_family_wise(studies)
    figures = [
        f"{rate['mixture']:.1%} | {rate.max():.1%} ({rate.idxmax()})"
        for rate in (rates.rejected, rates.family_wise)
    ]
    ok = rates.rejected.max() <= MOST_REJECTED and rates.family_wise.max() <= bound
    row = name, f"{people:,}", *figures, f"{bound:.1%}", rates.refused.max()
    print(*row, *[] if ok else ["MISSED"], sep=" | ", flush=True)
    return ok


def holds(name, scenario, people, regions, studies, permutations):
    """Of hundreds of rates, one may miss by chance. Then five times as many new studies decide."""
    run = partial(report, name, scenario, people, regions, permutations=permutations)
    return run(studies) or run(5 * studies, seed=1)


def main(words):
    def wanted(name):
        return not words or any(word in name for word in words)

    print(f"Targets: rejected at most {MOST_REJECTED:.1%}, family-wise at most the bound.")
    print("scenario | people | mixture | worst | family-wise: mixture | worst | bound | refused")
    met = True
    for name, scenario, people, *sizes in runs():
        if wanted(f"{name} {people}"):
            met &= holds(name, scenario, people, *sizes)
    if wanted("top 15"):
        shares = skewed_share_of_top(studies=100)
        print("\nSkewed null regions in the top 15; target by rank: 15% (os: 20%)")
        print(shares.round(3))
        met &= (shares["rank"] <= np.where(shares.index == "os", 0.2, 0.15)).all()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
