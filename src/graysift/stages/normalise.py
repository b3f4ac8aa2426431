"""Correct the volumes for head size."""

import csv
from typing import TYPE_CHECKING, Literal

from graysift.imaging.sources import MapSettings
from graysift.stages.job import Job, Order

if TYPE_CHECKING:
    from graysift.study.study import Study

IcvMethod = Literal["ratio", "residual", "none"]


class Normalise(Order):
    doing = "Corrected for head size"
    method: str

    def run(self, job: Job) -> None:
        import numpy as np

        from graysift.imaging.normalise import LENGTH, normalise
        from graysift.stages.tsv import Matrix

        volumes = Matrix.read(job.output / "volumes/volumes.tsv")
        scans = Matrix.read(job.output / "qc/scans.tsv", only=["icv_ml"])
        icv_of = dict(zip(scans.ids, scans.values[:, 0], strict=True))
        icv_ml = np.array([icv_of[person] for person in volumes.ids])
        with (job.output / "volumes/regions.tsv").open(encoding="utf-8", newline="") as file:
            units = np.array([row["unit"] for row in csv.DictReader(file, delimiter="\t")])
        values = normalise(volumes.values, icv_ml, self.method, lengths=units == LENGTH)
        Matrix(volumes.ids, volumes.regions, values).write(job.create("volumes/normalised.tsv"))


def choose_method(study: "Study", asked: IcvMethod | None) -> IcvMethod:
    """The study's correction for head size: its own choice, or the one that suits its maps."""
    icv, images = study.config.icv, study.config.images
    keeps_volume = images is not None and MapSettings(images.kind).keeps_volume
    if images is None and asked is None:
        raise study.error(
            "icv.method",
            "with `measures` there is no default. Choose `ratio` or `residual` for volumes, and "
            "`none` for thickness or z-scores.",
        )
    method = asked or ("ratio" if keeps_volume else "none")
    if images and method == "ratio" and not keeps_volume:
        raise study.error(
            "icv.method",
            f"maps of kind `{images.kind}` hold no head size, so `ratio` would put it in. "
            "Use `none`.",
        )
    if icv.wm and not keeps_volume:
        raise study.error(
            "icv",
            "`wm` and `csf` add up to ICV only for `modulated` or `native` maps. Use `column`.",
        )
    if method != "none" and not icv.has_source:
        raise study.error(
            "icv",
            f"the method is `{method}`, which needs each person's ICV. Give `column`, `files`, or "
            "`wm` and `csf`; or set `method: none`.",
        )
    return method
