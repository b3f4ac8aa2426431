"""Join the batches, check the scans as a cohort, and write the volumes of those who pass."""

from typing import TYPE_CHECKING

from graysift.errors import Problems
from graysift.stages.cohort import Cohort, review_notes
from graysift.stages.job import Job, file_names
from graysift.stages.maps import Maps

if TYPE_CHECKING:
    from pandas import DataFrame

    from graysift.imaging.measurements import Measurements

_UNITS = {
    "modulated_nonlinear": "mL scaled for head size",
    "unmodulated": "GM concentration × mL",
}


class Volumes(Cohort):
    doing = "Checked the scans"
    maps: Maps
    faults: dict[str, str]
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
            icv = self.read_icv(job)
            job.notes += icv.notes if icv else []
            self.stop_for(self.faults, icv.faults if icv and self.icv.needed else {})
        problems.raise_any()

    def run(self, job: Job) -> None:
        from graysift.imaging.volumes import region_table
        from graysift.stages.tsv import Matrix, write_tsv

        measured = self._in_order(job)
        review = self._review(job, measured)
        write_tsv(job.create("qc/scans.tsv"), review)
        self._draw_overlays(job, review)

        failed = review[review["status"] == "failed"]
        faults = {
            person: f"{cause} ({self.maps.scans[person]['gm']})"
            if person in self.maps.scans
            else cause
            for person, cause in zip(failed["participant_id"], failed["problems"], strict=True)
        }
        self.stop_for(faults, see=f"Details and pictures are in {job.output / 'qc'}.\n")
        job.notes += review_notes(len(faults), (review["status"] == "flagged").sum())

        kept = measured.select(
            [row for row, person in enumerate(measured.ids) if person not in faults]
        )
        del measured  # A biobank's copy is hundreds of megabytes.
        for name, values in (("volumes", kept.volumes_ml), ("voxel_counts", kept.voxel_counts)):
            Matrix(kept.ids, kept.regions, values).write(job.create(f"volumes/{name}.tsv"))
        regions = region_table(kept).assign(unit=_UNITS.get(self.maps.settings.kind, "mL"))
        write_tsv(job.create("volumes/regions.tsv"), regions)

    def _in_order(self, job: Job) -> "Measurements":
        """Everyone who has their files, in the order of the participants table."""
        from graysift.imaging.measurements import Measurements

        batches = [job.output / f".graysift/batches/{name}.npz" for name in self.batches]
        measured = Measurements.concatenate([Measurements.load(path) for path in batches])
        row_of = {person: row for row, person in enumerate(measured.ids)}
        return measured.select([row_of[person] for person in self.people if person in row_of])

    def _review(self, job: Job, measured: "Measurements") -> "DataFrame":
        """qc/scans.tsv: the scan checks, with those who lack a file or a usable ICV added."""
        import numpy as np
        import pandas as pd

        from graysift.imaging.checks import review_scans

        people = pd.Index(self.people, name="participant_id")
        tissue_ml = pd.Series(measured.tissue_ml, measured.ids).reindex(people)
        summed = self.icv.summed
        icv = self.read_icv(job, tissue_ml.tolist() if summed else None)
        icv_ml = None if icv is None else pd.Series(icv.ml, people)[measured.ids].to_numpy()
        review = review_scans(measured, icv_ml, self.check_duplicates)
        review = review.set_index("participant_id").reindex(people)
        review[["problems", "flags"]] = review[["problems", "flags"]].fillna("")

        def add(column: str, causes: dict[str, str]) -> None:
            before = review.loc[list(causes), column]
            review.loc[list(causes), column] = [
                "; ".join(filter(None, pair)) for pair in zip(before, causes.values(), strict=True)
            ]

        add("problems", self.faults)
        if icv is not None:
            job.notes += [] if summed else icv.notes
            # A sum of maps is missing only where a map has already failed.
            faults = {p: cause for p, cause in icv.faults.items() if not summed or tissue_ml[p] > 0}
            add("problems" if self.icv.needed else "flags", faults)
        conditions = [review["problems"] != "", review["flags"] != ""]
        return review.assign(
            status=np.select(conditions, ["failed", "flagged"], "ok")
        ).reset_index()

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
            figure.savefig(job.create(f"qc/overlays/{names[row.participant_id]}.png"))
