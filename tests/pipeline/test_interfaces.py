"""graysift as a command, as a Snakemake workflow, and as a module of someone else's."""

import fnmatch
import os
import re
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from graysift.bundled import ROOT
from graysift.pipeline.session import _forced_stages
from tests.studies import (
    contents,
    edit_config,
    jobs_in,
    read,
    run_here,
    snakemake,
    table_study,
)

GRAYSIFT = [sys.executable, "-c", "from graysift.cli import main; main()"]


def graysift(config, *arguments, before=(), **options):
    command = [*before, *GRAYSIFT, "run", config, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_run_shows_progress_then_notes_findings_and_the_report(tmp_path):
    config = table_study(tmp_path)
    for name in ("participants.tsv", "measures.tsv"):  # Snakemake's YAML reader fails on this ID.
        table = tmp_path / name
        table.write_text(table.read_text().replace("sub-000", "1001-22-33"))
    config.write_text(config.read_text() + "exclude: [1001-22-33]\n")
    done = graysift(config)
    lines = done.stdout.splitlines()
    assert not done.returncode and not done.stderr and len(lines) < 30
    starts = ["Ranked regions: atrophy", "Note: ICV", "Amygdala", "Report: "]
    places = [next(i for i, line in enumerate(lines) if start in line) for start in starts]
    assert places == sorted(places)
    assert lines[-1] == f"Report: {tmp_path / 'results/report.html'}"
    assert "Nothing to be done" in graysift(config, "--verbose").stderr

    config.write_text(config.read_text().replace("stability: 10", "covariates: dx"))
    refused = graysift(config, "rank")
    assert refused.returncode and refused.stderr.strip().startswith("Comparison `atrophy`")
    assert "were moved to" in refused.stderr


def test_run_takes_another_output_a_typed_path_and_a_slip(tmp_path):
    config, name = table_study(tmp_path), "other/groups/dx/groups.tsv"
    done = graysift(config, name, "--config", "output=other", cwd=tmp_path)
    assert done.stdout.endswith(f"Results: {tmp_path / 'other'}\n") and (tmp_path / name).exists()
    said = graysift(config, "rnak").stderr.strip()
    assert said == "`rnak` is no stage or result of this study. Did you mean `rank`?"


@pytest.mark.parametrize(
    ("words", "stages"),
    [
        ("rank -nfc1", ["rank"]),
        ("report -R rank normalise --cores 2 groups", ["rank", "normalise"]),
        ("-nRrank", ["rank"]),
        ("--forcerun=rank", ["rank"]),
        ("rank -nF -pc1 --forceall", []),
    ],
)
def test_stages_are_forced_however_the_options_are_joined(words, stages):
    assert _forced_stages(words.split()) == stages


def test_ctrl_c_is_no_traceback(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*GRAYSIFT, "run", table_study(tmp_path)]
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, start_new_session=True, preexec_fn=default, **pipes) as run:
        run.stdout.readline()
        os.killpg(run.pid, signal.SIGINT)
        said = "".join(run.communicate(timeout=60))
    assert run.returncode == 130 and "Stopped" in said and "Traceback" not in said


def test_a_read_only_home_works_and_a_read_only_study_is_explained(tmp_path):
    # Without this capability, root cannot write to a read-only folder either.
    drop = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    config, home = table_study(tmp_path / "study"), tmp_path / "home"
    home.mkdir(mode=0o555)
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(tmp_path), "XDG_CACHE_HOME": ""}
    config.parent.chmod(0o555)
    refused = graysift(config, "groups", before=drop, env=environment)
    assert "Set `output:`" in refused.stderr and "Traceback" not in refused.stderr
    config.parent.chmod(0o755)
    assert graysift(config, "groups", before=drop, env=environment).returncode == 0


