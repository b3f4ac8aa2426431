"""How `rank_regions` grows with the columns and with the people of a synthetic table."""

import resource
import time

import numpy as np
import pandas as pd

from graysift import rank_regions


def run(people, columns, permutations):
    """In 10 columns, a quarter of the second group are 3 SDs low."""
    cells = np.random.default_rng(0).normal(size=(people, columns))
    cells[-(people // 8) :, :10] -= 3
    values, groups = pd.DataFrame(cells, copy=False), pd.Series(np.arange(people) * 2 // people)
    start = time.process_time()
    regions = rank_regions(
        values, groups, reference=0, directions={1: "down"}, permutations=permutations, threads=1
    ).regions
    seconds, found = time.process_time() - start, regions.query("finding")["region"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{people:,} people × {columns:,} columns, {permutations} permutations: {seconds:.1f} s of "
        f"CPU, {peak:,.0f} MB so far; {(found < 10).sum()} of 10 found, {(found >= 10).sum()} false"
    )


if __name__ == "__main__":
    run(206, 20, 9)  # to load the kernels
    for size in ((4000, 50, 999), (40_000, 50, 999), (206, 10_000, 199), (206, 100_000, 199)):
        print(run(*size), flush=True)
