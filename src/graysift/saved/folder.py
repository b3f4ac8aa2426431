"""Open a results folder, and tell whether its run finished."""

import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from graysift.display import Summarised, Summary
from graysift.errors import InputError, counted, listing, some, suggestion
from graysift.pipeline.ledger import PRIVATE, Ledger
from graysift.pipeline.ownership import FORMAT
from graysift.pipeline.previous import PREVIOUS, Previous
from graysift.saved.ranking import FirstFormatRanking, SavedRanking
from graysift.stages.tsv import read_tsv

_SETTINGS = "config.resolved.yaml"
_ON_REQUEST = ("simulate/", "plan")
"""Jobs that no run does unless it is asked to."""


@dataclass(frozen=True, eq=False, repr=False)
class SavedResults(Summarised):
    """The result of `load_results`. A table is read when it is first asked for.

    Attributes:
        folder: The results folder.
        config: The settings that ran, with every default filled in.
        comparisons: By name, each with the tables and plots of `rank_regions`' result.
        unfinished: The jobs that failed, did not run or are out of date, each with the reason.
    """

    folder: Path
    config: dict[str, Any]
    comparisons: dict[str, SavedRanking]
    unfinished: dict[str, str]

    @cached_property
    def tables(self) -> list[str]:
        """The name of every table: its path in the folder, without `.tsv`."""
        paths = (path.relative_to(self.folder) for path in self.folder.rglob("*.tsv"))
        current = (path for path in paths if path.parts[0] not in (PRIVATE, PREVIOUS))
        return sorted(path.with_suffix("").as_posix() for path in current)

    def table(self, name: str) -> pd.DataFrame:
        """One of `tables`, such as "groups/memory/assignments". IDs and labels stay text."""
        if (name := str(name).removesuffix(".tsv")) not in self.tables:
            raise InputError(
                f"{self.folder} has no table `{name}`.{suggestion(name, self.tables)} "
                "`.tables` lists them."
            )
        return read_tsv(self.folder / f"{name}.tsv")

    @cached_property
    def volumes(self) -> pd.DataFrame:
        """People × regions, as measured."""
        return self.table("volumes/volumes").set_index("participant_id")

    @cached_property
    def normalised(self) -> pd.DataFrame:
        """People × regions, corrected for head size."""
        return self.table("volumes/normalised").set_index("participant_id")

    @cached_property
    def scans(self) -> pd.DataFrame:
        """Each person's checks and ICV."""
        return self.table("qc/scans").set_index("participant_id")

    def _summary(self) -> Summary:
        rows = [
            (name, len(each.groups), len(each.regions), each.regions["finding"].sum())
            for name, each in self.comparisons.items()
        ]
        return Summary(
            f"Results in {self.folder}: {counted(len(rows), 'comparison')}",
            [f"Unfinished: {some(list(self.unfinished))}."] if self.unfinished else [],
            pd.DataFrame(rows, columns=["comparison", "people", "regions", "findings"]),
            "See .comparisons[name], .volumes, .scans, .tables and .table(name).",
        )


def load_results(folder: str | os.PathLike[str], *, unfinished: bool = False) -> SavedResults:
    """Open the output folder of a study. Nothing is computed, and nothing in it is changed.

    Args:
        folder: The config's `output`.
        unfinished: Open it even so, with a warning, and with only the comparisons that finished.

    Raises:
        InputError: If it is no results folder, or its run failed, stopped or is still going.

    Example:
        The project's tests keep the results of a small synthetic study.

        >>> from graysift.bundled import ROOT
        >>> results = load_results(ROOT / "tests/saved/format_1/results")
        >>> ranking = results.comparisons["patients"]
        >>> ranking.regions.query("finding")["region"].tolist()
        ['Left-Hippocampus']
        >>> figure = ranking.plot("Left hippocampus")
    """
    ledger = Ledger(output := Path(folder).expanduser().resolve())
    study = ledger.read("study") if output.is_dir() else None
    if study and study["format"] > FORMAT:
        raise InputError(f"{output}: a newer graysift wrote this folder. Upgrade to open it.")
    if not study and not (output / _SETTINGS).is_file():
        raise InputError(
            f"{output} is not a results folder: it has no {_SETTINGS}. Give the folder that the "
            "study's `output` names."
        )
    # A run that only looked, such as a dry run, has left the earlier results whole.
    untouched = bool(Previous(ledger).outdated) and not _undone_by_files(output)
    if untouched:
        stale = "an input, a setting or graysift has changed since these results were written"
        warnings.warn(f"{output}: {stale}. Run the study again to update them.", stacklevel=2)
    undone = _undone(ledger) if study and not untouched else _undone_by_files(output)
    if undone:
        jobs = listing([f"{job}: {why}" for job, why in undone.items()])
        problem = f"{output} is unfinished\n{jobs}\nRun the study again, or wait for it to end."
        if not unfinished:
            raise InputError(f"{problem} With `unfinished=True`, what did finish is opened.")
        warnings.warn(problem, stacklevel=2)

    config = _config(ledger, saved="settings/all" not in undone)
    study_folder = (output / study["config"]).parent if study else output.parent
    comparisons = {}
    for name in config["comparisons"]:
        tables = output / "rankings" / name
        if tables.is_dir() and f"rank/{name}" not in undone:
            kind = SavedRanking if (tables / "effects.tsv").exists() else FirstFormatRanking
            comparisons[name] = kind(output, name, config, study_folder)
    return SavedResults(output, config, comparisons, undone)


def _config(ledger: Ledger, saved: bool) -> dict[str, Any]:
    """The settings are saved last. Until then they stand only in that job's order."""
    if saved and (ledger.output / _SETTINGS).is_file():
        return yaml.safe_load((ledger.output / _SETTINGS).read_bytes())
    if not (issued := ledger.read("orders/settings/all")):
        raise InputError(f"{ledger.output / _SETTINGS} is missing. Run the study again.")
    return (issued.get("order") or issued["settings"])["config"]  # The second is format 1's.


def _undone(ledger: Ledger) -> dict[str, str]:
    records, outdated = ledger.records(), Previous(ledger).outdated
    undone = {}
    for job in (ledger.read("outline") or {"jobs": ["settings/all"]})["jobs"]:
        if job.startswith(_ON_REQUEST):
            continue
        if job not in records:
            undone[job] = "has not run"
        elif records[job].error:
            undone[job] = f"failed; see logs/{job}.log"
        elif job in outdated:
            undone[job] = "is out of date, since an input, a setting or graysift changed"
    return undone


def _undone_by_files(output: Path) -> dict[str, str]:
    """By the files that a run writes last, where the hidden records cannot tell."""
    last = {"report/all": "report.html", "settings/all": _SETTINGS}
    return {job: "has not run" for job, name in last.items() if not (output / name).is_file()}
