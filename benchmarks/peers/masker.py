"""Regional volumes as a competent user would script them, with nibabel and `np.bincount`.

Each atlas is resampled once to the maps' grid, by nearest neighbour, and only its labelled voxels
are kept. Each map is then read once, in float32. The script makes no scan checks.
"""

import nibabel as nib
import numpy as np
import pandas as pd
from nibabel.processing import resample_from_to

from graysift.bundled import ATLASES

RIGHT = 100  # added to a Brodmann area's code on the right


def label_images():
    """AAL, and Brodmann split at x = 0, each with its regions' names by code."""
    aal = nib.load(ATLASES / "aal" / "aal.nii.gz")
    rows = [line.split() for line in (ATLASES / "aal" / "aal.txt").read_text().splitlines()]
    yield aal, {int(code): f"aal.{name}" for code, name, _ in rows}

    brodmann = nib.load(ATLASES / "brodmann" / "brodmann.nii.gz")
    codes = np.asarray(brodmann.dataobj)
    areas = np.unique(codes[codes > 0]).tolist()
    x = brodmann.affine[0, 0] * np.arange(codes.shape[0]) + brodmann.affine[0, 3]
    codes[(x > 0)[:, None, None] & (codes > 0)] += RIGHT
    sides = (("L", 0), ("R", RIGHT))
    names = {area + add: f"brodmann.BA{area}_{side}" for area in areas for side, add in sides}
    yield nib.Nifti1Image(codes, brodmann.affine), names


def resample_atlases(path):
    """For each atlas on this map's grid: its labelled voxels, their codes, and names by code."""
    atlases = []
    for image, names in label_images():
        codes = np.asarray(resample_from_to(image, nib.load(path), order=0).dataobj).ravel("F")
        voxels = np.flatnonzero(codes)
        atlases.append((voxels, codes[voxels].astype(np.intp), names))
    return atlases


def volumes(paths, atlases=None):
    """People × 198 regions in mL, a row for each path in order. The maps share one grid."""
    paths = list(paths)
    atlases = atlases or resample_atlases(paths[0])
    rows = []
    for path in paths:
        image = nib.load(path)
        values = image.get_fdata(dtype=np.float32).ravel("F")
        sums = [
            np.bincount(codes, np.nan_to_num(values[voxels], copy=False), max(names) + 1)[[*names]]
            for voxels, codes, names in atlases
        ]
        rows.append(np.concatenate(sums) * abs(np.linalg.det(image.affine)) / 1000)
    return pd.DataFrame(rows, columns=[name for *_, names in atlases for name in names.values()])
