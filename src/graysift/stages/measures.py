"""Take regional values from ready-made tables, and check each person's row."""

from typing import TYPE_CHECKING

from graysift.errors import counted, some
from graysift.imaging.steps import Steps
from graysift.stages.cohort import Measuring, review_notes
from graysift.stages.job import Job
from graysift.study.config_inputs import Measures
from graysift.study.sources import TableSource

if TYPE_CHECKING:
    from numpy import ndarray

    from graysift.imaging.review import Review
    from graysift.imaging.table_checks import TableRows
    from graysift.study.measures import Measured
    from graysift.study.study import Study


class ReadMeasures(Measuring):
    doing = "Read and checked the tables"
    tables: list[TableSource]
    settings: Measures
    participants: list[str]
    not_regions: list[str]
    mixed: list[str]
    """The tables that are the participants table too."""
    divides_by_icv: bool

    def files(self) -> list[str]:
        return [*self.settings.tables, *self.icv.files()]

    def check(self, job: Job) -> None:
        from graysift.imaging.table_checks import find_failures

        _, review, rows, icv_ml = self._read(job)
        find_failures(review, rows, icv_ml)
        self.stop_for(review.problems())

    def run(self, job: Job) -> None:
        from graysift.imaging.table_checks import check_rows
        from graysift.stages.tsv import write_tsv

        measured, review, rows, icv_ml = self._read(job)
        self.quality.flag(review)
        write_tsv(job.create("qc/scans.tsv"), check_rows(review, rows, icv_ml))
        self.stop_for(review.problems())
        job.notes += review_notes(review)
        self._write(job, measured, review)

    def _read(self, job: Job) -> tuple["Measured", "Review", "TableRows", "ndarray"]:
        """The tables; a review of what they lack; the rows to check; and each ICV in mL."""
        from graysift.imaging.table_checks import TableRows
        from graysift.study.measures import Wanted, read_measures

        wanted = Wanted(
            self.settings,
            self.people,
            self.participants,
            self.not_regions,
            self.icv.columns,
            self.mixed,
        )
        measured = read_measures(job.folder, self.tables, wanted)
        job.notes += measured.notes
        icv = sum(measured.icv_parts.values()) if self.icv.columns else None
        review, icv_ml = self.start_review(job, measured.findings, icv)
        review.looked_for("no_row")
        units = {column.unit for column in measured.columns}
        hold_volumes = "mL" in units or (self.icv.needed and units != {"mm"})
        names = [column.name for column in measured.columns]
        rows = TableRows(names, measured.values, measured.summaries, hold_volumes)
        return measured, review, rows, icv_ml

    def _write(self, job: Job, measured: "Measured", review: "Review") -> None:
        from graysift.imaging.normalise import LENGTH
        from graysift.stages.tsv import Matrix, write_tsv

        columns, values, zeros = measured.to_rank(review.kept)
        names, units = [column.name for column in columns], [column.unit for column in columns]
        ids = [person for person, kept in zip(self.people, review.kept, strict=True) if kept]
        Matrix(ids, names, values).write(job.create("volumes/volumes.tsv"))
        regions = {"region": names, "table": [column.table for column in columns], "unit": units}
        write_tsv(job.create("volumes/regions.tsv"), regions)
        steps = Steps(
            "tables",
            review.checks,
            review.cohort().sites,
            zeros_as_missing=int(zeros.sum()),
            dropped_columns=dict(measured.dropped),
            undivided_regions=units.count(LENGTH) if self.divides_by_icv else 0,
        )
        steps.write(job.create("volumes/steps.json"))
        if affected := [name for name, count in zip(names, zeros, strict=True) if count]:
            how_many = counted(zeros.sum(), "zero is", "zeros are")
            job.notes.append(
                f"{how_many} taken for a failure to measure, and so as missing, in "
                f"{some(affected, 5)}. If they are real, set `zero_is_missing: false`."
            )
        if steps.undivided_regions:
            how_many = counted(steps.undivided_regions, "thickness is", "thicknesses are")
            job.notes.append(f"{how_many} not divided by ICV, which would only rank head size.")


def plan(study: "Study", measures: Measures, cohort: Measuring) -> ReadMeasures:
    config = study.config
    mixed = [t for t in measures.tables if study.path(t) == study.path(config.participants)]
    sources = [study.source(table) for table in measures.tables]
    tables = [] if mixed else [source.header(study.folder) for source in sources]
    described = [c for c in study.participants.columns if any(table.find(c) for table in tables)]
    if mixed:  # Its holes are read with the measures.
        quality = cohort.quality.model_copy(update={"holes": None})
        cohort = cohort.model_copy(update={"quality": quality})
    return ReadMeasures(
        **dict(cohort),
        tables=sources,
        settings=measures.model_copy(update={"where": {}}),
        participants=study.ids,
        not_regions=[*described, *config.icv.column, *config.quality.pass_if],
        mixed=mixed,
        divides_by_icv=config.icv.method == "ratio",
    )
