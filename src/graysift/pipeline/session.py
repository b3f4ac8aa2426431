"""All that the Snakefile asks of graysift, in plain values."""

import atexit
import fnmatch
import gc
import json
import os
import re
import shlex
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from graysift.bundled import DEMO_CONFIG
from graysift.errors import InputError, plain_errors
from graysift.pipeline import crew, hand_over
from graysift.pipeline.ledger import Ledger
from graysift.pipeline.orders import issued
from graysift.pipeline.plan import TARGETS, Plan
from graysift.pipeline.summary import refusals, summary
from graysift.stages.demo import write_checkout_demo
from graysift.study.study import Study
from graysift.threads import MOST_THREADS

_WILDCARDS = {
    "batch": ("extract",),
    "grouping": ("trajectories", "column_groups"),
    "comparison": ("rank",),
}
_runs: dict[Path, ExitStack] = {}
"""By output folder. Snakemake reads a module's Snakefile again for each `use rule`."""


def find_study(config: dict[str, Any], files: Sequence[Any], overrides: Mapping[str, Any]) -> Study:
    """The study that Snakemake's `config` stands for; with none, the demo.

    A file is read again if it can be, since Snakemake's own reader takes `007` for 7.
    """
    if "study" in config:
        return Study(Path(config["study"]), {k: v for k, v in config.items() if k != "study"})
    for file in files:
        update_config(loaded := load_configfile(file), overrides)
        if loaded == config:
            return Study(Path(file), overrides)
    if len(files) > 1 and any("participants" in load_configfile(file) for file in files):
        raise InputError("A study is one config file. Give one to --configfile.")
    if not files and "participants" not in config:
        return Study(DEMO_CONFIG, config)
    return Study(Path("config"), text=json.dumps(config, default=str))


class Session:
    """One reading of the Snakefile. Jobs on a cluster read it too, but plan nothing."""

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        # Else the collector walks Snakemake's own modules again and again, and once more at exit.
        gc.freeze()
        gc.set_threshold(500_000)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin.
        if workflow.is_main_process:
            # First, so that its imports go on beside the planning.
            only_tables = {"volumes", "normalise", "groups", "rank"} & {*sys.argv}
            crew.start(crew.RANKING if only_tables else crew.ALL)
        else:
            os.environ.pop(hand_over.ADDRESS, None)  # A cluster's job must stay where it was put.
        with plain_errors():
            study = find_study(config, workflow.configfiles, workflow.config_settings.config)
            self.ledger = Ledger(study.output)
            self._root = _as_named(study)
            if "{" in str(self._root) or "}" in str(self._root):
                raise InputError(
                    f"{self._root}: Snakemake cannot take braces in a path. Rename the folder, or "
                    "use `graysift run`."
                )
            write_checkout_demo(study)
            self._plan = Plan(study) if workflow.is_main_process else None
        self.outline = self._plan.outline() if self._plan else self.ledger.read("outline")
        self._cores = workflow.resource_settings.cores or sys.maxsize
        self._declared: set[str] = set()
        # Asking for a result of a job that is gone must move it aside, not pass for up to date.
        gone = [r for job, r in self.ledger.records().items() if job not in self.outline["jobs"]]
        self._beside = {name: "config.resolved.yaml" for record in gone for name in record.files}
        worker = shlex.join([sys.executable, "-I", "-S", hand_over.__file__])
        self.command = worker.replace("{", "{{").replace("}", "}}") + " {input.order:q} {threads}"

    def names(self, *stages: str) -> list[str]:
        """The batches, groupings or comparisons that these stages have a job for."""
        parts = (job.partition("/") for job in self.outline["jobs"])
        return [name for stage, _, name in parts if stage in stages]

    def out(self, pattern: str, beside: Sequence[str] = ()) -> str:
        """A path in the output folder. `beside` are globs of files that its job may write too."""
        used = [wildcard for wildcard in _WILDCARDS if f"{{{wildcard}}}" in pattern]
        for names in product(*(self.names(*_WILDCARDS[wildcard]) for wildcard in used)):
            filled = dict(zip(used, names, strict=True))
            self._declared.add(path := pattern.format(**filled))
            self._beside |= {glob.format(**filled): path for glob in beside}
        return str(self._root / pattern)

    def path(self, pattern: str) -> str:
        """The same, for a file that is not one rule's own."""
        return str(self._root / pattern)

    def files_beside(self) -> str:
        """A regular expression for the results whose names only their job can know."""
        wild = [glob for glob in self._beside if "*" in glob]
        clashes = {d for glob in wild for d in fnmatch.filter(self._declared, glob)}
        clashes |= self._declared & self._beside.keys()
        globs = (re.escape(glob).replace(r"\*", ".+") for glob in self._beside)
        return f"(?!(?:{'|'.join(map(re.escape, sorted(clashes)))})$)(?:{'|'.join(globs)})"

    def output_beside(self, name: str) -> str:
        owners = (path for glob, path in self._beside.items() if fnmatch.fnmatchcase(name, glob))
        return self.path(self._beside.get(name) or next(owners))

    def scaled(self, base: float, per_thousand_people: float = 0) -> Callable[..., int]:
        """A resource that grows with the cohort, and again with each retry."""
        need = base + per_thousand_people * self.outline["people"] / 1000
        return lambda wildcards, attempt: round(need * attempt)

    def share_of_cores(self, jobs_a_comparison: int) -> int:
        """Threads for a comparison's job. Jobs side by side keep cores busier than threads do."""
        jobs = jobs_a_comparison * max(1, len(self.outline["groupings"]))
        return max(1, min(MOST_THREADS, self._cores // jobs))

    def half_of_cores(self, most: int) -> int:
        return max(1, min(most, self._cores // 2))

    def issue_orders(self) -> None:
        """Call this after the last rule. The output folder is held until the process ends."""
        if self._plan:
            run = _runs.setdefault(self.ledger.output, ExitStack())
            atexit.register(run.close)
            with plain_errors():
                run.close()
                run.enter_context(issued(self._plan, self._declared, _forced_stages(sys.argv)))

    def finish(self, succeeded: bool) -> None:
        # Snakemake's limit on jobs a second leaves timers, which would hold up the exit by 1 s.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and "JobScheduler" in repr(thread.function):
                thread.cancel()
        with plain_errors():
            _runs[self.ledger.output].close()
            print(
                summary(self.ledger) if succeeded else f"\n{refusals(self.ledger)}", file=sys.stderr
            )


def _as_named(study: Study) -> Path:
    """The output folder as the user's own rules would name it: links in its path are kept."""
    written = study.folder.resolve() / Path(study.config.output).expanduser()
    written = Path(os.path.normpath(written))
    names = [written, study.output] if written.resolve() == study.output else [study.output]
    return next(
        (n.relative_to(Path.cwd()) for n in names if n.is_relative_to(Path.cwd())), names[0]
    )


def _forced_stages(words: Sequence[str]) -> list[str]:
    """Snakemake forces only the rule that is named, and a stage's own rule merely lists files."""
    named, is_rerun = [], False
    targets_too = any(re.match(r"--force$|-[npkF]*f", word) for word in words)
    for word in words:
        option = re.match(r"--forcerun=?|-[npkfF]*R", word)
        is_rerun = bool(option) if word.startswith("-") else is_rerun
        named += [word[option.end() :] if option else word] if is_rerun or targets_too else []
    return [stage for name in named for stage in TARGETS.get(name, ())]
