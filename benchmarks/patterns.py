"""`find_patterns` on real people with planted effects: power, false findings and two patterns.

    python -m benchmarks.patterns [focal] [others] [deep] [null] [two] [sites]

Each part takes a few minutes on one core. The method was tuned on seed 1, and only on the
scenarios of `FOCAL`, `TUNED_ON` and `TWO_PATTERNS`; but the weight of single regions in a narrow
table was set on other draws of the deep gray scenarios.
"""

import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import LedoitWolf

from benchmarks import pattern_studies as scenarios
from graysift import find_patterns, rank_regions
from graysift.outliers.comparison import prepare
from graysift.outliers.patterns.search import Search
from graysift.outliers.settings import Contrast

SEED = 2028
STUDIES = 100
PERMUTATIONS = 999


def studies(name, draw, cohorts, count, seed=SEED):
    """`count` studies, from each of the cohorts in turn."""
    for number in range(count):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), number])
        study = draw(cohorts[number % len(cohorts)], rng)
        study.arguments.update(permutations=PERMUTATIONS, seed=number, as_given=True, threads=1)
        yield study


def auc(scores, study):
    """Of who is affected, among the cases."""
    scores = scores[study.arguments["groups"].reindex(scores.index) != "control"]
    affected = scores.index.isin(study.people[0])
    pairs = affected.sum() * (~affected).sum()
    return stats.mannwhitneyu(scores[affected], scores[~affected]).statistic / pairs


def in_top(regions, study):
    return regions.head(len(study.regions[0])).isin(study.regions[0]).mean()


def power(study):
    found = find_patterns(**study.arguments)
    ranking = rank_regions(**study.arguments, methods=["mixture"])
    return {"patterns": found.p <= 0.05, "region-wise": ranking.regions["finding"].any()}


def focal(study):
    """Power, the people's AUC and the regions found, beside three usual practices."""
    found = find_patterns(**study.arguments)
    ranking = rank_regions(**study.arguments, methods=["mixture"])
    values, is_case = study.arguments["values"], study.arguments["groups"] != "control"
    people = found.people.query("pattern == 1").set_index("participant_id")
    row = {
        "patterns": found.p <= 0.05,
        "AUC": auc(people["probability"], study),
        "AUC of score": auc(people["score"], study),
        "top m": in_top(found.regions["region"], study),
        "region-wise": ranking.regions["finding"].any(),
        "its AUC": auc(-values[ranking.regions["region"].iloc[0]], study),
        "its top m": in_top(ranking.regions["region"], study),
    }
    z = (values - values[~is_case].mean()) / values[~is_case].std()
    # Fitted to everyone: fitted to the controls, it would make every case look distant.
    distance = pd.Series(LedoitWolf().fit(values).mahalanobis(values), values.index)
    extreme = ((values - values.mean()) / values.std() < -1.96).sum(axis=1)
    for name, tested, ranked in (
        ("count", extreme, (z < -1.96).sum(axis=1)),
        ("Mahalanobis", distance, distance),
    ):
        p = stats.ttest_ind(tested[is_case], tested[~is_case], alternative="greater").pvalue
        row |= {name: p <= 0.05, f"{name} AUC": auc(ranked, study)}
    return row | (_described(found, people, study) if row["patterns"] else {})


def _described(found, people, study):
    named = people.index[people["probability"] > 0.5]
    sure = people.index[people["probability"] > 0.9]
    regions = found.regions.query("pattern == 1 and chance > 0.5")["region"]
    return {
        "as two": len(found.patterns) > 1,
        "subset": found.patterns["verdict"].iloc[0] == "subset",
        "whole": found.patterns["verdict"].iloc[0] == "whole group",
        "named right": pd.Series(named.isin(study.people[0])).mean(),
        "sure right": pd.Series(sure.isin(study.people[0])).mean(),
        "people found": study.people[0].isin(named).mean(),
        "regions right": regions.isin(study.regions[0]).mean(),
    }


def any_finding(study):
    return {"finding": find_patterns(**study.arguments | {"permutations": 199}).p <= 0.05}


def significant(study):
    """The first test alone, which is quicker. There is no finding without it."""
    given = study.arguments
    contrast = Contrast.checked(reference="control", directions=given["directions"])
    tables = given.get("covariates"), given.get("blocks")
    people = prepare(given["values"], given["groups"], contrast, *tables, as_given=True)
    search = Search(people.values.to_numpy(), people.codes, people.strata, ["down"], given["seed"])
    with ThreadPoolExecutor(1) as pool:
        return {"significant": search.test(199, pool)[1] <= 0.05}


def two(study):
    """`both` needs two patterns that each name most of another planted set of people."""
    found = find_patterns(**study.arguments)
    count = found.patterns["finding"].sum()
    named = found.people.query("probability > 0.5").groupby("pattern")["participant_id"]
    hits = [[planted.isin(people).mean() > 0.5 for planted in study.people] for _, people in named]
    both = count == 2 and sorted(hits) == [[False, True], [True, False]]
    return {"exactly two": count == 2, "and both right": both, "more": count > 2}


def sites(study):
    best = find_patterns(**study.arguments).patterns.iloc[0]
    return {"finding": best.finding} | (
        {"holds": best.holds, "follows site": best.follows_site} if best.finding else {}
    )


def table(chosen, measure, count=STUDIES, seed=SEED):
    """The mean of each measure in each scenario, printed as it comes."""
    rows = {}
    for name, (draw, cohorts) in chosen.items():
        measured = pd.DataFrame(map(measure, studies(name, draw, cohorts, count, seed)))
        rows[name] = measured.astype(float).mean()
        print(name, rows[name].round(3).to_dict(), flush=True)
    return pd.DataFrame(rows).T


def on_each_cohort(chosen):
    return {
        f"{name}, {cohort}": (draw, [cohort])
        for name, (draw, cohorts) in chosen.items()
        for cohort in cohorts
    }


OTHERS = scenarios.HELD_BACK | scenarios.TUNED_ON
DEEP = {name: scenario for name, scenario in OTHERS.items() if name.startswith("deep gray")}
PARTS = {
    "focal": lambda: print(table(on_each_cohort(scenarios.FOCAL), focal).mean().round(3)),
    "others": lambda: table({name: OTHERS[name] for name in OTHERS if name not in DEEP}, power),
    "deep": lambda: table(DEEP, power, 300),
    "null": lambda: table(scenarios.NULL, significant, 1000),
    "two": lambda: table(scenarios.TWO_PATTERNS, two),
    "sites": lambda: (table(scenarios.SITES, sites), table(scenarios.WRONG_WAY, any_finding)),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
