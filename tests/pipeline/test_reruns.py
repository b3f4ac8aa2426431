"""A change reruns exactly what depends on it, and nothing stale or foreign is touched wrongly."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift import InputError
from graysift.bundled import PACKAGE
from graysift.pipeline import fingerprints, worker
from graysift.pipeline.contents import stamps_of
from graysift.pipeline.locks import hold
from graysift.pipeline.orders import issued
from graysift.pipeline.plan import Plan
from graysift.stages.extract import _batches
from graysift.study.study import Study
from tests.studies import (
    ON_REQUEST,
    contents,
    edit_config,
    jobs_in,
    read,
    run_here,
    snakemake,
    snakemake_command,
    table_study,
)

SETTINGS = {"settings/all"}


def replace_with_older(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns - 10**12))


def due(config):
    with issued(Plan(Study(config))) as jobs:
        return {job.id for job in jobs if job.stage not in ON_REQUEST}


def comparisons(*names, stages=("rank", "boxplots", "patterns", "pattern_plots")):
    return {f"{stage}/{name}" for stage in stages for name in names}


RANKING = ("rank", "boxplots")
BOTH = comparisons("high_vs_low", "three_groups")
ANOTHER = {"grouping": "memory", "reference": "high", "directions": {"low": "down"}}
TRAJECTORIES = {"trajectories/memory", "trajectory_plots/memory"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c: c["comparisons"].update(new=ANOTHER), comparisons("new")),
        (
            lambda c: c["comparisons"]["high_vs_low"].update(fence=1.5),
            comparisons("high_vs_low", stages=RANKING),
        ),
        (lambda c: c["comparisons"].pop("high_vs_low"), set()),
        (lambda c: c["groupings"].update(sex={"column": "sex"}), {"column_groups/sex"}),
        (lambda c: c["groupings"]["memory"]["trajectory"].update(degree=1), TRAJECTORIES | BOTH),
        (lambda c: c["icv"].update(method="residual"), {"normalise/all"} | BOTH),
        (lambda c: c.update(seed=1), TRAJECTORIES | BOTH),
        (lambda c: c["report"].update(title="Another"), set()),
        # Two settings that swap values are invisible to Snakemake's own comparison of params.
        (
            lambda c: c["comparisons"]["three_groups"].update(
                directions={"high": "down", "low": "up"}
            ),
            comparisons("three_groups"),
        ),
    ],
)
def test_a_setting_reruns_what_depends_on_it(demo_copy, change, expected):
    edit_config(demo_copy, change)
    assert due(demo_copy) == expected | {"report/all"} | SETTINGS


def test_a_moved_study_without_snakemakes_records_has_nothing_to_do(demo_copy):
    renamed = demo_copy.rename(demo_copy.with_name("renamed.yaml"))
    assert "Nothing to be done" in snakemake(renamed)


def test_an_older_map_rereads_one_batch_and_refits_nothing(demo_copy):
    one, other, *_ = (demo_copy.parent / "mri").iterdir()
    os.utime(other, (0, 0))  # Its content is the same, so it counts for nothing.
    one.write_bytes(one.read_bytes() + bytes(1))
    os.utime(one, (0, 0))
    jobs = jobs_in(snakemake(demo_copy, "--dry-run"))
    assert len([job for job in jobs if job.startswith("extract")]) == 1
    rest = {job for job in jobs if not job.startswith("extract")}
    assert rest == {"volumes/all", "normalise/all", "report/all"} | BOTH | SETTINGS


def test_a_stage_reruns_by_name_and_a_dry_run_changes_nothing(demo_copy):
    forced = jobs_in(snakemake(demo_copy, "rank", "--force", "--dry-run"))
    assert forced == {"rank/high_vs_low", "rank/three_groups"}
    assert not jobs_in(snakemake(demo_copy, "--dry-run"))
    assert not (demo_copy.parent / "results/previous").exists()


def test_an_unused_column_reruns_nothing(demo_copy):
    table = demo_copy.with_name("participants.tsv")
    read(table).assign(notes="none").to_csv(table, sep="\t", index=False)
    assert due(demo_copy) == set()


def test_a_lost_or_replaced_output_is_made_again(demo_copy):
    next(demo_copy.parent.glob("results/figures/high_vs_low/boxplots/*")).unlink()
    replace_with_older(demo_copy.parent / "results/rankings/three_groups/regions.tsv", "1", "2")
    assert due(demo_copy) == {"boxplots/high_vs_low", "rank/three_groups"}


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("outliers/published/kernel.py", BOTH),
        ("report/boxplots.py", {"boxplots/high_vs_low", "boxplots/three_groups"}),
    ],
)
def test_an_edited_module_reruns_the_stages_that_use_it(demo_copy, monkeypatch, module, expected):
    plain, edited = fingerprints._file_digest, PACKAGE / module
    monkeypatch.setattr(fingerprints, "_file_digest", lambda p: "new" if p == edited else plain(p))
    fingerprints.code_digest.cache_clear()
    try:
        assert due(demo_copy) == expected | {"report/all"} | SETTINGS
    finally:
        fingerprints.code_digest.cache_clear()


@given(st.sets(st.text(min_size=1, max_size=8), min_size=2, max_size=200))
def test_a_new_person_disturbs_one_batch(people):
    _, *others = everyone = sorted(people)
    before, after = dict(_batches(others, 10)), dict(_batches(everyone, 10))
    assert sorted(person for batch in after.values() for person in batch) == everyone
    assert max(map(len, after.values())) <= 10
    assert sum(len(batch) for name, batch in after.items() if before.get(name) != batch) <= 11


def test_snakemake_sees_an_older_input_and_removes_what_is_gone(tmp_path):
    config = table_study(tmp_path / "a study's [folder] $HOME")
    results = config.parent / "results"
    edit_config(config, lambda c: c["comparisons"].update({"old one": c["comparisons"]["atrophy"]}))
    snakemake(config, "figures")
    mine = results / "figures/old one/boxplots/my notes.txt"
    mine.write_text("keep")

    shutil.rmtree(config.parent / ".snakemake")
    replace_with_older(config.with_name("measures.tsv"), "Putamen", "Pallidu")
    edit_config(config, lambda c: c["comparisons"].pop("old one"))
    assert "column_groups/dx" not in jobs_in(snakemake(config, "rank"))
    assert "Pallidu" in set(read(results / "rankings/atrophy/regions.tsv")["region"])
    # The figures were not asked for, and must not stay behind showing the old data.
    assert [path for path in (results / "figures").rglob("*") if path.is_file()] == [mine]
    assert not (results / "rankings/old one").exists()


def test_an_output_is_not_taken_as_its_own_input(tmp_path):
    config = table_study(tmp_path)
    run_here(config, "volumes")
    edit_config(config, lambda c: c["measures"].update(tables=["results/volumes/volumes.tsv"]))
    with pytest.raises(InputError, match="both an input and an output"):
        run_here(config, "volumes")


def test_a_bad_edit_loses_no_results(tmp_path):
    config = table_study(tmp_path)
    run_here(config, "rank")
    before = contents(tmp_path / "results")
    edit_config(config, lambda c: c["comparisons"]["atrophy"].update(reference="nobody"))
    assert snakemake(config, succeeds=False).count("has no group `nobody`") == 1
    assert contents(tmp_path / "results") == before


def test_one_folder_takes_one_study_and_one_run(tmp_path):
    config = table_study(tmp_path)
    run_here(config, "groups")
    with pytest.raises(InputError, match="another study"):
        run_here(shutil.copy(config, tmp_path / "other.yaml"), "groups")
    with (
        hold(tmp_path / "results/.graysift/lock", wait=True),
        pytest.raises(InputError, match="another run"),
    ):
        run_here(config, "groups")


def test_two_studies_at_once_on_any_cores_and_after_kills(tmp_path):
    """The second study runs beside the first from the same folder, and is killed along the way."""
    unbroken, broken = table_study(tmp_path / "a"), table_study(tmp_path / "b")
    quiet = {"cwd": tmp_path, "stderr": subprocess.DEVNULL, "start_new_session": True}
    beside = subprocess.Popen(snakemake_command(unbroken, "figures", cores=8), **quiet)
    for job in ("measures/all", "rank/atrophy", "boxplots/atrophy"):
        run = subprocess.Popen(snakemake_command(broken, "figures"), **quiet)
        while not (tmp_path / "b/results/.graysift/locks" / job).exists():
            assert run.poll() is None
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    assert subprocess.run(snakemake_command(broken, "figures"), **quiet).returncode == 0
    assert beside.wait() == 0
    assert contents(tmp_path / "b/results") == contents(tmp_path / "a/results")


@pytest.mark.parametrize("failing_move", [1, 2, 3])
def test_a_fault_while_saving_is_mended_by_running_again(tmp_path, monkeypatch, failing_move):
    unbroken, broken = table_study(tmp_path / "a"), table_study(tmp_path / "b")
    run_here(unbroken, "normalise")
    moves, move = iter(range(1, 99)), shutil.move

    def until_the_disk_fills(source, destination):
        if next(moves) == failing_move:
            raise OSError(28, "No space left on device")
        move(source, destination)

    monkeypatch.setattr(worker.shutil, "move", until_the_disk_fills)
    with pytest.raises(OSError, match="No space"):
        run_here(broken, "normalise")
    run_here(broken, "normalise")
    assert contents(tmp_path / "b/results") == contents(tmp_path / "a/results")


def test_digests_that_an_earlier_release_stored_cause_no_later_rerun(tmp_path):
    config = table_study(tmp_path, 40, ["a", "b"])
    tables = sorted(tmp_path.glob("*.tsv")) + sorted(tmp_path.glob("*.csv"))
    stored = {
        path: [stamp, hashlib.sha256(table.read_bytes()).hexdigest()[:32]]
        for table, (path, stamp) in zip(tables, stamps_of(tmp_path, map(str, tables)), strict=True)
    }
    (tmp_path / "results/.graysift").mkdir(parents=True)
    (tmp_path / "results/.graysift/contents.json").write_text(json.dumps(stored))
    with issued(Plan(Study(config))):
        pass
    order = tmp_path / "results/.graysift/orders/measures/all.json"
    before = json.loads(order.read_text())["fingerprint"]
    for table in tables:
        table.touch()
    with issued(Plan(Study(config))):
        assert json.loads(order.read_text())["fingerprint"] == before
