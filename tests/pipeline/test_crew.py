"""The workers that a run's jobs share, through the command that the rules give."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from graysift.pipeline import hand_over
from graysift.pipeline.ledger import Ledger
from graysift.pipeline.locks import hold
from graysift.pipeline.orders import issued
from graysift.pipeline.plan import Plan
from graysift.study.study import Study
from tests.studies import contents, fresh_results, snakemake, table_study

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a crew.")
OWNER = """
import os, sys
from graysift.pipeline import crew
crew.start(("pipeline.plan",))
print(os.environ.get(crew.ADDRESS, ""), flush=True)
sys.stdin.read()
"""
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def eventually(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Run:
    """A stand-in for Snakemake, which has started a crew."""

    def __init__(self, owner, output):
        self.owner, self.ledger = owner, Ledger(output)
        self.address = owner.stdout.readline().strip()

    def workers(self):
        return psutil.Process(self.owner.pid).children()[0].children()

    def start(self, job):
        command = [sys.executable, "-I", "-S", hand_over.__file__, self.ledger.place("orders", job)]
        environment = os.environ | {hand_over.ADDRESS: self.address}
        return subprocess.Popen([*command, "1"], env=environment, **PIPES)

    def do(self, job):
        with self.start(job) as caller:
            return "".join(caller.communicate(timeout=60)), caller.returncode

    @contextmanager
    def stuck(self, job):
        """A job that has reached its worker, and waits there for its lock."""
        with hold(self.ledger.place("locks", job), wait=False), self.start(job) as caller:
            lock = str(self.ledger.place("locks", job))
            holding = lambda each: lock in [file.path for file in each.open_files()]  # noqa: E731
            yield caller, eventually(lambda: list(filter(holding, self.workers())))[0]


@pytest.fixture
def run(tmp_path, request):
    config, environment = table_study(tmp_path / "a study"), os.environ.copy()
    if getattr(request, "param", None):
        (too_long := tmp_path / ("x" * 120)).mkdir()
        environment["TMPDIR"] = str(too_long)
    command = [sys.executable, "-c", OWNER]
    with (
        issued(Plan(Study(config))),
        subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, **PIPES) as owner,
    ):
        yield Run(owner, config.with_name("results"))


def test_one_worker_does_job_after_job_and_speaks_through_its_caller(run):
    said, status = run.do("measures/all")
    (worker,) = run.workers()
    assert status == 0 and said.startswith("Read and checked the tables")
    assert run.do("normalise/all")[0].startswith("Corrected for head size")
    assert run.workers() == [worker]
    assert Path(run.address).parent.stat().st_mode & 0o077 == 0
    run.owner.communicate()
    assert has_ended(worker) and not Path(run.address).parent.exists()


def test_a_failed_job_says_why_and_its_worker_is_not_used_again(run):
    said, status = run.do("normalise/all")
    assert status == 1 and "volumes.tsv" in said and not run.workers()
    assert run.do("measures/all")[1] == 0


def test_a_killed_worker_fails_its_job_and_no_other(run):
    with run.stuck("measures/all") as (caller, worker):
        assert run.do("column_groups/dx")[1] == 0
        worker.kill()
        assert "was killed" in caller.communicate(timeout=60)[1] and caller.returncode == 1
    assert run.do("measures/all")[1] == 0


def test_a_worker_that_dies_while_idle_fails_no_job(run):
    run.do("measures/all")
    (worker,) = run.workers()
    worker.kill()
    eventually(lambda: has_ended(worker))
    assert run.do("normalise/all")[1] == 0


@pytest.mark.parametrize("killed", ["caller", "owner"])
def test_no_worker_outlives_those_it_works_for(run, killed):
    with run.stuck("measures/all") as (caller, worker):
        (caller if killed == "caller" else run.owner).kill()
        assert eventually(lambda: has_ended(worker))
    assert not (run.ledger.output / "volumes").exists()


@pytest.mark.parametrize("run", ["no room for a socket's path"], indirect=True)
def test_without_a_crew_a_job_does_its_own_work(run):
    assert not run.address
    assert run.do("measures/all")[1] == 0 and (run.ledger.output / "volumes/volumes.tsv").exists()


def test_shared_workers_give_the_files_that_one_process_does(tmp_path):
    config = table_study(tmp_path / "study", regions=("Lamyg", "Rcaud", "Lput"))
    snakemake(config, cores=3)
    assert contents(config.with_name("results")) == fresh_results(config)
