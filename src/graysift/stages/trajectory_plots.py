"""Draw one trajectory model."""

import json
from collections.abc import Sequence

from graysift.stages.job import Job, Order


class DrawTrajectories(Order):
    doing = "Drew trajectories"
    formats: Sequence[str]

    def run(self, job: Job) -> None:
        from graysift.report.trajectory_plots import FitFigures
        from graysift.stages.tsv import read_tsv

        folder = job.output / "groups" / job.name
        figures = FitFigures(
            curves=read_tsv(folder / "curves.tsv", text=["score"]),
            **{
                n: read_tsv(folder / f"{n}.tsv")
                for n in ("visits", "assignments", "groups", "models")
            },
            time_label=json.loads((folder / "fit.json").read_bytes())["time_label"],
        )
        for kind, draw in figures.by_kind().items():
            if kind != "bic" or len(figures.models) > 1:
                figure = draw()
                for ending in self.formats:
                    figure.save(job.create(f"figures/trajectories/{job.name}/{kind}.{ending}"))
