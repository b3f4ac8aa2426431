"""A comparison's results painted on an atlas, as NIfTI images."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
import pandas as pd
from isal import isal_zlib
from nibabel.nifti1 import Nifti1Image

from graysift.report.parcellations import Parcellation
from graysift.report.results import ComparisonResults

VOXELS_AT_ONCE = 2**17


def quantities(comparison: ComparisonResults) -> dict[str, pd.Series]:
    """What is mapped, by the name that its file takes. Each is indexed by region."""
    regions = comparison.tested
    found = {"statistic": regions["statistic"]}
    if comparison.permuted:
        found["neglog10_p"] = np.abs(np.log10(regions["p"]))
        found["neglog10_p_fwer"] = np.abs(np.log10(regions["p_fwer"]))
    if comparison.names_outliers:
        compared = comparison.observed.loc[list(comparison.settings["directions"]), regions.index]
        found["outlier_share"] = regions["n_outliers"] / compared.sum()
    return found


def painted(atlas: Parcellation, maps: Sequence[pd.Series]) -> list[bytes]:
    """A .nii.gz of each: a region's value in its voxels, and 0 elsewhere and where untested.

    They are packed a slab at a time. nibabel would make each whole, and take ten times as long.
    """
    assert atlas.volume is not None
    header = Nifti1Image(np.broadcast_to(np.float32(0), atlas.volume.shape), atlas.affine).header
    header.set_xyzt_units("mm")
    header.set_slope_inter(1, 0)
    header.write_to(start := BytesIO())
    lookups = [np.r_[0, each.reindex(atlas.regions).fillna(0)].astype(np.float32) for each in maps]
    packers = [isal_zlib.compressobj(wbits=31) for _ in maps]
    files = [[packer.compress(start.getvalue())] for packer in packers]
    volume = atlas.volume.ravel(order="F")
    for slab in np.split(volume, range(VOXELS_AT_ONCE, len(volume), VOXELS_AT_ONCE)):
        inside, voxels = np.flatnonzero(slab > 0), np.zeros(len(slab), np.float32)
        places = slab[inside].astype(np.intp)
        for lookup, packer, file in zip(lookups, packers, files, strict=True):
            voxels[inside] = lookup[places]
            file.append(packer.compress(voxels.data))
    return [b"".join([*file, packer.flush()]) for file, packer in zip(files, packers, strict=True)]
