"""Synthetic cohorts of 4,000 and 40,000 people, through Snakemake from start to report.

`python -m benchmarks.scale maps` links everyone to one of the demo's 372 maps.
`python -m benchmarks.scale table` has 1,000 regions, covariates and sites.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.commands import job_seconds, report_idle_rerun, snakemake
from graysift.simulation.demo import make_cohort
from graysift.stages.demo import write_demo
from graysift.stages.tsv import Matrix, read_tsv, write_tsv
from tests.studies import write_config


def maps_study(folder, people, demo):
    scanned = read_tsv(demo / "participants.tsv").query("scanned == 'yes'")
    sources = scanned.iloc[np.arange(people) % len(scanned)]
    ids = [f"sub-{number:05d}" for number in range(people)]
    (folder / "mri").mkdir(parents=True)
    for person, source in zip(ids, sources["participant_id"], strict=True):
        (folder / f"mri/mwp1{person}.nii.gz").symlink_to(demo / f"mri/mwp1{source}.nii.gz")
    write_tsv(folder / "participants.tsv", sources.assign(participant_id=ids))
    images = {"gm": "mri/mwp1{subject}.nii.gz", "kind": "modulated", "check_duplicates": False}
    return write_config(
        folder, participants="participants.tsv", images=images, icv={"column": "tiv"}
    )


def table_study(folder, people, permutations):
    cohort = make_cohort(people, scanned=people, seed=0)
    rng = np.random.default_rng(0)
    values = rng.normal(5, 0.4, (people, 1000)) * cohort.participants[["tiv"]].to_numpy() / 1400
    affected = (cohort.true_groups["group"] == "low").to_numpy() & (rng.random(people) < 0.05)
    values[affected, :5] -= 1
    folder.mkdir()
    write_tsv(folder / "participants.tsv", cohort.participants)
    write_tsv(folder / "visits.tsv", cohort.visits)
    ids, regions = list(cohort.participants["participant_id"]), [f"r{n}" for n in range(1000)]
    Matrix(ids, regions, values.round(5)).write(folder / "measures.tsv")
    comparison = {
        "grouping": "memory",
        "reference": "middle",
        "directions": {"high": "up", "low": "down"},
        "covariates": ["age", "sex"],
        "blocks": "site",
        "permutations": permutations,
    }
    model = {"table": "visits.tsv", "time": "years", "score": "memory"}
    return write_config(
        folder,
        participants="participants.tsv",
        measures={"tables": ["measures.tsv"], "unit": "mL"},
        icv={"column": "tiv", "method": "ratio"},
        groupings={"memory": {"trajectory": model}},
        comparisons={"three_groups": comparison},
    )


def by_stage(config):
    seconds = Counter()
    for job, taken in job_seconds(config).items():
        seconds[job.partition("/")[0]] += taken
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["maps", "table"])
    parser.add_argument("--permutations", type=int, default=10_000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        if asked.kind == "maps":
            write_demo(scratch / "demo")
            configs = [maps_study(scratch / str(n), n, scratch / "demo") for n in (4000, 40_000)]
        else:
            configs = [table_study(scratch / str(n), n, asked.permutations) for n in (4000, 40_000)]
        snakemake(configs[0], "all")  # so that nothing is left to compile
        shutil.rmtree(configs[0].with_name("results"))
        small, large = (snakemake(config, "all") for config in configs)
        print(f" 4,000: {small}\n40,000: {large}")
        print(f"{large.cpu / small.cpu:.1f}× the CPU, {large.wall / small.wall:.1f}× on the clock")
        few, many = map(by_stage, configs)
        for stage in few:
            print(f"  {stage:17}{few[stage]:7.1f} s{many[stage]:7.1f} s")
        report_idle_rerun(configs[1], "all")


if __name__ == "__main__":
    main()
