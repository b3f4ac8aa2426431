"""A tissue map, read and made ready to sum."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from graysift.imaging import summing
from graysift.imaging.reading import Grid, Header, ImageError, Voxels, read_image

VOXELS_IN_CACHE = 2**17
STRIDE = 701  # a prime that is the length of no usual axis


@dataclass(frozen=True)
class TissueMap:
    """`voxels` has 0 where the file has NaN; `nan` marks those voxels."""

    header: Header
    voxels: Voxels
    nan: np.ndarray | None
    total_ml: float

    @property
    def grid(self) -> Grid:
        return self.header.grid

    @cached_property
    def values(self) -> np.ndarray:
        """Flat float32."""
        return self.voxels.at()

    def counted(self, threshold: float | None) -> Voxels:
        """What each voxel adds to a volume: its value, or 1 if that is above `threshold`."""
        return (
            self.voxels if threshold is None else Voxels((self.values > threshold).view(np.uint8))
        )

    def some_filled(self) -> np.ndarray:
        """The non-zero values among a few thousand voxels spread over the image."""
        values = self.voxels.at(self._some)
        return values[np.abs(values) > 1e-6]

    @property
    def has_nan_background(self) -> bool:
        """Whether NaN, as in SPM's masked maps, is the usual way to say "no tissue"."""
        empty = self.voxels.at(self._some) == 0
        return self.nan is not None and bool(self.nan[self._some].sum() > 0.75 * empty.sum())

    @property
    def _some(self) -> slice:
        return slice(None, None, STRIDE if len(self.voxels.stored) > 1000 * STRIDE else 7)

    def coarse(self) -> tuple[np.ndarray, np.ndarray]:
        """About every 3 mm: 3 × n positions in mm, and the map's positive values there."""
        steps = np.maximum(np.rint(3 / self.grid.spacing), 1).astype(int)
        volume = self.values.reshape(self.grid.shape, order="F")
        values = volume[:: steps[0], :: steps[1], :: steps[2]]
        voxels = np.indices(values.shape).reshape(3, -1) * steps[:, None]
        return self.grid.to_mm(voxels), np.maximum(values.ravel(), 0).astype(float)

    def centre_mm(self) -> np.ndarray:
        """The centre of mass; of an empty map, the middle of the field of view."""
        mm, mass = self.coarse()
        return np.average(mm, axis=1, weights=mass + 1e-9)

    @property
    def rounding(self) -> float:
        """The step between two stored values; 0 for floats and for unscaled codes."""
        scaled_integers = self.header.dtype.kind in "iu" and self.header.slope != 1
        return abs(self.header.slope) if scaled_integers else 0.0


def read_tissue(path: Path, label: int | None = None) -> TissueMap:
    """Read a probability map or, with `label`, that class of a hard segmentation."""
    image = read_image(path)
    voxels = image.voxels()
    if voxels.stored.dtype.kind == "f" or voxels.stored.dtype not in summing.KINDS:
        voxels = Voxels(image.values())
    total, nan = _zero_nan_and_sum(voxels)
    if not np.isfinite(total):
        raise ImageError(path, "the map holds infinite values; write it again")
    if label is not None:
        voxels = Voxels(_class_of(voxels.at(), label, path))
        total = summing.total(voxels)
    return TissueMap(image.header, voxels, nan, total * image.grid.voxel_ml)


def _zero_nan_and_sum(voxels: Voxels) -> tuple[float, np.ndarray | None]:
    """Set NaN to 0 in place. Returns the sum, and where the NaNs were if there were any."""
    # A map whose first voxel is NaN need not be summed to find that out.
    if not math.isnan(voxels.stored[0]) and not math.isnan(total := summing.total(voxels)):
        return total, None
    total, nan = 0.0, np.empty(len(voxels.stored), bool)
    for start in range(0, len(nan), VOXELS_IN_CACHE):
        slab = voxels.stored[start : start + VOXELS_IN_CACHE]
        # Masking the bits takes the same short time wherever the NaNs are.
        bits = slab.view(np.int32)
        bits *= ~np.isnan(slab, out=nan[start : start + VOXELS_IN_CACHE])
        total += summing.total(Voxels(slab))
    return total, nan


def _class_of(values: np.ndarray, label: int, path: Path) -> np.ndarray:
    """1 in the voxels of a class. CAT12's `p0` has fractions between classes, hence rounding."""
    classes = np.rint(values)
    some_filled = values[::11][values[::11] != 0]
    # Even `p0` has many pure voxels in its highest class, which a probability map has not.
    is_soft = np.abs(some_filled - np.rint(some_filled)) > 0.02
    if is_soft.any() and (is_soft.mean() > 0.9 or values.max() < 1.5):
        raise ImageError(
            path,
            "`label` is set, but the map holds probabilities, not classes; remove `label`",
            "wrong_label",
        )
    return (classes == label).view(np.uint8)
