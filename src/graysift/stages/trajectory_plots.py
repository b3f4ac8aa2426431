"""Draw one trajectory model."""

import json
from collections.abc import Sequence

from graysift.stages.job import Job, Order


class DrawTrajectories(Order):
    doing = "Drew trajectories"
    formats: Sequence[str]

    def run(self, job: Job) -> None:
        from graysift.report.trajectory_plots import bic_figure, curves_figure, people_figure
        from graysift.stages.tsv import read_tsv

        folder = job.output / "groups" / job.name
        about = json.loads((folder / "fit.json").read_bytes())
        tables = [
            read_tsv(folder / f"{n}.tsv") for n in ("curves", "visits", "assignments", "groups")
        ]
        fit = (*tables, about["time_label"], about["score_label"])
        figures = {"curves": curves_figure(*fit), "people": people_figure(*fit)}
        if len(models := read_tsv(folder / "models.tsv")) > 1:
            figures["bic"] = bic_figure(models)
        for name, figure in figures.items():
            for ending in self.formats:
                figure.savefig(job.create(f"figures/trajectories/{job.name}/{name}.{ending}"))
