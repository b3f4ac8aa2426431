"""Writing tiny synthetic studies, and running them."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from graysift.bundled import SNAKEFILE
from graysift.errors import InputError
from graysift.pipeline import worker
from graysift.pipeline.ledger import Ledger
from graysift.pipeline.orders import issued
from graysift.pipeline.plan import TARGETS, Plan
from graysift.study.study import Study
from tests.imaging.oracle import FSL_AFFINE, save, synthetic_map

ON_REQUEST = ("simulate", "planning")


def write_config(folder, name="study.yaml", **settings):
    path = Path(folder) / name
    path.write_text(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), encoding="utf-8")
    return path


def edit_config(path, change):
    """Call `change` on the config's settings, and save them."""
    settings = yaml.safe_load(path.read_text(encoding="utf-8"))
    change(settings)
    write_config(path.parent, path.name, **settings)


def read(path):
    """An output table, read as a user would."""
    return pd.read_csv(
        path, sep="\t", na_values="n/a", keep_default_na=False, dtype={"participant_id": str}
    )


def table_study(folder, people=60, regions=("Amygdala", "Caudate", "Putamen"), **settings):
    """A study of a ready-made table, in which a third of the patients have a small first region."""
    rng = np.random.default_rng(0)
    ids = [f"sub-{number:03d}" for number in range(people)]
    participants = pd.DataFrame(
        {
            "participant_id": ids,
            "dx": np.resize(["control", "patient"], people),
            "age": rng.uniform(60, 85, people).round(1),
            "sex": rng.choice(["F", "M"], people),
            "site": rng.choice(["1", "2"], people),
            "tiv": rng.normal(1400, 100, people).round(1),
        }
    )
    values = pd.DataFrame(rng.normal(4, 0.3, (people, len(regions))).round(4), ids, list(regions))
    values.iloc[1::6, 0] -= 1.5
    Path(folder).mkdir(parents=True, exist_ok=True)
    participants.to_csv(Path(folder) / "participants.tsv", sep="\t", index=False)
    values.to_csv(Path(folder) / "measures.tsv", sep="\t", index_label="participant_id")
    comparison = {"grouping": "dx", "reference": "control", "directions": {"patient": "down"}}
    defaults = {
        "participants": "participants.tsv",
        "measures": {"tables": ["measures.tsv"], "unit": "mL"},
        "icv": {"column": "tiv", "method": "none"},
        "groupings": {"dx": {"column": "dx"}},
        "comparisons": {"atrophy": comparison | {"permutations": 199, "stability": 10}},
    }
    return write_config(folder, **defaults | settings)


def map_study(folder, people=8):
    """A study of small synthetic .nii maps, all of one size and time, as if from an archive."""
    config = table_study(folder, people)
    coarse = FSL_AFFINE @ np.diag([2, 2, 2, 1])
    for number in range(people):
        path = folder / f"sub-{number:03d}.nii"
        save(path, synthetic_map(number)[::2, ::2, ::2], coarse)
        os.utime(path, (10**9, 10**9))
    codes = np.zeros((46, 55, 46))
    codes[10:20, 20:35, 15:30], codes[26:36, 20:35, 15:30] = 1, 2
    save(folder / "atlas.nii", codes, coarse)
    images = {"gm": "{subject}.nii", "kind": "unmodulated", "batch_size": 6}
    atlases = {"mine": {"image": "atlas.nii"}}
    edit_config(config, lambda c: c.update(measures=None, images=images, atlases=atlases))
    return config


def contents(folder):
    """Every current result. Logs hold timings."""
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    hidden = (".graysift", ".snakemake", "logs", "previous")
    return {
        str(name): path.read_bytes() for name, path in files.items() if name.parts[0] not in hidden
    }


def kept(folder):
    """The bytes of every file that a user can see in `folder`, in place or moved aside."""
    moved = [path.read_bytes() for path in (folder / "previous").rglob("*") if path.is_file()]
    return {*moved, *contents(folder).values()}


def fresh_results(config, target="report"):
    """What a first run of a copy of the study gives."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs = shutil.ignore_patterns("results", ".snakemake")
        copy = shutil.copytree(config.parent, Path(scratch) / config.parent.name, ignore=inputs)
        run_here(copy / config.name, target)
        return contents(copy / "results")


def snakemake_command(config, *arguments, cores=1):
    ours = ["--configfile", str(config), "--snakefile", str(SNAKEFILE), "--cores", str(cores)]
    return [sys.executable, "-m", "snakemake", *ours, *arguments]


def snakemake(config, *arguments, cores=1, succeeds=True):
    """Run Snakemake itself in the config's folder, and return all that it printed."""
    done = subprocess.run(
        snakemake_command(config, *arguments, cores=cores),
        cwd=config.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def jobs_in(printed):
    """The jobs, as `<stage>/<name>`, that Snakemake ran or would run."""
    return set(re.findall(r"^ *log: .*?logs/(.+?)\.log", printed, re.MULTILINE))


def run_here(config, target="report"):
    """Run a study's due jobs in this process, which spares Snakemake's start-up. Returns them."""
    plan = Plan(Study(config))
    stages = [name for name in TARGETS if name not in ON_REQUEST]
    stages = stages[: stages.index(target) + 1] if target in stages[3:] else [target]
    stages += ["volumes"] * (target == "normalise")
    modules = {"settings", *(module for name in stages for module in TARGETS[name])}
    with issued(plan) as due:
        wanted = [job.id for job in due if job.stage in modules]
        for job in wanted:
            if error := worker.run(Ledger(plan.study.output), job, threads=1):
                assert "Traceback" not in error, error
                raise InputError(error)
    return set(wanted)
