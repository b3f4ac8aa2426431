"""The brain behind every slice: nilearn's copy of the ICBM152 2009 T1 template."""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from graysift.imaging.reading import read_image

Points = Iterable[np.ndarray]
"""Their x, y and z in mm, which broadcast together."""


def nilearn_file(name: str) -> Path:
    """One of the files that nilearn ships. Importing its loaders takes longer than a figure."""
    spec = find_spec("nilearn")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "datasets/data" / name


def values_at(volume: np.ndarray, affine: np.ndarray, mm: Points) -> np.ndarray:
    """The nearest voxel's value at each point; 0 off the grid."""
    voxels, inside = [], np.True_
    for row, length in zip(np.linalg.inv(affine), volume.shape, strict=False):
        # Where the grid is not oblique, a plane's index along an axis is only a line.
        along = sum(step * axis for step, axis in zip(row, mm, strict=False) if step)
        index = np.floor(along + row[3] + 0.5).astype(int)
        voxels.append(index.clip(0, length - 1))
        inside = inside & (index == voxels[-1])
    return np.where(inside, volume[*voxels], 0)


def anatomy(mm: Points) -> np.ndarray:
    """The gray level to draw at points in MNI space, from 0 for black to 1 outside the brain.

    It is kept light, so that colours stand out on it.
    """
    brightness = values_at(*_template(), mm) / 255
    return np.where(brightness > 0.2, np.clip(0.3 + 0.72 * brightness, 0, 0.96), 1)


@cache
def _template() -> tuple[np.ndarray, np.ndarray]:
    path = nilearn_file("mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz")
    image = read_image(path)
    return image.stored[0].reshape(image.grid.shape, order="F"), image.grid.affine
