"""False positives of every method when there is no true difference. Takes about 20 minutes.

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
from graysift.outliers.comparison import prepare
from graysift.outliers.methods import valid_methods
from graysift.outliers.ranking import weigh_evidence
from graysift.outliers.settings import RankSettings

ALPHA = 0.05
MOST_REJECTED = 0.065
STUDIES = 1000
"""For every cell. A family-wise rate of 8% then lies more than four standard errors above 5%."""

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
    ways: tuple[str, ...] = ("down", "up")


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


def with_a_needless_covariate(rng, people, regions):
    study = sites(rng, people, regions, groups=3, covariates=True)
    return study._replace(covariates=study.covariates.assign(noise=rng.normal(size=people)))


def either_way(scenario, *size):
    return scenario(*size)._replace(ways=("both", "both"))


def random_split(rng, people, regions, volumes, covariates=None):
    chosen = rng.permutation(len(volumes))[:people]
    if covariates is not None:
        covariates = covariates.reindex(volumes.index).iloc[chosen].reset_index(drop=True)
    return Study(volumes.to_numpy()[chosen, :regions], np.arange(people) * 2 // people, covariates)


def evidence(study, permutations, seed):
    """The tests of `rank_regions`, without its tables."""
    compared = int(study.codes.max())
    settings = RankSettings.checked(
        reference=0,
        directions=dict(zip(range(1, compared + 1), study.ways, strict=False)),
        methods=valid_methods(compared),
        permutations=permutations,
        seed=seed,
    )
    tables = pd.DataFrame(study.values), pd.Series(study.codes)
    comparison = prepare(*tables, settings, study.covariates, study.blocks, as_given=True)
    return weigh_evidence(comparison, settings, threads=1)


def error_rates(scenario, people, regions, studies, permutations, seed=0):
    """Per method: the share of tested regions with p ≤ α, and of studies with any p_fwer ≤ α.

    A study that is refused as untestable gives no result. It is replaced, and counted in `refused`.
    """
    rng, p, p_fwer, refused = np.random.default_rng(seed), [], [], 0
    while len(p) < studies:
        try:
            found = evidence(scenario(rng, people, regions), permutations, len(p))
        except InputError as error:
            refused += 1
            if "cannot be tested" not in str(error) or refused > studies:
                raise
            continue
        p.append(found.p)
        p_fwer.append(found.p_fwer)
    rates = {
        "rejected": (np.array(p) <= ALPHA).sum(axis=(0, 2)) / np.isfinite(p).sum(axis=(0, 2)),
        "family_wise": (np.array(p_fwer) <= ALPHA).any(axis=2).mean(axis=0),
        "refused": refused,
    }
    return pd.DataFrame(rates, index=list(found.settings.methods))


def most_family_wise(studies):
    """α and three standard errors, since each figure is the worst of up to ten methods."""
    return ALPHA + 3 * np.sqrt(ALPHA * (1 - ALPHA) / studies)


def skewed_share_of_top(studies, permutations=1999, seed=0):
    """Per method: the share of the top 15 that 20 skewed null regions of 200 take, by each rank."""
    rng, tops = np.random.default_rng(seed), []
    for study in range(studies):
        null = plain(rng, 206, 200)
        null.values[:, ::10] = -NOISE["skewed"](rng, (206, 20))
        found = evidence(null, permutations, study)
        tops.append([(ranks[:, ::10] <= 15).sum(axis=1) for ranks in (found.rank, found.rank_raw)])
    return pd.DataFrame(np.mean(tops, axis=0).T / 15, found.settings.methods, ["rank", "rank_raw"])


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
    "three groups, sites, age, sex and noise": with_a_needless_covariate,
}


def cells():
    """Name, scenario, people, regions, permutations. Under 20 a region is a wide table."""
    for name, scenario in SCENARIOS.items():
        for people in (40, 206):
            yield name, scenario, people, 20, 399
    if SHARED_DATA.is_dir():
        real = partial(random_split, volumes=aomic.volumes(SHARED_DATA))
        covariates = aomic.participants(SHARED_DATA)[["age", "sex"]]
        for people in (40, 206):
            yield "AOMIC", real, people, 84, 99
            yield "AOMIC, age and sex", partial(real, covariates=covariates), people, 84, 99
    for name in ("skewed", "sites, age and sex"):
        yield f"wide: {name}", SCENARIOS[name], 40, 200, 99
    for name in ("skewed", "sites, age and sex", "three groups, skewed"):
        yield f"both ways: {name}", partial(either_way, SCENARIOS[name]), 40, 10, 199
    for name in ("older cases, seven covariates", "three groups, sites, age and sex"):
        yield name, SCENARIOS[name], 4000, 20, 59


def report(name, scenario, people, regions, permutations):
    """Print a row, and return whether it meets the targets."""
    rates = error_rates(scenario, people, regions, STUDIES, permutations)
    figures = [
        f"{rate['mixture']:.1%} | {rate.max():.1%} ({rate.idxmax()})"
        for rate in (rates.rejected, rates.family_wise)
    ]
    ok = rates.rejected.max() <= MOST_REJECTED
    ok &= rates.family_wise.max() <= most_family_wise(STUDIES)
    row = name, f"{people:,}", *figures, rates.refused.max()
    print(*row, *[] if ok else ["MISSED"], sep=" | ", flush=True)
    return ok


def main(words):
    def wanted(name):
        return not words or any(word in name for word in words)

    print(f"Targets: {MOST_REJECTED:.1%} rejected, {most_family_wise(STUDIES):.1%} family-wise.")
    print("scenario | people | mixture | worst | family-wise: mixture | worst | refused")
    met = True
    for name, scenario, people, *sizes in cells():
        if wanted(f"{name} {people}"):
            met &= report(name, scenario, people, *sizes)
    if wanted("top 15"):
        shares = skewed_share_of_top(studies=100)
        print("\nSkewed null regions in the top 15; target by rank: 15% (os: 20%)")
        print(shares.round(3))
        met &= (shares["rank"] <= np.where(shares.index == "os", 0.2, 0.15)).all()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
