"""Reading tall and wide tables with every check, beside `pandas.read_csv`, which makes none.

Run as `python -m benchmarks.tables`. The tables are synthetic, with ten significant digits.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from graysift.study.frames import read_table

SHAPES = [(4_000, 1_000), (40_000, 1_000), (200, 10_000), (200, 100_000)]


def write(path: Path, people: int, regions: int) -> None:
    rng = np.random.default_rng(0)
    cells = np.array([f"{value:.10g}" for value in rng.normal(4, 0.4, 1_000_000)], dtype=object)
    with path.open("w") as file:
        print("participant_id", *(f"r{region}" for region in range(regions)), sep="\t", file=file)
        for person in range(people):
            row = "\t".join(rng.choice(cells, regions).tolist())
            print(f"sub-{person}", row, sep="\t", file=file)


def seconds(read: Callable[..., object], path: Path, **options: object) -> float:
    start = time.process_time()
    read(path, **options)
    return time.process_time() - start


def main() -> None:
    print("people\tregions\tgraysift_s\tpandas_s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.tsv")
        for people, regions in SHAPES:
            write(path, people, regions)
            ours = seconds(read_table, path)
            peer = seconds(pd.read_csv, path, sep="\t", index_col=0)
            print(f"{people}\t{regions}\t{ours:.2f}\t{peer:.2f}", flush=True)


if __name__ == "__main__":
    main()
