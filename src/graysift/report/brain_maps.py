"""A comparison's results painted on an atlas, as NIfTI images."""

import numpy as np
import pandas as pd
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


def painted(atlas: Parcellation, values: pd.Series) -> Nifti1Image:
    """Each region's value in its voxels; 0 outside the atlas and in untested regions."""
    lookup = np.r_[0, values.reindex(atlas.regions).fillna(0)].astype(np.float32)
    image = Nifti1Image(lookup[atlas.volume], atlas.affine)
    image.header.set_xyzt_units("mm")
    return image
