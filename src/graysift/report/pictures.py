"""Pixels that graysift has coloured itself, shown on axes without matplotlib's resampling."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.transforms import Bbox, IdentityTransform

Extent = tuple[float, float, float, float]


class _Picture(AxesImage):
    def set_data(self, A: Any) -> None:
        """Bytes need no search for invalid values, which takes three copies."""
        self._A, self._imcache, self.stale = np.ma.asarray(np.ascontiguousarray(A)), None, True

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        """Each pixel of the figure takes the nearest of the picture's."""
        left, right, bottom, top = self.get_extent()
        box = Bbox([[left, bottom], [right, top]]).transformed(self.get_transform())
        x, y, x_end, y_end = np.round(box.extents).astype(int)
        bounds = self.axes.bbox.padded(1)
        whole = bounds.contains(x, y) and bounds.contains(x_end, y_end) and x < x_end and y < y_end
        if unsampled or magnification != 1 or not whole or self.get_alpha() is not None:
            return super().make_image(renderer, magnification, unsampled)
        pixels = np.asarray(self.get_array()).view(np.uint32)[::-1, :, 0]
        for axis, length in enumerate((y_end - y, x_end - x)):
            if length != pixels.shape[axis]:
                nearest = (np.arange(length) + 0.5) * pixels.shape[axis] / length
                pixels = pixels.take(nearest.astype(int), axis)
        return np.ascontiguousarray(pixels)[..., None].view(np.uint8), x, y, IdentityTransform()


def show(axes: Axes, rgba: np.ndarray, extent: Extent) -> None:
    """Bytes of rows × columns × RGBA, from left to right and from bottom to top of `extent`."""
    picture = _Picture(axes, interpolation="none", extent=extent, origin="upper")
    picture.set_data(rgba)
    axes.add_image(picture)
    axes.set_xlim(extent[:2])
    axes.set_ylim(extent[2:])


def as_bytes(rgb: np.ndarray) -> np.ndarray:
    """… × RGB from 0 to 1, as opaque … × RGBA."""
    rgba = np.full((*rgb.shape[:-1], 4), 255, np.uint8)
    rgba[..., :3] = 255 * rgb
    return rgba
