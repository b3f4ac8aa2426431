"""Fit one grouping's trajectory model."""

import json
from typing import TYPE_CHECKING

from graysift.errors import InputError
from graysift.stages.job import Job, Order
from graysift.study.config_trajectories import Trajectory
from graysift.study.labels import predictor
from graysift.study.sources import TableSource
from graysift.study.visits import Visits, read_visits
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
        return self.model.group_names

    def files(self) -> list[str]:
        return [self.table.path]

    def _visits(self, job: Job) -> Visits:
        return read_visits(job.folder, self.table, self.model, self.participants, self.predictors)

    def check(self, job: Job) -> None:
        job.notes += self._visits(job).notes

    def run(self, job: Job) -> None:
        import pandas as pd

        from graysift.stages.tsv import write_tsv
        from graysift.trajectories.fit import fit_trajectories

        visits = self._visits(job)
        options = {key: getattr(self.model, key) for key in TrajectorySettings.model_fields}
        try:
            fit = fit_trajectories(
                pd.DataFrame(visits.columns),
                subject=visits.subject,
                time=visits.time,
                score=visits.score,
                threads=job.threads,
                **options,
            )
        except InputError as error:
            raise InputError(
                f"{job.outside(self.table.path)}, grouping `{job.name}`: {error}"
            ) from None
        folder = f"groups/{job.name}"
        for name in _TABLES:
            write_tsv(job.create(f"{folder}/{name}.tsv"), getattr(fit, name))
        about = {
            "time_label": fit.time_label,
            "score_label": ", ".join(self.model.score),
            "notes": fit.notes,
        }
        job.create(f"{folder}/fit.json").write_text(json.dumps(about, indent=2), encoding="utf-8")
        job.notes += [*visits.notes, *(f"{job.name}: {note}" for note in fit.notes)]


def plan(study: "Study", model: Trajectory) -> FitTrajectories:
    source = study.source(model.table, model.subject)
    table = source.open(study.folder)[0] if model.membership else None
    elsewhere = [column for column in model.membership if table and not table.find(column)]
    return FitTrajectories(
        table=source,
        model=model,
        participants=study.ids,
        predictors={column: predictor(study.participants, column) for column in elsewhere},
    )
