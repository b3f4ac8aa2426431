"""Studies with a known truth, made of real people, for the benchmark of `find_patterns`."""

import re
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.aomic import SUBCORTICAL
from benchmarks.cohorts import COHORTS, SHARED_DATA, fcon1000

DEEP_GRAY = rf"^(Left|Right)-({SUBCORTICAL}|VentralDC)$"


class Study(NamedTuple):
    """`arguments` serve `find_patterns` and `rank_regions`. The truth is a list, by pattern."""

    arguments: dict
    people: list
    regions: list


@cache
def residuals(cohort):
    return COHORTS[cohort]().residuals()


@cache
def whole_fcon1000():
    """The cohort, and its 18 deep gray volumes over ICV."""
    table = pd.read_csv(SHARED_DATA / "fcon1000" / "fcon1000.csv", index_col="sub_id")
    return fcon1000(), table.filter(regex=DEEP_GRAY).div(table["eTIV"], axis=0)


@cache
def deep_gray(cohort):
    if cohort != "fcon1000":
        return residuals(cohort).filter(regex=DEEP_GRAY)
    people, volumes = whole_fcon1000()
    return people._replace(values=volumes).residuals()


def _study(values, sizes, people=(), regions=(), direction="down", **more):
    names = ["control", "case", "other"][: len(sizes)]
    groups = pd.Series(np.repeat(names, sizes), values.index)
    directions = dict.fromkeys(names[1:], direction)
    arguments = {"values": values, "groups": groups, "reference": "control"}
    return Study(arguments | {"directions": directions} | more, list(people), list(regions))


def _pairs(columns, rng):
    """All regions, left and right side by side, the pairs in a random order."""
    names = [re.sub("^(lh_|rh_|Left-|Right-)", "", name) for name in columns]
    pair, pairs = pd.factorize(np.array(names))
    return np.lexsort((rng.random(len(pair)), rng.permutation(len(pairs))[pair]))


def planted(m, k, shift, cohort, rng, *, table=residuals, sizes=(103, 103), patterns=1, **how):
    """Lower k cases in m regions by shift × U(0.6, 1.4) a person × U(0.7, 1.3) a region.

    With `paired=False` the regions are any. With `apart=True` patterns may share people by chance.
    """
    values = table(cohort).sample(sum(sizes), random_state=rng)
    cells, columns = values.to_numpy(copy=True), values.columns
    regions = _pairs(columns, rng) if how.pop("paired", True) else rng.permutation(len(columns))
    cases, apart = sizes[0] + rng.permutation(sum(sizes[1:])), how.pop("apart", False)
    truth = []
    for number in range(patterns):
        who = rng.permutation(cases)[:k] if apart else cases[number * k :][:k]
        where = regions[number * m :][:m]
        amounts = np.outer(rng.uniform(0.6, 1.4, len(who)), rng.uniform(0.7, 1.3, len(where)))
        cells[np.ix_(who, where)] -= shift * amounts
        truth.append((values.index[who], columns[where]))
    values = how.pop("then", lambda values, rng: values)(
        pd.DataFrame(cells, values.index, columns), rng
    )
    return _study(values, sizes, *zip(*truth, strict=True), **how)


def with_gaps(values, rng):
    return values.mask(rng.random(values.shape) < 0.05)


def with_second_atlas(values, rng):
    """Add a coarser atlas, each of whose regions covers two of the first, with a little error."""
    coarse = (values.iloc[:, 0::2] + values.iloc[:, 1::2].to_numpy()).add_prefix("coarse ")
    return values.join(coarse + rng.normal(0, 0.15, coarse.shape))


@cache
def _young_and_old(table, ages):
    """Both, less the mean of their site's people of 18 to 30, at sites that have 7 of those."""
    cohort, volumes = whole_fcon1000()
    values = {"thickness": cohort.values, "deep gray": volumes}[table]
    young = cohort.age.between(18, 30)
    at_site = values[young].groupby(cohort.site)
    values = (values - at_site.mean()[at_site.size() >= 7].reindex(cohort.site).to_numpy()).dropna()
    return values[young[values.index]], values[cohort.age[values.index].between(*ages)]


def old_among_young(table, k, ages, cohort, rng):
    young, old = _young_and_old(table, ages)
    hidden = old.sample(k, random_state=rng)
    values = pd.concat([young.sample(206 - k, random_state=rng), hidden])
    return _study(values, (103, 103), [hidden.index])


def null_by_age(cohort, rng):
    """The cases are older, by about 0.8 SD. Values are raw, and age and sex are covariates."""
    people = whole_fcon1000()[0]
    older, younger = people.age[people.age > 30], people.age[people.age <= 30]
    age = pd.concat([each.sample(103, random_state=rng) for each in (older, younger)])
    order = ((age - age.mean()) / age.std() + rng.logistic(size=206)).sort_values().index
    return _study(people.values.loc[order], (103, 103), covariates=people.covariates)


