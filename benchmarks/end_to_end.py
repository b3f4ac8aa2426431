"""A synthetic study of the thesis's size through Snakemake, beside a careful user's script.

372 maps at 1.5 mm, 2,546 scored people, both comparisons, 10,000 permutations and all that
runs by default. The script resamples each atlas once and sums with `np.bincount`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import cost, job_seconds, report_beside_empty, report_idle_rerun, snakemake
from graysift.stages.demo import write_demo
from tests.studies import edit_config, read, table_study

ROUNDS = 5
"""The two take turns, and each one's middle time counts."""


def fresh_run(config, target, **environment):
    shutil.rmtree(config.with_name("results"), ignore_errors=True)
    return snakemake(config, target, **environment)


def check_agreement(ours, theirs):
    groups = read(ours / "groups/memory/assignments.tsv").merge(
        read(theirs / "groups.tsv"), on="participant_id"
    )
    assert (groups["group_x"] == groups["group_y"]).mean() > 0.99, "the groups differ"
    for name in ("high_vs_low", "three_groups"):
        p = read(ours / f"rankings/{name}/ranking.tsv").pivot(index="region", columns="method")["p"]
        peer = pd.read_csv(theirs / f"{name}.tsv", sep="\t", index_col=0)
        assert peer.corrwith(p).dropna().min() > 0.9, "the p-values differ"
        assert len(list(ours.glob(f"figures/{name}/boxplots/*.png"))) == len(peer) == 198


def print_rounds(figures):
    print("  Round by round:", ", ".join(f"{each:.1f}" for each in figures), flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        study, theirs = Path(scratch) / "study", Path(scratch) / "peer"
        write_demo(study, voxel_mm=1.5)
        config, compiled = study / "study.yaml", Path(scratch) / "compiled"
        cache = {"NUMBA_CACHE_DIR": str(compiled), "TMPDIR": str(compiled)}  # kernels, templates
        compiled.mkdir()
        script = [sys.executable, "-m", "benchmarks.peers.workflow", study, theirs]
        firsts, colds, warms, peers = [], [], [], []
        fresh_run(config, "all", **cache)
        for _ in range(ROUNDS):
            # A virtual machine gives idle memory back, and the next run pays to get it again.
            # That must not pass for compiling.
            firsts.append(fresh_run(config, "all", **cache))
            for folder in (theirs, compiled):
                shutil.rmtree(folder, ignore_errors=True)
            compiled.mkdir()
            colds.append(fresh_run(config, "all", **cache))
            warms.append(fresh_run(config, "all", **cache))
            peers.append(cost(*script, OPENBLAS_NUM_THREADS="1"))
        cold, warm, peer = (
            sorted(each, key=lambda c: c.cpu)[ROUNDS // 2] for each in (colds, warms, peers)
        )
        check_agreement(study / "results", theirs)
        seconds = job_seconds(config)
        longest = max(seconds, key=seconds.get)
        print(f"graysift: {warm}; two cores {warm.cpu / warm.wall / 2:.0%} busy")
        print(f"  Its longest job, {longest}, is {seconds[longest] / warm.cpu:.0%} of the work")
        print(f"The script: {peer}: {peer.cpu / warm.cpu:.2f}× our CPU time")
        print_rounds(a.cpu / b.cpu for a, b in zip(peers, warms, strict=True))
        print(f"With nothing compiled yet: {cold}: {cold.cpu - warm.cpu:.1f} s more")
        print_rounds(a.cpu - b.cpu for a, b in zip(colds, warms, strict=True))
        print("The run that follows the script, with all compiled, takes this much more:")
        print_rounds(a.cpu - b.cpu for a, b in zip(firsts, warms, strict=True))
        report_idle_rerun(config, "all")
        table = table_study(Path(scratch) / "table", 200, [f"r{n}" for n in range(100)])
        defaults = {"permutations": None, "stability": None}
        edit_config(table, lambda c: c["comparisons"]["atrophy"].update(defaults))
        report_beside_empty("200 × 100, to its ranking", lambda: fresh_run(table, "rank", **cache))


if __name__ == "__main__":
    main()
