"""The demo study as a careful user would script it: nibabel, flexmix, NumPy and matplotlib.

`python -m benchmarks.peers.workflow STUDY_FOLDER OUTPUT_FOLDER`. It makes no scan checks, and
computes neither the mixture statistic nor family-wise p-values.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import flexmix, fresh_boxplot, masker
from benchmarks.peers import numpy_statistics as statistics

COMPARISONS = {
    "high_vs_low": ("low", {"high": 1}),
    "three_groups": ("middle", {"high": 1, "low": -1}),
}


def outliers(by_group, signs):
    """Who each rule picks in one region. The first group is the reference."""
    found = {}
    for group, sign in signs.items():
        x, y = sign * next(iter(by_group.values())), sign * by_group[group]
        xs, ys = np.sort(x)[None], np.sort(y)[None]
        sums, scale = (
            ys[:, ::-1].cumsum(axis=1),
            statistics.mad(*map(statistics.deviations, (xs, ys))),
        )
        mean, sd = statistics.top_sum_moments(len(y))
        most = (((sums[0] - np.arange(1, len(y) + 1) * np.median(x)) / scale - mean) / sd).argmax()
        found["ORT", group] = y > statistics.fence(xs)
        found["MOST", group] = y >= ys[0, -most - 1]
        found["LSOSS", group] = y >= ys[0, -statistics.best_split(sums, ys.mean(axis=1))[0]]
        if len(signs) == 1:
            found["COPA", group] = y >= np.quantile(y, 0.9)
            found["OS", group] = y > statistics.fence(np.sort(np.r_[x, y])[None])
    return found


def main(study, output):
    people = pd.read_csv(study / "participants.tsv", sep="\t", index_col=0).query(
        "scanned == 'yes'"
    )
    volumes = masker.volumes(study / f"mri/mwp1{person}.nii.gz" for person in people.index)
    values = volumes.set_axis(people.index).div(people["tiv"], axis=0)
    output.mkdir()
    values.to_csv(output / "normalised.tsv", sep="\t")

    visits = pd.read_csv(study / "visits.tsv", sep="\t")[["participant_id", "years", "memory"]]
    visits.dropna().to_csv(output / "visits.csv", index=False)
    _, assignments = flexmix.fit(output / "visits.csv", groups=3, degree=2, starts=20)
    groups = assignments.set_index("participant_id")["group"].map(
        {1: "low", 2: "middle", 3: "high"}
    )
    groups.to_csv(output / "groups.tsv", sep="\t")

    for name, (reference, signs) in COMPARISONS.items():
        names = [reference, *signs]
        codes = pd.Index(names).get_indexer(groups[values.index])
        taking_part, codes = values[codes >= 0], codes[codes >= 0]
        found = statistics.permutation_p(
            taking_part.to_numpy(), codes, [*signs.values()], 10_000, 0
        )
        p = pd.DataFrame(found, index=values.columns)
        p.to_csv(output / f"{name}.tsv", sep="\t")
        for region, column in taking_part.items():
            by_group = {group: column[codes == code].to_numpy() for code, group in enumerate(names)}
            path, result = output / f"{name}.{region}.png", f"p = {p.loc[region].iloc[0]:.2g}"
            fresh_boxplot.draw(path, region, result, by_group, outliers(by_group, signs))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
