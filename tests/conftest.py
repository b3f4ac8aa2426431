import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from graysift.pipeline.locks import hold
from tests.studies import edit_config, snakemake

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public data that the project does not ship, in a folder beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """`once(name, build)` is a folder that `build` has filled, one time for all test processes."""
    root = tmp_path_factory.getbasetemp()
    root = root if worker_id == "master" else root.parent

    def built(name, build):
        with hold(root / f"{name}.lock", wait=True):
            if not (root / f"{name}.ready").exists():
                shutil.rmtree(root / name, ignore_errors=True)
                build(root / name)
                (root / f"{name}.ready").touch()
        return root / name

    return built


@pytest.fixture(scope="session")
def demo_run(once):
    """A small synthetic cohort that Snakemake has analysed: study.yaml, truth/ and results/."""

    def fewer_draws(config):
        for comparison in config["comparisons"].values():
            comparison.update(permutations=2000, stability=20)

    def build(folder):
        from graysift.stages.demo import write_demo

        write_demo(folder, people=600, scanned=200, voxel_mm=3)
        edit_config(folder / "study.yaml", fewer_draws)
        snakemake(folder / "study.yaml", cores=2)

    return once("demo", build)


@pytest.fixture
def demo_copy(tmp_path, demo_run):
    """The finished demo, moved: `copytree` keeps the files' times as a move does."""
    shutil.copytree(demo_run, tmp_path / "moved", ignore=shutil.ignore_patterns(".snakemake"))
    return tmp_path / "moved/study.yaml"
