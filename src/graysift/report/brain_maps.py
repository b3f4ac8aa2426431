"""A comparison's results painted on an atlas, as NIfTI images."""

from collections.abc import Iterable, Iterator
from io import BytesIO

import numpy as np
import pandas as pd
from isal import isal_zlib
from nibabel.nifti1 import Nifti1Image

from graysift.report.parcellations import Parcellation
from graysift.report.results import ComparisonResults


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


def painted(atlas: Parcellation, maps: Iterable[pd.Series]) -> Iterator[bytes]:
    """A .nii.gz of each: a region's value in its voxels, and 0 elsewhere and where untested."""
    assert atlas.volume is not None
    voxels = np.zeros(atlas.volume.size, np.float32)
    image = Nifti1Image(voxels.reshape(atlas.volume.shape, order="F"), atlas.affine)
    image.header.set_xyzt_units("mm")
    image.header.set_slope_inter(1, 0)
    image.header.write_to(header := BytesIO())
    places = atlas.volume.ravel(order="F")
    inside = np.flatnonzero(places)
    places = places[inside].astype(np.intp)
    for values in maps:
        lookup = np.r_[0, values.reindex(atlas.regions).fillna(0)].astype(np.float32)
        voxels[inside] = lookup.take(places)
        # nibabel would copy the voxels twice, and its gzip takes twenty times as long.
        packer = isal_zlib.compressobj(wbits=31)
        yield packer.compress(header.getvalue()) + packer.compress(voxels.data) + packer.flush()
