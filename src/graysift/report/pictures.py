"""Pixels that graysift has coloured itself, shown without axes and without resampling."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.transforms import Affine2D, Bbox

Bounds = tuple[float, float, float, float]
"""Left, bottom, width and height."""


class Picture(Artist):
    """Bytes of rows × columns × RGBA, the top row first, which fill `bounds`."""

    def __init__(self, pixels: np.ndarray, bounds: Bounds) -> None:
        super().__init__()
        self.pixels, self.bounds = pixels, bounds
        self.set_clip_on(False)

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return Bbox.from_bounds(*self.bounds).transformed(self.get_transform())

    def draw(self, renderer: Any) -> None:
        if not self.get_visible():
            return
        box, pen = self.get_window_extent(), renderer.new_gc()
        if renderer.option_scale_image():  # PDF and SVG keep the pixels as they are.
            stretch = Affine2D().scale(box.width, -box.height).translate(0, box.height)
            renderer.draw_image(pen, box.x0, box.y0, np.ascontiguousarray(self.pixels), stretch)
        else:
            x, y, x_end, y_end = np.round(box.extents).astype(int)
            renderer.draw_image(pen, x, y, _nearest(self.pixels[::-1], y_end - y, x_end - x))
        pen.restore()


def _nearest(rgba: np.ndarray, height: int, width: int) -> np.ndarray:
    pixels = np.ascontiguousarray(rgba).view(np.uint32)
    for axis, length in enumerate((height, width)):
        if length != pixels.shape[axis]:
            nearest = (np.arange(length) + 0.5) * pixels.shape[axis] / max(length, 1)
            pixels = pixels.take(nearest.astype(int), axis)
    return pixels.view(np.uint8)


def as_bytes(rgb: np.ndarray) -> np.ndarray:
    """… × RGB from 0 to 1, as opaque … × RGBA."""
    rgba = np.full((*rgb.shape[:-1], 4), 255, np.uint8)
    rgba[..., :3] = 255 * rgb
    return rgba
