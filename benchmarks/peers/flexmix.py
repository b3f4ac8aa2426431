"""Trajectory groups from R's flexmix (Debian's `r-cran-flexmix`), at its default tolerance."""

import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd


def fit(visits_csv, groups, degree, starts):
    """The log-likelihood, and a table of participant_id (text) and group.

    The file's columns are the person, the time and one or more scores. Groups are numbered
    from 1, in the order of their people's mean of the first score.
    """
    return timed_fit(visits_csv, groups, degree, starts)[1:]


def timed_fit(visits_csv, groups, degree, starts):
    """The CPU seconds of the fit, without R's start-up or reading; then what `fit` returns."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "assignments.csv"
        arguments = [Path(__file__).with_suffix(".R"), visits_csv, groups, degree, starts, output]
        printed = subprocess.run(
            ["Rscript", *map(str, arguments)],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout
        assignments = pd.read_csv(output, dtype={"participant_id": str})
    log_likelihood, seconds = map(float, printed.split())
    return seconds, log_likelihood, assignments
