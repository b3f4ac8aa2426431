"""Whatever was done to a study, what Snakemake is asked for equals a fresh run's."""

import os
import random
import signal
import subprocess
import time

import nibabel as nib
import pytest

from tests.studies import (
    contents,
    edit_config,
    fresh_results,
    kept,
    map_study,
    read,
    run_here,
    snakemake,
    snakemake_command,
)

STAGES = {
    "volumes": "volumes/volumes.tsv",
    "normalise": "volumes/normalised.tsv",
    "groups": "groups/dx/assignments.tsv",
    "rank": "rankings/atrophy/regions.tsv",
    "figures": "figures/atrophy/boxplots/mine.1.png",
    "report": "report.html",
}


class User:
    def __init__(self, folder, seed):
        self.rng, self.config, self.wrote = random.Random(seed), map_study(folder), {}
        self.results, self.maps = folder / "results", sorted(folder.glob("sub-*.nii"))

    def edit_setting(self):
        way, fence = self.rng.choice(["up", "down", "both"]), self.rng.choice([1, 1.5])
        other = {"grouping": "dx", "reference": "patient", "directions": {"control": way}}
        changes = [
            lambda c: c["comparisons"]["atrophy"].update(directions={"patient": way}, fence=fence),
            lambda c: c["icv"].update(method=self.rng.choice(["none", "residual"])),
            lambda c: c.update(exclude=self.rng.choice([[], ["sub-002"]])),
            lambda c: c["groupings"].pop("sex", 0) or c["groupings"].update(sex={"column": "sex"}),
            lambda c: c["comparisons"].pop("b", 0) or c["comparisons"].update(b=other),
        ]
        edit_config(self.config, self.rng.choice(changes))

    def edit_cells(self):
        path = self.config.with_name("participants.tsv")
        table, column = read(path), self.rng.choice(["dx", "tiv"])
        table[column] = self.rng.sample(list(table[column]), len(table))
        table.to_csv(path, sep="\t", index=False)
        os.utime(path, (10**9, 10**9))

    def edit_map(self):
        image = nib.load(path := self.rng.choice(self.maps), mmap=False)
        nib.save(nib.Nifti1Image(image.get_fdata(dtype="f4") * 0.99, image.affine), path)
        os.utime(path, (10**9, 10**9))

    def swap_maps(self):
        one, other = self.rng.sample(self.maps, 2)
        spare = one.rename(one.with_name("spare"))
        other.rename(one)
        spare.rename(other)

    def delete_output(self):
        (self.results / self._an_output()).unlink()

    def edit_output(self):
        text = f"my note {self.rng.random()}".encode()
        (self.results / self._an_output()).write_bytes(text)
        self.wrote[text] = True

    def kill_a_run(self):
        self.edit_cells()
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "cwd": self.config.parent}
        with subprocess.Popen(
            snakemake_command(self.config), start_new_session=True, **quiet
        ) as run:
            run.stdout.readline()  # The first job has ended.
            time.sleep(self.rng.uniform(0, 0.8))
            os.killpg(run.pid, signal.SIGKILL)

    def _an_output(self):
        files = contents(self.results)
        return self.rng.choice(sorted(name for name in files if files[name] not in self.wrote))


EDITS = ["edit_setting", "edit_cells", "edit_map", "swap_maps", "delete_output", "edit_output"]


def play(folder, seed, rounds):
    """Every kind of edit comes once in a shuffled round, in bursts between runs."""
    user = User(folder, seed)
    run_here(user.config)
    for _ in range(rounds):
        edits = user.rng.sample([*EDITS, "kill_a_run"], len(EDITS) + 1)
        while edits:
            for _ in range(min(len(edits), user.rng.randint(1, 3))):
                getattr(user, edits.pop())()
            fresh, (stage, name) = fresh_results(user.config), user.rng.choice([*STAGES.items()])
            by_file = user.rng.random() < 0.5
            name = user.rng.choice(sorted(fresh)) if by_file else name
            snakemake(user.config, f"results/{name}" if by_file else stage, cores=2)
            found = contents(user.results)
            assert found[name] == fresh[name], name
            if not by_file:
                stale = [n for n, data in found.items() if data != fresh.get(n)]
                assert all(found[n] in user.wrote for n in stale), stale
            assert set(user.wrote) <= kept(user.results)


@pytest.mark.parametrize("seed", [0])
def test_random_edits_and_targets(tmp_path, seed):
    play(tmp_path / "study", seed, rounds=1)