def null_by_site(cohort, rng):
    """From a fifth to four fifths of a site's people are cases. Values are raw."""
    people = whole_fcon1000()[0]
    site = people.site.sample(206, random_state=rng)
    share = pd.Series(rng.uniform(0.2, 0.8, site.nunique()), site.unique())
    is_case = pd.Series(rng.random(206) < share[site].to_numpy(), site.index).sort_values()
    sizes = ((~is_case).sum(), is_case.sum())
    return _study(people.values.loc[is_case.index], sizes, blocks=people.site)


BOTH, FCON = tuple(COHORTS), ("fcon1000",)

# Each is (how to draw a study, the cohorts to draw it from).
FOCAL = {
    f"{k} people by {shift} SD in {m}": (partial(planted, m, k, shift), BOTH)
    for m, k, shift in [(1, 15, 2), (2, 15, 2), (6, 15, 1.5), (6, 8, 2.5), (12, 15, 1.2)]
}
TUNED_ON = {
    "everyone by 0.3 SD in 6": (partial(planted, 6, 103, 0.3), BOTH),
    "everyone by 0.45 SD in 1": (partial(planted, 1, 103, 0.45), BOTH),
    "15 people by 1.2 SD in 40": (partial(planted, 40, 15, 1.2), BOTH),
    "other 15 by 2 SD in each of 6": (partial(planted, 1, 15, 2, patterns=6, apart=True), BOTH),
    "deep gray: 20 by 1.5 SD in 6": (partial(planted, 6, 20, 1.5, table=deep_gray), BOTH),
    "10 old among young": (partial(old_among_young, "thickness", 10, (50, 90)), FCON),
    "deep gray: 20 old among young": (partial(old_among_young, "deep gray", 20, (50, 90)), FCON),
}
HELD_BACK = {
    "everyone by 0.25 SD in all": (partial(planted, 148, 103, 0.25), BOTH),
    "everyone by 0.25 SD in 40": (partial(planted, 40, 103, 0.25), BOTH),
    "half by 0.8 SD in 4": (partial(planted, 4, 52, 0.8), BOTH),
    "8 people by 2 SD in 40": (partial(planted, 40, 8, 2), BOTH),
    "6 people by 4 SD in 1": (partial(planted, 1, 6, 4), BOTH),
    "12 by 2 SD in 5 unpaired": (partial(planted, 5, 12, 2, paired=False), BOTH),
    "other 8 by 2 SD in each of 20": (partial(planted, 1, 8, 2, patterns=20, apart=True), BOTH),
    "deep gray: 15 by 2 SD in 1": (partial(planted, 1, 15, 2, table=deep_gray), BOTH),
    "deep gray: everyone by 0.3 SD": (partial(planted, 18, 103, 0.3, table=deep_gray), BOTH),
    "20 + 20: 8 by 2.5 SD in 6": (partial(planted, 6, 8, 2.5, sizes=(20, 20)), BOTH),
    "160 + 40: 8 by 1.5 SD in 6": (partial(planted, 6, 8, 1.5, sizes=(160, 40)), BOTH),
    "3 groups: 20 by 1.5 SD in 6": (partial(planted, 6, 20, 1.5, sizes=(70, 70, 70)), BOTH),
    "both: 15 by 1.5 SD in 6": (partial(planted, 6, 15, 1.5, direction="both"), BOTH),
    "5% missing: 15 by 1.5 SD in 6": (partial(planted, 6, 15, 1.5, then=with_gaps), BOTH),
    "two atlases: 15 by 1.5 SD in 6": (partial(planted, 6, 15, 1.5, then=with_second_atlas), BOTH),
    "25 aged 40-55 among young": (partial(old_among_young, "thickness", 25, (40, 55)), FCON),
    "deep gray: 12 over 60 among young": (
        partial(old_among_young, "deep gray", 12, (60, 90)),
        FCON,
    ),
}
NULL = {
    "plain": (partial(planted, 0, 0, 0), BOTH),
    "40 people": (partial(planted, 0, 0, 0, sizes=(20, 20)), BOTH),
    "groups differ in age": (null_by_age, FCON),
    "real sites": (null_by_site, FCON),
}
WRONG_WAY = {
    "15 people 2.5 SD higher in 2": (partial(planted, 2, 15, -2.5), BOTH),
    "everyone 0.8 SD higher in 6": (partial(planted, 6, 103, -0.8), BOTH),
}
TWO_PATTERNS = {
    "two, each 15 by 1.5 SD in 6": (partial(planted, 6, 15, 1.5, patterns=2), BOTH),
    "two, each 12 by 2 SD in 6": (partial(planted, 6, 12, 2, patterns=2), BOTH),
}


def at_sites(where, cohort, rng):
    """Four sites of 52. Some cases at the first `where` of them are 2 SD low in 6 regions."""
    study = planted(0, 0, 0, cohort, rng, sizes=(104, 104))
    values, site = study.arguments["values"], np.arange(208) % 4
    who = values.index[104:][(site[104:] < where) & (np.arange(104) < (64 if where == 1 else 20))]
    regions = values.columns[_pairs(values.columns, rng)[:6]]
    values.loc[who, regions] -= 2
    return _study(values, (104, 104), [who], [regions], blocks=pd.Series(site, values.index))


SITES = {
    "20 people at four sites": (partial(at_sites, 4), BOTH),
    "16 people at one of four": (partial(at_sites, 1), BOTH),
}
