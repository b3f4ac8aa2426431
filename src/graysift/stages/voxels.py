"""Test every voxel for one comparison."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from graysift.imaging.sources import MapSettings, files_of
from graysift.outliers.settings import Contrast
from graysift.stages.compared import Compared, naming_the_comparison
from graysift.stages.job import Job, Order
from graysift.stages.maps import Atlases, Maps
from graysift.voxels.settings import NATIVE, VoxelSettings

if TYPE_CHECKING:
    from graysift.study.study import Study
    from graysift.voxels.ranking import VoxelMaps


class RankVoxels(Order):
    doing = "Tested voxels"
    compared: Compared
    contrast: Contrast
    settings: VoxelSettings
    maps: Maps
    mask: str | None
    icv_method: str

    def files(self) -> Iterator[str]:
        yield from self.maps.files()
        yield from map(str, files_of(Path(self.mask))) if self.mask else ()

    def check(self, job: Job) -> None:
        if self.mask:
            from graysift.imaging.reading import read_image

            read_image(job.outside(self.mask))

    def run(self, job: Job) -> None:
        from graysift.stages.tsv import read_tsv
        from graysift.voxels.ranking import rank_voxels

        scans = read_tsv(job.output / "qc/scans.tsv").set_index("participant_id")
        scans, reading = scans[scans["status"] != "failed"], self.maps.settings
        with naming_the_comparison(job):
            found = rank_voxels(
                {person: self.maps.scan(job, person).gm for person in scans.index},
                **self.compared.arguments(job, scans.index),
                **dict(self.contrast) | dict(self.settings),
                **vars(reading),
                icv=None if self.icv_method == "none" else scans["icv_ml"],
                icv_method=self.icv_method,
                mask=self.mask and job.outside(self.mask),
                atlases=self.maps.atlases.sources(job),
                check=False,  # The stage `volumes` has.
                threads=job.threads,
            )
        _write(job, found)


def _write(job: Job, found: "VoxelMaps") -> None:
    import numpy as np

    from graysift.stages.tsv import write_tsv
    from graysift.voxels.inputs import VOXEL_SIZE

    folder = f"voxels/{job.name}"
    for name in ("clusters", "cluster_regions", "people", "tests", "left_out"):
        write_tsv(job.create(f"{folder}/{name}.tsv"), getattr(found, name))
    about = {
        "voxel_mm": np.array(found.mask.header.get_zooms(), float).tolist(),
        "voxel_size_covariate": VOXEL_SIZE in found.covariates,
    }
    job.create(f"{folder}/about.json").write_text(json.dumps(about))
    found.mask.to_filename(job.create(f"{folder}/mask.nii.gz"))
    maps = {
        "statistic": found.statistic,
        "tfce": found.tfce,
        "p_fwer": found.p_fwer,
        "neglog10_p_fwer": found.neglog10_p_fwer,
        "clusters": found.cluster_numbers,
    }
    for name, by_method in maps.items():
        for method, image in by_method.items():
            image.to_filename(job.create(f"{folder}/{method}_{name}.nii.gz"))
    numbers = {method: image.dataobj for method, image in found.cluster_numbers.items()}
    shapes = job.create(f".graysift/clusters/{job.name}.npz")
    np.savez_compressed(shapes, allow_pickle=False, affine=found.mask.affine, **numbers)


def plan(study: "Study", name: str, who: Compared, maps: Maps | None = None) -> RankVoxels:
    """Also fills in the comparison's `voxels`. There are no `maps` if they have a fault."""
    from graysift.study.config import Voxels

    config, key = study.config, f"comparisons.{name}.voxels"
    comparison = config.comparisons[name]
    if config.images is None:
        raise study.error(
            key, "a table of `measures` has no voxels. Give `images`, or remove this."
        )
    if config.images.kind == "native":
        raise study.error(key, f"{NATIVE}.")
    asked = comparison.voxels if isinstance(comparison.voxels, Voxels) else Voxels.checked()
    if "permutations" not in asked.model_fields_set:
        asked.permutations = min(asked.permutations, comparison.permutations)
    with study.blaming(key):
        asked.methods = asked.methods_for(len(comparison.directions))
    comparison.voxels = asked
    return RankVoxels(
        compared=who,
        contrast=Contrast.checked(**comparison.model_dump(include=set(Contrast.model_fields))),
        settings=VoxelSettings.checked(**asked.model_dump(exclude={"mask"})),
        maps=maps or Maps(settings=MapSettings(config.images.kind), atlases=Atlases(), scans={}),
        mask=asked.mask,
        icv_method=config.icv.method or "none",
    )
