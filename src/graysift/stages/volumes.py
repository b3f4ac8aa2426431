"""Join the batches, check the scans as a cohort, and write the volumes of those who pass."""

from pathlib import Path
from typing import TYPE_CHECKING

from graysift.errors import Problems
from graysift.imaging.causes import Findings
from graysift.imaging.sources import template_in_name
from graysift.imaging.steps import Steps
from graysift.stages.cohort import Measuring, review_notes
from graysift.stages.job import Job, file_names
from graysift.stages.maps import Maps

if TYPE_CHECKING:
    from pandas import DataFrame

    from graysift.imaging.measurements import Measurements
    from graysift.imaging.review import Review

_UNITS = {
    "modulated_nonlinear": "mL scaled for head size",
    "unmodulated": "GM concentration × mL",
}


class Volumes(Measuring):
    doing = "Checked the scans"
    maps: Maps
    faults: dict[str, Findings]
    """What each person without a scan lacks."""
    batches: list[str]
    check_duplicates: bool

    def files(self) -> list[str]:
        """The maps are known through their batches."""
        return self.icv.files()

    def check(self, job: Job) -> None:
        """All that can be known before a map is read. The built-in atlases are tested."""
        problems, atlases = Problems(), self.maps.atlases
        for source in atlases.sources(job):
            if atlases.named[source.name] != "builtin":
                from graysift.imaging.atlases import load_atlas, load_labels

                with problems.collect():
                    load_labels(source) if source.image is None else load_atlas(source)
        with problems.collect():
            findings = [self.faults.get(person, Findings()) for person in self.people]
            self.stop_for(self.start_review(job, findings)[0].problems())
        problems.raise_any()

    def run(self, job: Job) -> None:
        from graysift.imaging.checks import check_scans
        from graysift.imaging.review import rows_of
        from graysift.imaging.volumes import region_table
        from graysift.stages.tsv import Matrix, write_tsv

        measured = self._in_order(job)
        summed_icv = measured.tissue_ml if self.icv.summed else None
        review, icv_ml = self.start_review(job, measured.findings, summed_icv)
        self.quality.flag(review)
        table = check_scans(review, measured, icv_ml, self.check_duplicates)
        write_tsv(job.create("qc/scans.tsv"), table)
        self._draw_overlays(job, table)

        scans = self.maps.scans
        faults = {
            person: f"{text} ({scans[person]['gm']})" if person in scans else text
            for person, text in review.problems().items()
        }
        self.stop_for(faults, see=f"Details and pictures are in {job.output / 'qc'}.\n")
        job.notes += review_notes(review)
        self._steps(job, review).write(job.create("volumes/steps.json"))

        kept = measured.select(rows_of(review.kept))
        del measured  # A biobank's copy is hundreds of megabytes.
        for name, values in (("volumes", kept.volumes_ml), ("voxel_counts", kept.voxel_counts)):
            Matrix(kept.ids, kept.regions, values).write(job.create(f"volumes/{name}.tsv"))
        regions = region_table(kept).assign(unit=_UNITS.get(self.maps.settings.kind, "mL"))
        write_tsv(job.create("volumes/regions.tsv"), regions)

    def _in_order(self, job: Job) -> "Measurements":
        """Everyone, with their files or without, in the order of the participants table."""
        from graysift.imaging.measurements import Measurements

        paths = [job.output / f".graysift/batches/{name}.npz" for name in self.batches]
        batches = list(map(Measurements.load, paths))
        measured = Measurements.concatenate([*batches, batches[0].unmeasured(self.faults)])
        del batches
        row_of = {person: row for row, person in enumerate(measured.ids)}
        return measured.select([row_of[person] for person in self.people])

    def _steps(self, job: Job, review: "Review") -> Steps:
        named = {template_in_name(Path(files["gm"])) for files in self.maps.scans.values()}
        return Steps(
            "images",
            review.checks,
            review.cohort().sites,
            map_template=named.pop() if len(named) == 1 else None,
            atlas_templates={each.name: each.template for each in self.maps.atlases.sources(job)},
        )

    def _draw_overlays(self, job: Job, review: "DataFrame") -> None:
        """A picture of each flagged scan, and of enough failed ones to show what went wrong."""
        import pandas as pd

        readable = review[review["gm_ml"].notna()]
        failed = readable[readable["status"] == "failed"].head(20)
        pictured = pd.concat([readable[readable["status"] == "flagged"], failed])
        if pictured.empty:
            return
        from graysift.progress import track
        from graysift.report.overlays import overlay_figure

        atlases, maps = self.maps.atlases.sources(job), self.maps.settings
        names = file_names(list(pictured["participant_id"]))
        for row in track(pictured.itertuples(), "Pictures of flagged scans", len(pictured)):
            scan = self.maps.scan(job, row.participant_id)
            figure = overlay_figure(scan, atlases, maps, row.problems or row.flags)
            figure.save(job.create(f"qc/overlays/{names[row.participant_id]}.png"))
