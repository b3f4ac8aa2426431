"""Draw one comparison's clusters."""

from collections.abc import Sequence

from graysift.stages.job import Job, Order

MOST_DRAWN = 10
"""Of each method's clusters."""


class DrawClusters(Order):
    doing = "Drew clusters"
    formats: Sequence[str]
    grouping: str
    reference: str
    adjusted_for: list[str]
    icv_method: str

    def run(self, job: Job) -> None:
        import numpy as np
        from nibabel.nifti1 import Nifti1Image

        from graysift.report.units import readable_unit
        from graysift.report.voxel_figures import cluster_figure
        from graysift.stages.colours import colours_of
        from graysift.stages.sample import value_labels
        from graysift.stages.tsv import read_tsv, write_tsv

        clusters, people = (
            read_tsv(job.output / f"voxels/{job.name}/{name}.tsv")
            for name in ("clusters", "people")
        )
        shapes = dict(np.load(job.output / f".graysift/clusters/{job.name}.npz"))
        unit, *_ = value_labels(job.output, self.adjusted_for, self.icv_method).values()
        factor, unit = readable_unit(unit)
        people["value"] *= factor
        colours = colours_of(job.output, self.grouping, self.reference)
        colours = {self.reference: colours[self.reference], **colours}
        drawn = clusters.groupby("method").head(MOST_DRAWN)
        for cluster in drawn.to_dict("records"):
            number = cluster["cluster"]
            figure = cluster_figure(
                cluster,
                Nifti1Image(shapes[cluster["method"]], shapes["affine"]),
                people[people["cluster"] == number],
                colours,
                unit,
            )
            for ending in self.formats:
                figure.save(job.create(f"figures/{job.name}/voxels/cluster_{number}.{ending}"))
        files = [f"voxels/cluster_{number}.png" for number in drawn["cluster"]]
        listing = {"cluster": list(drawn["cluster"]), "file": files}
        write_tsv(job.create(f"figures/{job.name}/clusters.tsv"), listing)
