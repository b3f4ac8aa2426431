"""Timing whole commands: CPU seconds, seconds on the clock, and peak memory."""

import compileall
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from graysift.bundled import PACKAGE, SNAKEFILE

compileall.compile_dir(PACKAGE, quiet=1)  # as pip does when it installs


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float
    """Of the largest process. Linux never gives less than the caller's own."""

    def __str__(self):
        return f"{self.cpu:.1f} s CPU, {self.wall:.1f} s wall, {self.megabytes:.0f} MB"


def cost(*command, cwd=None, **environment):
    with tempfile.TemporaryFile() as printed:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=os.environ | environment,
            stdout=printed,
            stderr=printed,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if status:
            printed.seek(0)
            raise SystemExit(printed.read().decode()[-5000:])
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def snakemake(config, *arguments, **environment):
    ours = ["--configfile", config, "--snakefile", SNAKEFILE, "--cores", 2]
    return cost(
        sys.executable, "-m", "snakemake", *ours, *arguments, cwd=config.parent, **environment
    )


def job_seconds(config):
    """Each job's time on the clock, from the last line of its log."""
    logs = config.with_name("results") / "logs"
    return {
        f"{log.parent.name}/{log.stem}": float(re.findall(r"\(([\d.]+) s\)", log.read_text())[-1])
        for log in sorted(logs.glob("*/*.log"))
    }


def report_beside_empty(label, run):
    """`run`'s cost beside an empty workflow's; the quickest of five of each."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        empty = [sys.executable, "-m", "snakemake", "--cores", 2]
        pairs = [(cost(*empty, cwd=folder), run()) for _ in range(5)]
    bare, ours = (min(costs, key=lambda each: each.wall) for costs in zip(*pairs, strict=True))
    print(f"{label}: {ours}. An empty workflow: {bare}: {ours.wall / bare.wall:.2f}× on the clock")


def report_idle_rerun(config, target):
    report_beside_empty("Nothing to do", lambda: snakemake(config, target))
