"""How often healthy people whom the reference model has not seen lie beyond ±2.58: it should be 1%.

    python -m benchmarks.reference [--splits 20] [--seed 2027] [--peer PYTHON]

With `--peer`, a Python that has pcntoolkit 1.3 fits its warped BLR to the first few splits.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import fcon1000
from benchmarks.timing import SHARED_DATA, cpu_seconds
from graysift.outliers.reference.model import fit_reference

FITTED = 343
PEER_REGIONS = 68
PEER_SPLITS = 5
VENTRICLES = "Ventricle$|Inf-Lat-Vent|^WM-hypo"


def split(cohort, size, rng):
    """True for the `size` people to fit, drawn evenly across the sites."""
    order = np.lexsort((rng.random(len(cohort.site)), pd.factorize(cohort.site)[0]))
    chosen = order[((np.arange(size) + rng.random()) * len(order) / size).astype(int)]
    return np.isin(np.arange(len(order)), chosen)


def deviations(cohort, fitted, judged):
    tables = cohort.values, cohort.covariates, cohort.site
    norms = fit_reference(*(table[fitted] for table in tables), as_given=True)
    return norms.deviations(*(table[judged] for table in tables))


def tails(z):
    """Percentages of the cells that have a deviation."""
    z = np.ravel(z)
    z = z[~np.isnan(z)]
    beyond = {"beyond 2.58": abs(z) > 2.58, "below": z < -2.58, "above": z > 2.58}
    beyond |= {"beyond 1.96": abs(z) > 1.96, "beyond 3.29": abs(z) > 3.29}
    return pd.Series({name: 100 * cells.mean() for name, cells in beyond.items()})


def calibration(cohort, size, splits, seed, own=False):
    """Splits × `tails`, of the held-out people or else of the model's `own`."""
    rng = np.random.default_rng(seed)
    masks = [split(cohort, size, rng) for _ in range(splits)]
    return pd.DataFrame([tails(deviations(cohort, each, each == own)) for each in masks])


def new_sites(cohort):
    """Each site, judged by a model of all the others."""
    at_sites = (cohort.site == site for site in cohort.site.unique())
    return pd.DataFrame([tails(deviations(cohort, ~here, here)) for here in at_sites])


def peer(python, cohort, fitted):
    """PCNtoolkit's CPU seconds, without its imports, and its deviations of the held-out people."""
    people = cohort.covariates.assign(site=cohort.site, fitted=fitted)
    script = Path(__file__).parent / "peers" / "pcntoolkit_blr.py"
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "people.csv", Path(folder) / "z.csv"
        people.join(cohort.values).to_csv(source, index=False)
        printed = subprocess.check_output(
            [python, "-I", script, source, target], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
        return float(printed.split()[-1]), pd.read_csv(target)


def against_peer(python, cohort, splits, seed):
    """Both models on the same splits and regions. PCNtoolkit needs each site among the fitted."""
    rng, rows = np.random.default_rng(seed), {}
    people = cohort.site.map(cohort.site.value_counts()) >= 10
    regions = np.linspace(0, cohort.values.shape[1] - 1, PEER_REGIONS).astype(int)
    cohort = cohort._replace(values=cohort.values.iloc[:, regions])
    cohort = type(cohort)(*(table[people] for table in cohort))
    for number in range(splits):
        fitted = split(cohort, FITTED, rng)
        ours = cpu_seconds(partial(deviations, cohort, fitted, ~fitted), repeats=3)
        for name, (seconds, z) in {"graysift": ours, "peer": peer(python, cohort, fitted)}.items():
            rows[name, number] = {**tails(z), "CPU seconds": seconds}
    return pd.DataFrame(rows).T.sort_index()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--peer", help="a Python that has pcntoolkit 1.3")
    parser.add_argument("--peer-splits", type=int, default=PEER_SPLITS)
    options = parser.parse_args()
    cohort, size = fcon1000(), (options.splits, options.seed)
    table = pd.read_csv(SHARED_DATA / "fcon1000" / "fcon1000.csv", index_col="sub_id")
    skewed = cohort._replace(values=table.filter(regex=VENTRICLES).drop(columns="5th-Ventricle"))
    gaps = np.random.default_rng(options.seed).random(cohort.values.shape) < 0.1
    cases = {
        **{f"{n} fitted": calibration(cohort, n, *size) for n in (FITTED, 100, 30)},
        "the fitted themselves": calibration(cohort, FITTED, *size, own=True),
        "a tenth of cells missing": calibration(
            cohort._replace(values=cohort.values.mask(gaps)), FITTED, *size
        ),
        "ventricles and lesions": calibration(skewed, FITTED, *size),
        "a new site": new_sites(cohort),
    }
    summary = pd.DataFrame({name: found.mean() for name, found in cases.items()}).T
    summary["SD of the first"] = [found["beyond 2.58"].std() for found in cases.values()]
    print(summary.round(2).to_string())
    if options.peer:
        both = against_peer(options.peer, cohort, options.peer_splits, options.seed)
        print(
            both.round(3).to_string(), both.groupby(level=0).mean().round(3).to_string(), sep="\n"
        )


if __name__ == "__main__":
    main()
