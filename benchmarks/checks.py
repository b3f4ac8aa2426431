"""How often the checks of tables flag sound people, and how often they catch failed segmentations.

    python -m benchmarks.checks

The faults are synthetic, and are planted in the public cohorts of ../shared/data.
"""

import warnings

import numpy as np
import pandas as pd

from benchmarks.cohorts import SHARED_DATA
from graysift import check_measures, find_patterns, rank_regions

THICKNESS = r"^[lr]h_(?!Mean).*_thickness$"
SUBCORTICAL = r"^(Left|Right)-"
SPOILT = 10
PEOPLE = 200
DRAWS = 20


def fcon1000(shared_data=SHARED_DATA):
    table = pd.read_csv(shared_data / "fcon1000" / "fcon1000.csv", index_col="sub_id")
    return table.copy()  # in one block, which pandas edits faster


def aomic(shared_data=SHARED_DATA):
    paths = sorted((shared_data / "aomic_freesurfer").glob("data-*.tsv"))
    table = pd.concat([pd.read_csv(path, sep="\t", index_col=0) for path in paths], axis=1)
    return table.loc[:, ~table.columns.duplicated()]


def _scale(rows, pattern, rng, factor, noise=0.0):
    columns = rows.filter(regex=pattern).columns
    rows[columns] *= factor * rng.lognormal(0, noise, (len(rows), len(columns)))


def _moved_in_the_scanner(rows, rng):
    _scale(rows, THICKNESS, rng, 0.9, 0.06)
    _scale(rows, "Holes|avg_en", rng, 4)


def _lobe_cut_off(rows, rng):
    _scale(rows, r"^[lr]h_.*(temp|Parahip|collat).*_thickness$", rng, 0.65, 0.15)


def _labels_lost(rows, rng):
    _scale(rows, r"^lh_.*(Pole_temporal|Parahip|Plan_polar)", rng, 0)
    _scale(rows, r"^lh_G_temporal_(inf|middle)", rng, 0.6)


def _columns_slipped(rows, rng):
    columns = rows.filter(regex=THICKNESS).columns
    rows[columns] = np.roll(rows[columns], 1, axis=1)


# Each edits some rows of fcon1000 in place. Only motion touches the count of holes.
FAULTS = {
    "every region halved": lambda r, rng: _scale(r, f"{THICKNESS}|{SUBCORTICAL}", rng, 0.5),
    "cortex 20% thin": lambda r, rng: _scale(r, THICKNESS, rng, 0.8, 0.05),
    "dura taken for cortex": lambda r, rng: _scale(r, THICKNESS, rng, 1.15, 0.08),
    "one hemisphere 25% thin": lambda r, rng: _scale(r, r"^lh_.*_thickness$", rng, 0.75, 0.08),
    "temporal lobes cut off": _lobe_cut_off,
    "motion": _moved_in_the_scanner,
    "labels scattered": lambda r, rng: _scale(r, THICKNESS, rng, 1, 0.2),
    "labels lost": _labels_lost,
    "subcortex misregistered": lambda r, rng: _scale(r, SUBCORTICAL, rng, 0.7, 0.3),
    "columns slipped": _columns_slipped,
}


def true_subset(rows, rng):
    """Four regions of the medial temporal lobe, each 35% smaller."""
    _scale(rows, "-Hippocampus|Parahip", rng, 0.65)


def spoil(table, people, fault, rng):
    rows = table.loc[people].copy()
    fault(rows, rng)
    return pd.concat([table.drop(index=people), rows]).loc[table.index]


def findings(table, groups, permutations=199):
    """The regions and the patterns, as a study with `icv.method: none` and sites gives them."""
    review = check_measures(table, sites=table["site"])
    values = table.filter(regex=f"{THICKNESS}|{SUBCORTICAL}").replace(0, np.nan)
    comparison = {
        "reference": "a",
        "directions": {"b": "both"},
        "covariates": table[["age", "sex"]],
        "blocks": table["site"],
        "flagged": review["status"] == "flagged",
        "permutations": permutations,
    }
    ranking = rank_regions(values, groups, methods="mixture", **comparison)
    return ranking.regions, find_patterns(values, groups, **comparison)


def _not_ok(table, icv, sites):
    review = check_measures(table, table["eTIV"] if icv else None, table["site"] if sites else None)
    return review["status"] != "ok"


def _outcome(results):
    return (results["p_fwer"] <= 0.05).any(), results["finding"].any()


def main():
    warnings.simplefilter("ignore", UserWarning)
    table = fcon1000()
    for name, cohort, icv, sites in (
        ("fcon1000, within sites", table, False, True),
        ("fcon1000, within sites, with eTIV", table, True, True),
        ("AOMIC-PIOP2", aomic(), False, False),
        ("AOMIC-PIOP2, with eTIV", aomic(), True, False),
    ):
        odd = _not_ok(cohort, icv, sites)
        print(f"{name}: {odd.sum()} of {len(odd)} flagged or failed ({odd.mean():.1%})")
    print(f"Of {DRAWS}: rows flagged; significant and findings, of regions and then patterns")
    rng = np.random.default_rng(3)
    planted = {"nothing": lambda rows, rng: None, **FAULTS, "a true subset": true_subset}
    for name, fault in planted.items():
        counts = np.zeros(5, int)
        for _ in range(DRAWS):
            study = table.sample(PEOPLE, random_state=rng)
            groups = pd.Series(np.resize(["a", "b"], PEOPLE), study.index)
            people = study.index[groups == "b"][:SPOILT]
            study = spoil(study, people, fault, rng)
            regions, found = findings(study, groups)
            caught = _not_ok(study, False, True)[people].sum()
            counts += caught, *_outcome(regions), *_outcome(found.patterns)
        print(f"{name}: {counts[0] / (DRAWS * SPOILT):.0%}; {counts[1:]}", flush=True)


if __name__ == "__main__":
    main()
