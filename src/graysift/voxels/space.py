"""The grid on which people are compared: how a map is brought onto it, and smoothed there."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from nibabel.nifti1 import Nifti1Image
from scipy import ndimage

from graysift.imaging.reading import Grid

FWHM_PER_SD = np.sqrt(8 * np.log(2))


class Space:
    """A grid, and a Gaussian kernel whose full width at half maximum is `smoothing` mm."""

    def __init__(self, grid: Grid, smoothing: float) -> None:
        self.grid, self.smoothing = grid, smoothing

    @classmethod
    def commonest(cls, grids: Sequence[Grid], smoothing: float) -> "Space":
        key, _ = Counter(grid.key for grid in grids).most_common(1)[0]
        return cls(next(grid for grid in grids if grid.key == key), smoothing)

    def take(self, values: np.ndarray, grid: Grid, order: int, outside: float = 0) -> np.ndarray:
        """Flat `values` on another `grid`, as a volume on this one, by a spline of that `order`.

        A grid that is only flipped, turned or cropped has the same voxels, which are copied.
        """
        volume = values.reshape(grid.shape, order="F")
        if grid.key == self.grid.key:
            return volume
        to_source = np.linalg.inv(grid.affine) @ self.grid.affine
        same_voxels = np.allclose(to_source, np.rint(to_source), atol=1e-4)
        return ndimage.affine_transform(
            volume,
            to_source,
            output=np.empty(self.grid.shape, np.float32, order="F"),
            order=0 if same_voxels else order,
            mode="grid-constant",
            cval=outside,
        )

    def smooth(self, volume: np.ndarray) -> np.ndarray:
        """SciPy's `gaussian_filter`, as a matrix product along each axis, which is much quicker."""
        if not self.smoothing:
            return volume
        along_x, along_y, along_z = self._kernels
        slices = along_y @ (volume.T @ along_x.T)
        return (along_z @ slices.reshape(len(slices), -1)).reshape(slices.shape).T

    @cached_property
    def _kernels(self) -> list[np.ndarray]:
        sds = self.smoothing / FWHM_PER_SD / self.grid.spacing
        return [
            ndimage.gaussian_filter1d(np.eye(length, dtype=np.float32), sd, axis=0)
            for length, sd in zip(self.grid.shape, sds, strict=True)
        ]

    def image(self, mask: np.ndarray, values: np.ndarray, outside: float = 0) -> Nifti1Image:
        """`values` in the voxels of `mask`. Viewers differ in the orientation that they read."""
        volume = np.full(self.grid.shape, outside, values.dtype)
        volume[mask] = values
        image = Nifti1Image(volume, self.grid.affine)
        image.set_sform(self.grid.affine, "mni")
        image.set_qform(self.grid.affine, "mni")
        image.header.set_xyzt_units("mm")
        return image
