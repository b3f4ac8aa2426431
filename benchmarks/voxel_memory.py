"""Peak memory and CPU time of `rank_voxels` on 372 and 3,720 synthetic maps at 1.5 mm.

Two dozen files are read again and again, with the check for duplicates off. The larger run needs
12 GB and about five minutes. Give other numbers of maps as arguments, and `--permutations N`.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

FILES = 24


def write(folder):
    from graysift.stages.demo import write_demo

    write_demo(folder, people=FILES, scanned=FILES, voxel_mm=1.5)


def run(folder, people, permutations):
    from graysift import rank_voxels

    table = pd.read_csv(folder / "participants.tsv", sep="\t")
    rng = np.random.default_rng(0)
    table = table.iloc[np.arange(people) % FILES].reset_index()
    warnings.simplefilter("ignore")
    start = time.process_time()
    found = rank_voxels(
        table["participant_id"].map(lambda person: folder / f"mri/mwp1{person}.nii.gz"),
        pd.Series(rng.permutation(people) % 2),
        reference=0,
        directions={1: "down"},
        icv=table["tiv"] * rng.normal(1, 0.03, people),
        covariates=pd.DataFrame({"age": rng.uniform(60, 85, people)}),
        permutations=permutations,
        duplicates=False,
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return found.tests["voxels"][0], peak, time.process_time() - start


def alone(work, *arguments):
    """In a process of its own, whose peak is then its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("maps", nargs="*", type=int, default=[372, 3720])
    parser.add_argument("--permutations", type=int, default=100)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        alone(write, Path(scratch))
        for people in asked.maps:
            voxels, peak, seconds = alone(run, Path(scratch), people, asked.permutations)
            print(
                f"{people:,} maps × {voxels:,} voxels: {peak:.2f} GB, {seconds:.0f} s", flush=True
            )
