"""Take regional values from ready-made tables, and check each person's ICV."""

from typing import TYPE_CHECKING

from graysift.stages.cohort import Cohort, review_notes
from graysift.stages.job import Job
from graysift.study.config_inputs import Measures
from graysift.study.sources import TableSource

if TYPE_CHECKING:
    from numpy import ndarray

    from graysift.study.measures import Measured
    from graysift.study.study import Study


class ReadMeasures(Cohort):
    doing = "Read and checked the tables"
    tables: list[TableSource]
    settings: Measures
    participants: list[str]
    not_regions: list[str]

    def files(self) -> list[str]:
        return [*self.settings.tables, *self.icv.files()]

    def _review(self, job: Job) -> tuple["Measured", "ndarray", dict[str, str], dict[str, str]]:
        """The tables, each person's ICV in mL, and by person what fails and what is flagged."""
        import numpy as np

        from graysift.imaging.icv import against_brain
        from graysift.study.measures import read_measures

        people = self.people
        measured = read_measures(
            job.folder,
            self.tables,
            self.settings,
            people,
            self.participants,
            self.not_regions,
            self.icv.column,
        )
        icv = self.read_icv(job, measured.icv)
        job.notes += measured.notes
        if icv is None:
            return measured, np.full(len(people), np.nan), measured.faults, {}
        job.notes += icv.notes
        impossible, doubtful = against_brain(people, icv.ml, measured.brain_ml)
        if self.icv.needed:
            return measured, icv.ml, icv.faults | impossible | measured.faults, doubtful
        return measured, icv.ml, measured.faults, icv.faults | impossible | doubtful

    def check(self, job: Job) -> None:
        self.stop_for(self._review(job)[2])

    def run(self, job: Job) -> None:
        import numpy as np

        from graysift.stages.tsv import Matrix, write_tsv

        people = self.people
        measured, icv_ml, faults, flags = self._review(job)
        write_tsv(
            job.create("qc/scans.tsv"),
            {
                "participant_id": people,
                "status": [
                    "failed" if p in faults else "flagged" if p in flags else "ok" for p in people
                ],
                "problems": [faults.get(person) for person in people],
                "flags": [flags.get(person) for person in people],
                "icv_ml": icv_ml,
            },
        )
        self.stop_for(faults)
        job.notes += review_notes(len(faults), len(flags.keys() - faults.keys()))

        kept = np.array([person not in faults for person in people])
        tables = measured.tables
        regions = [region for table in tables for region in table.regions]
        values = np.hstack([table.values[kept] for table in tables])
        ids = [person for person in people if person not in faults]
        Matrix(ids, regions, values).write(job.create("volumes/volumes.tsv"))
        write_tsv(
            job.create("volumes/regions.tsv"),
            {
                "region": regions,
                "table": [table.name for table in tables for _ in table.regions],
                "unit": [table.unit for table in tables for _ in table.regions],
            },
        )


def plan(study: "Study", measures: Measures, cohort: Cohort) -> ReadMeasures:
    itself = study.path(study.config.participants) in map(study.path, measures.tables)
    if itself and measures.regions is None:
        raise study.error(
            "measures.regions",
            "the participants table is among the measures, so give a pattern for its regions.",
        )
    sources = [study.source(table) for table in measures.tables]
    tables = [] if itself else [source.open(study.folder)[0] for source in sources]
    described = [c for c in study.participants.columns if any(table.find(c) for table in tables)]
    return ReadMeasures(
        **dict(cohort),
        tables=sources,
        settings=measures.model_copy(update={"where": {}}),
        participants=study.ids,
        not_regions=[*described, study.config.icv.column or ""],
    )
