"""The brain behind every slice: nilearn's copy of the ICBM152 2009 T1 template."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from nibabel.nifti1 import Nifti1Image


def nilearn_file(name: str) -> Path:
    """One of the files that nilearn ships. Importing its loaders takes longer than a figure."""
    spec = find_spec("nilearn")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "datasets/data" / name


def values_at(volume: np.ndarray, affine: np.ndarray, mm: np.ndarray) -> np.ndarray:
    """The nearest voxel's value at points `mm`, whose first axis is x, y, z; 0 off the grid."""
    to_voxels = np.linalg.inv(affine)
    points = mm.reshape(3, -1)
    voxels = np.floor(to_voxels[:3, :3] @ points + to_voxels[:3, 3:] + 0.5).astype(int)
    inside = ((voxels >= 0) & (voxels < np.array(volume.shape)[:, None])).all(axis=0)
    return np.where(inside, volume[*voxels * inside], 0).reshape(mm.shape[1:])


def anatomy(mm: np.ndarray) -> np.ndarray:
    """The gray level to draw at points in MNI space, from 0 for black to 1 outside the brain.

    It is kept light, so that colours stand out on it.
    """
    brightness = values_at(*_template(), mm) / 255
    return np.where(brightness > 0.2, np.clip(0.3 + 0.72 * brightness, 0, 0.96), 1)


@cache
def _template() -> tuple[np.ndarray, np.ndarray]:
    path = nilearn_file("mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz")
    image = Nifti1Image.from_filename(path)
    return image.dataobj.get_unscaled(), image.affine  # type: ignore[attr-defined]
