"""Each job's time and memory on synthetic cohorts of 4,000 and 40,000 people.

`python -m benchmarks.scale maps` links everyone to one of the demo's 372 maps.
`python -m benchmarks.scale table` takes 1,000 regions through to the report.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.commands import Cost, cost, report_idle_rerun
from graysift.simulation.demo import make_cohort
from graysift.stages.demo import write_demo
from graysift.stages.tsv import Matrix, read_tsv, write_tsv
from tests.studies import write_config

# The plan is made in a process of its own, so that its memory is counted too.
PLAN = """
import sys
from pathlib import Path
from graysift.pipeline.orders import issued
from graysift.pipeline.plan import Plan
from graysift.study.study import Study
with issued(Plan(Study(Path(sys.argv[1])))) as due:
    Path(sys.argv[2]).write_text(" ".join(job.id for job in due))
"""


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


def stage_costs(config, skipped):
    """Run each job as its rule does, on two threads. A stage's jobs add their times."""
    listing = config.with_name("jobs.txt")
    costs = defaultdict(list, plan=[cost(sys.executable, "-c", PLAN, config, listing)])
    for job in listing.read_text().split():
        if (stage := job.partition("/")[0]) not in skipped:
            worker = [sys.executable, "-m", "graysift.pipeline.worker"]
            order = config.with_name("results") / f".graysift/orders/{job}.json"
            costs[stage].append(cost(*worker, order, 2))
    return {
        stage: Cost(
            sum(c.cpu for c in each), sum(c.wall for c in each), max(c.megabytes for c in each)
        )
        for stage, each in costs.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["maps", "table"])
    parser.add_argument("--permutations", type=int, default=1000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        if asked.kind == "maps":
            write_demo(scratch / "demo")
            configs = [maps_study(scratch / str(n), n, scratch / "demo") for n in (4000, 40_000)]
        else:
            configs = [table_study(scratch / str(n), n, asked.permutations) for n in (4000, 40_000)]
        small, large = (stage_costs(config, skipped={"simulate"}) for config in configs)
        for stage in small:
            ratio = large[stage].cpu / small[stage].cpu
            print(f"{stage:17} 4,000: {small[stage]};  40,000: {large[stage]};  {ratio:.1f}×")
        report_idle_rerun(configs[1], "all")


if __name__ == "__main__":
    main()
