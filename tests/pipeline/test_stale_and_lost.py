"""Through Snakemake itself: no result is stale, and nothing that a user had is lost."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys

import pytest

from graysift import InputError, cli
from graysift.bundled import ROOT
from graysift.pipeline import worker
from graysift.pipeline.ledger import Ledger
from graysift.pipeline.locks import hold
from graysift.pipeline.orders import issued
from graysift.pipeline.plan import Plan
from graysift.stages.measures import ReadMeasures
from graysift.study.study import Study
from tests.studies import (
    contents,
    edit_config,
    fresh_results,
    jobs_in,
    kept,
    map_study,
    read,
    run_here,
    snakemake,
    snakemake_command,
    table_study,
)


@pytest.fixture
def study(tmp_path, once):
    """A finished study of a table."""
    finished = once("table", lambda folder: run_here(table_study(folder)))
    return shutil.copytree(finished, tmp_path / "study") / "study.yaml"


def results(config):
    return config.parent / "results"


def turn_direction(config):
    edit_config(config, lambda c: c["comparisons"]["atrophy"].update(directions={"patient": "up"}))


@pytest.mark.parametrize(
    "name",
    ["report.html", "rankings/atrophy/ranking.tsv", "figures/atrophy/boxplots/Amygdala.png"],
)
def test_a_file_asked_for_by_name_follows_the_config(study, name):
    before = contents(results(study))
    turn_direction(study)
    snakemake(study, f"results/{name}")
    after, fresh = contents(results(study)), fresh_results(study)
    assert after[name] != before[name]
    assert after.items() <= fresh.items()
    assert set(before.values()) <= kept(results(study))


def test_maps_are_known_by_their_content(tmp_path):
    config, (one, other) = map_study(tmp_path), (tmp_path / f"sub-00{n}.nii" for n in (0, 1))
    run_here(config, "volumes")

    def volumes(target):
        snakemake(config, f"results/{target}")
        return read(results(config) / "volumes/volumes.tsv").iloc[:2, 1].tolist()

    first = read(results(config) / "volumes/volumes.tsv").iloc[:2, 1].tolist()
    one.rename(tmp_path / "a.data")
    other.rename(tmp_path / "b.data")
    one.symlink_to("b.data")
    other.symlink_to("a.data")
    assert volumes("volumes/volumes.tsv") == first[::-1]
    for link, target in ((one, "a.data"), (other, "b.data")):
        link.unlink()
        link.symlink_to(target)
    assert volumes("qc/scans.tsv") == first


def test_a_map_that_could_not_be_read_is_tried_again(tmp_path):
    config = map_study(tmp_path)
    # Without these two capabilities, root is kept out of a file like anyone else.
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    (tmp_path / "sub-000.nii").chmod(0)
    command = [*drop, *snakemake_command(config, "volumes")]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode and "sub-000" in refused.stderr
    assert read(results(config) / "qc/scans.tsv")["status"][0] == "failed"
    (tmp_path / "sub-000.nii").chmod(0o644)
    snakemake(config, "results/qc/scans.tsv")
    assert read(results(config) / "qc/scans.tsv")["status"][0] != "failed"


def trajectory(**settings):
    model = {"table": "participants.tsv", "time": "age", "score": "tiv", **settings}
    return lambda config: config["groupings"].update(course={"trajectory": model})


def comparison(**settings):
    return lambda config: config["comparisons"]["atrophy"].update(settings)


def levels(**levels):
    return lambda config: config["groupings"]["dx"].update(levels=levels)


SLIPS = {
    "names": trajectory(groups=3, names=["a", "b"]),
    "degree": trajectory(degree=9),
    "limits": trajectory(limits=[30, 0]),
    "compare": trajectory(compare=[0]),
    "copa_percentile": comparison(copa_percentile=10),
    "13 groups": comparison(directions=dict.fromkeys("abcdefghijkl", "up")),
    "nobody of patient": comparison(where={"dx": "control"}),
    "patiant": levels(control=["control"], patient=["patiant"]),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_check_refuses_a_slip(study, slip):
    edit_config(study, SLIPS[slip])
    with pytest.raises(InputError, match=slip):
        cli.check(study)


def test_slips_stop_the_run_before_it_touches_anything(study):
    before = contents(results(study))
    for slips in (["patiant"], ["degree", "copa_percentile"]):
        for slip in slips:
            edit_config(study, SLIPS[slip])
        said = snakemake(study, succeeds=False)
        assert all(slip in said for slip in slips)
        assert contents(results(study)) == before


def test_touch_deletes_nothing_and_makes_nothing_current(study):
    before = contents(results(study))
    turn_direction(study)
    assert "out of date" in snakemake(study, "--touch")
    assert contents(results(study)) == before
    assert "rank/atrophy" in jobs_in(snakemake(study, "--dry-run"))


def test_edited_results_are_moved_aside(study):
    before = contents(results(study))
    for name in ("rankings/atrophy/regions.tsv", "methods.txt"):
        (results(study) / name).write_text(f"my notes on {name}")
    assert "moved to" in snakemake(study)
    assert contents(results(study)) == before
    (moved,) = (results(study) / "previous").iterdir()
    assert (moved / "methods.txt").read_text() == "my notes on methods.txt"
    assert (moved / "rankings/atrophy/regions.tsv").read_text().startswith("my notes")


def test_a_users_files_in_the_way_are_moved_aside(tmp_path):
    config = table_study(tmp_path, output=".")
    mine = {"report.html": b"my page", "logs/measures/all.log": b"my log", "a.txt": b"mine"}
    for name, text in mine.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text)
    snakemake(config, "volumes")
    assert (tmp_path / "report.html").read_bytes() == b"my page"
    snakemake(config, "--delete-all-output")
    assert set(mine.values()) <= kept(tmp_path)


def test_a_linked_config_lost_logs_and_an_unused_column_change_nothing(study):
    for version in ("one", "two"):
        shutil.copy(study, study.with_name(version))
        study.unlink()
        study.symlink_to(version)
        assert not run_here(study)
    shutil.rmtree(results(study) / "logs")
    table = study.with_name("participants.tsv")
    read(table).assign(unused=1).to_csv(table, sep="\t", index=False)
    assert "Nothing to be done" in snakemake(study)


def test_runs_stay_apart_on_a_file_system_without_locks(study, monkeypatch):
    def refuse(*arguments):
        raise OSError(524, os.strerror(524))

    patch = "import fcntl\ndef refuse(*a): raise OSError(524, 'unknown')\nfcntl.flock = refuse"
    (study.parent / "sitecustomize.py").write_text(patch)
    monkeypatch.setenv("PYTHONPATH", str(study.parent), prepend=os.pathsep)
    monkeypatch.setattr(fcntl, "flock", refuse)
    lock = results(study) / ".graysift/lock"
    with hold(lock, wait=False):
        assert "another run" in snakemake(study, succeeds=False)
        left_by_a_kill = lock.with_name("lock.holder").read_text().split()[0] + " 4194305"
    lock.with_name("lock.holder").write_text(left_by_a_kill)
    edit_config(study, lambda c: c["groupings"].update(sex={"column": "sex"}))
    assert "column_groups/sex" in jobs_in(snakemake(study, "groups"))


def test_results_are_kept_on_a_file_system_without_hard_links(study, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(os, "link", refuse)
    before = contents(results(study))
    turn_direction(study)
    run_here(study, "groups")
    assert "report.html" not in contents(results(study))
    assert set(before.values()) <= kept(results(study))


@pytest.mark.parametrize("when", ["before the job", "during it"])
def test_an_input_that_changes_in_a_run_and_back_leaves_no_result(tmp_path, monkeypatch, when):
    config, table = table_study(tmp_path), tmp_path / "measures.tsv"
    text = table.read_text()
    with issued(Plan(Study(config))):
        if when == "before the job":
            table.write_text(text.replace("Putamen", "Pallidum"))
        else:
            monkeypatch.setattr(ReadMeasures, "run", lambda *_: table.write_text(text))
        assert "changed while" in worker.run(Ledger(results(config)), "measures/all", 1)
    monkeypatch.undo()
    table.write_text(text)
    assert "measures/all" in run_here(config, "volumes")


def test_records_that_were_cut_short_count_as_absent_and_the_folder_zips(study):
    before = contents(results(study))
    for name in ("records/settings/all", "contents", "run", "study"):
        (results(study) / f".graysift/{name}.json").write_text("")
    assert run_here(study) == {"settings/all"}
    assert contents(results(study)) == before
    shutil.make_archive(study.with_name("all"), "zip", results(study))


def test_without_hooks_a_refusal_is_shown_and_logged(study):
    edit_config(study, comparison(covariates=["dx"]))
    assert "cannot be tested" in snakemake(study, "rank", "--no-hooks", succeeds=False)
    assert "cannot be tested" in (results(study) / "logs/rank/atrophy.log").read_text()


def test_a_folder_of_format_1_is_taken_over(tmp_path):
    release = subprocess.run(["git", "archive", "b514837"], cwd=ROOT, capture_output=True)
    if release.returncode:
        pytest.skip("this copy has no git history, so the release of format 1 is not at hand")
    (old := tmp_path / "old").mkdir()
    subprocess.run(["tar", "x"], input=release.stdout, cwd=old, check=True)
    config = table_study(tmp_path / "study")
    command = [sys.executable, "-m", "snakemake", "normalise", "-c1", "--configfile", config]
    environment = os.environ | {"PYTHONPATH": str(old / "src")}
    subprocess.run(command, cwd=old, env=environment, check=True, capture_output=True)
    (results(config) / "volumes/notes.txt").write_text("mine")
    (results(config) / "volumes/volumes.tsv").write_text("edited")
    before = contents(results(config))
    snakemake(config, "normalise")
    assert contents(results(config)) == fresh_results(config, "normalise") | {
        "volumes/notes.txt": b"mine"
    }
    assert set(before.values()) <= kept(results(config))