@pytest.mark.parametrize("given", ["as in the manual", "from a configfile", "in no file"])
def test_a_users_workflow_imports_graysift_and_adds_a_rule(tmp_path, given):
    manual = (ROOT / "docs/running.md").read_text(encoding="utf-8")
    workflow, config = re.search(r"```python\n(.*?)```", manual, re.S)[1], table_study(tmp_path)
    run_here(config, "rank")
    if given != "as in the manual":
        start = {
            "from a configfile": 'configfile: "study.yaml"\n',
            "in no file": 'import yaml\nconfig = yaml.safe_load(open("study.yaml"))\n',
        }
        workflow = start[given] + workflow.replace('{"study": "study.yaml"}', "config")
        (tmp_path / "results/.graysift/study.json").unlink()
    else:
        edit_config(config, lambda c: c["comparisons"]["atrophy"].update(permutations=99))
        (tmp_path / "results").symlink_to((tmp_path / "results").rename(tmp_path / "scratch"))
    (tmp_path / "Snakefile").write_text(workflow)
    command = [sys.executable, "-m", "snakemake", "--cores", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    best = read(tmp_path / "best_regions.tsv")
    assert best["region"][0] == "Amygdala"
    assert best["p"][0] == (0.01 if given == "as in the manual" else 0.005)
    if given == "as in the manual":
        edit_config(config, lambda c: c["comparisons"].update(loss=c["comparisons"].pop("atrophy")))
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode and "regions.tsv is no result of this study" in done.stderr


def test_the_graph_shows_the_data_flow(demo_copy):
    graph = snakemake(demo_copy, "--dag")
    rules = dict(re.findall(r'(\d+)\[label = "(\w+)', graph))
    edges = {(rules[a], rules[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    flow = ["read_maps", "gather_volumes", "correct_for_icv", "rank_regions", "write_report"]
    assert edges >= {*pairwise(flow), ("fit_trajectories", "rank_regions")}
    assert ("rank_regions", "draw_boxplots") in edges
    assert ("draw_boxplots", "write_report") not in edges


def test_until_report_and_lint(tmp_path):
    config = table_study(tmp_path)
    ran = jobs_in(snakemake(config, "--until", "correct_for_icv"))
    assert ran == {"measures/all", "normalise/all"}
    snakemake(config)
    snakemake(config, "--report", "provenance.html")
    page = (tmp_path / "provenance.html").read_text(encoding="utf-8")
    assert "regions.tsv" in page and "report.html" in page
    lints = re.findall(r"^ +\* (.*)", snakemake(config, "--lint", succeeds=False), re.MULTILINE)
    assert set(lints) == {"Specify a conda environment or container for each rule.:"}


READS = """
import sys
from graysift.pipeline import ledger, worker
output, opened = sys.argv[1], set()
sys.addaudithook(lambda event, about: event == "open" and opened.add(str(about[0])))
worker.publish = lambda *arguments, **options: None
worker.run(ledger.Ledger(ledger.Path(output)), sys.argv[2], 1)
print(*(name[len(output) + 1 :] for name in opened if name.startswith(output)), sep="\\n")
"""


def test_rules_declare_what_their_jobs_read_and_write(demo_copy):
    results = demo_copy.parent / "results"
    jobs = re.findall(
        r"input: (.*)\n *output: (.*)\n *log: results/logs/(.*)\.log",
        snakemake(demo_copy, "--forceall", "--dry-run"),
    )
    declared = {name.removeprefix("results/") for job in jobs for name in job[1].split(", ")}
    undeclared = contents(results).keys() - declared
    kinds = {str(Path(name).parent): name for name in undeclared}
    for name in kinds.values():
        (results / name).unlink()
    assert "file_beside" in snakemake(demo_copy, "-n", *(f"results/{n}" for n in undeclared))

    one_of_each = {job.partition("/")[0]: (inputs, job) for inputs, _, job in jobs}
    for stage in one_of_each.keys() - {"extract", "boxplots", "trajectories"}:
        inputs, job = one_of_each[stage]
        command = [sys.executable, "-c", READS, results, job]
        opened = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        ours = [n for n in opened.splitlines() if n in declared or fnmatch.fnmatch(n, "[!.]*/*")]
        assert {f"results/{name}" for name in ours} <= set(inputs.split(", ")), job
