"""Fit one grouping's trajectory model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError
from graysift.stages.job import Job, Order
from graysift.study.config_trajectories import Trajectory
from graysift.study.labels import predictor
from graysift.study.sources import TableSource
from graysift.study.visits import read_visits
from graysift.trajectories.settings import TrajectorySettings

if TYPE_CHECKING:
    from graysift.study.study import Study

_TABLES = ("assignments", "groups", "coefficients", "models", "curves", "visits", "left_out")


class FitTrajectories(Order):
    doing = "Fitted trajectories"
    table: TableSource
    model: Trajectory
    participants: list[str]
    predictors: dict[str, list[float | str | None]]

    @property
    def groups(self) -> list[str]:
        """The names that a comparison may use. With `groups: auto`, the fit gives only some."""
        model = self.model
        counts = (
            [count for count in model.counts if count > 1]
            if model.groups == "auto"
            else [model.groups]
        )
        return list(dict.fromkeys(name for count in counts for name in model.group_names(count)))

    def files(self) -> list[str]:
        return [self.table.path]

    def check(self, job: Job) -> None:
        from graysift.trajectories.columns import Columns
        from graysift.trajectories.thin_data import refuse_thin_data
        from graysift.trajectories.visits import read_visits as usable_visits

        with self._reading(job) as (table, where, options):
            settings = TrajectorySettings.checked(**options)
            visits = usable_visits(Columns(table, as_given=True), **where, settings=settings)
            refuse_thin_data(visits, settings)

    def run(self, job: Job) -> None:
        from graysift.stages.tsv import write_tsv
        from graysift.trajectories.fit import fit_trajectories

        with self._reading(job) as (table, where, options):
            # The table's reader has checked the columns, and knows the config's `missing`.
            fit = fit_trajectories(table, **where, **options, as_given=True, threads=job.threads)
        folder = f"groups/{job.name}"
        for name in _TABLES:
            write_tsv(job.create(f"{folder}/{name}.tsv"), getattr(fit, name))
        about = {
            "time_label": fit.time_label,
            "scores": fit.scores,
            "limits": self.model.ends,
            "auto": self.model.groups == "auto",
            "notes": fit.notes,
        }
        job.create(f"{folder}/fit.json").write_text(json.dumps(about, indent=2), encoding="utf-8")
        job.notes += [f"{job.name}: {note}" for note in fit.notes]

    @contextmanager
    def _reading(self, job: Job) -> Iterator[tuple[Any, dict[str, Any], dict[str, Any]]]:
        """The visits, their subject and time, and the settings. Errors then name the file."""
        import pandas as pd

        visits = read_visits(job.folder, self.table, self.model, self.participants, self.predictors)
        job.notes += visits.notes
        options = {key: getattr(self.model, key) for key in TrajectorySettings.model_fields}
        try:
            yield (
                pd.DataFrame(visits.columns),
                {"subject": visits.subject, "time": visits.time},
                options | {"score": None, "scores": visits.scores},
            )
        except InputError as error:
            path = job.outside(self.table.path)
            raise InputError(f"{path}, grouping `{job.name}`: {error}") from None


def plan(study: "Study", model: Trajectory) -> FitTrajectories:
    source = study.source(model.table, model.subject)
    table = source.header(study.folder) if model.membership else None
    elsewhere = [column for column in model.membership if table and not table.find(column)]
    return FitTrajectories(
        table=source,
        model=model,
        participants=study.ids,
        predictors={column: predictor(study.participants, column) for column in elsewhere},
    )
