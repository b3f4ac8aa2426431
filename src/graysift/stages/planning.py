"""Family-wise power against sample size, from a comparison's reference group."""

from collections.abc import Sequence

from graysift.errors import InputError
from graysift.simulation.planning_settings import PlanSettings
from graysift.stages.compared import Compared
from graysift.stages.job import Job, Order


class PlanStudy(Order):
    """A study with no comparison has no `compared`, and all its people are the reference."""

    doing = "Worked out the power"
    settings: PlanSettings
    formats: Sequence[str]
    compared: Compared | None = None
    reference: str | None = None

    def run(self, job: Job) -> None:
        from graysift.report.planning_figure import power_curves
        from graysift.simulation.planning import plan_study
        from graysift.stages.tsv import Matrix, write_tsv

        values, adjustment = Matrix.read(job.output / "volumes/normalised.tsv").frame(), {}
        if self.compared:
            given = self.compared.arguments(job, values.index)
            values = values[(given["groups"] == self.reference) & given["where"]]
            adjustment = {name: given[name] for name in ("covariates", "blocks")}
        settings = dict(self.settings)
        settings["regions"] = list(map(str, self.settings.regions))
        try:
            power = plan_study(values, **settings, **adjustment, as_given=True, threads=job.threads)
        except InputError as error:
            raise InputError(f"`planning` for {job.name}: {error}") from None
        write_tsv(job.create(f"planning/{job.name}/power.tsv"), power)
        by_size = power.pivot(index="size", columns="method", values="power")
        lines = by_size.reset_index().to_string(index=False, float_format="{:.0%}".format)
        folder = job.output / "planning" / job.name
        job.notes.append(f"{job.name}: family-wise power by group size, in {folder}\n{lines}")
        figure = power_curves(power, self._title(power.attrs["people"], values.shape[1]))
        for ending in self.formats:
            figure.save(job.create(f"planning/{job.name}/power.{ending}"))

    def _title(self, people: int, regions: int) -> str:
        from graysift.report.region_names import readable
        from graysift.report.wording import listed

        settings = self.settings
        where = listed((readable(str(each)) for each in settings.regions), 2) or "any one region"
        way = "higher" if settings.direction == "up" else "lower"
        return (
            f"{100 * settings.share:g}% of a group {settings.shift:g} SD {way} in {where}\n"
            f"{regions:,} regions tested; planted in {people:,} reference people"
        )
