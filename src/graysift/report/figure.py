"""What the figures share: saving them, showing them in a notebook, and jitter."""

import math
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from matplotlib import figure
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.font_manager import findfont
from matplotlib.transforms import Affine2D

from graysift.report import png
from graysift.report.lettering import Face, Lettering, face, lettering

A = TypeVar("A", bound=Artist)


class Figure(figure.Figure):
    """pyplot does not know of it, so it needs no screen, and is freed like any other object."""

    def add_in_points(self, artist: A) -> A:
        """Add an artist whose places are in points, from the lower left corner."""
        artist.set_transform(Affine2D().scale(1 / 72) + self.dpi_scale_trans)
        artist.set_clip_on(False)
        self.add_artist(artist)
        return artist

    def save(self, path: Path) -> None:
        """In the format that `path` ends in."""
        path.write_bytes(self.png()) if path.suffix == ".png" else self.savefig(path)

    def png(self) -> bytes:
        own, canvas = self.canvas, Canvas(self)
        canvas.draw()
        self.set_canvas(own)
        file = png.encode(np.asarray(canvas.buffer_rgba()), self.dpi)
        # Texts hold on to their renderer, and a figure lasts until the collector finds it.
        RendererAgg.__init__(canvas.renderer, 1, 1, self.dpi)
        return file

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # The width keeps a figure of print resolution at a readable size.
        return self.png(), {"width": round(130 * self.get_figwidth())}


class Canvas(FigureCanvasAgg):
    """For one figure at one size."""

    def __init__(self, figure: figure.Figure) -> None:
        super().__init__(figure)
        self.renderer = _Renderer(*self.get_width_height(physical=True), figure.dpi)

    def get_renderer(self) -> RendererAgg:
        return self.renderer


class _Renderer(RendererAgg):
    """Draws what text it can as `lettering`."""

    def __init__(self, width: int, height: int, dpi: float) -> None:
        super().__init__(width, height, dpi)
        self._fonts: dict[int, Face] = {}

    def _lettering(self, text: str, prop: Any) -> Lettering | None:
        if (font := self._fonts.get(key := hash(prop))) is None:
            font = self._fonts[key] = face(findfont(prop))
        return lettering(text, font)

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        if ismath or not (line := self._lettering(s, prop)):
            return super().get_text_width_height_descent(s, prop, ismath)
        size = self.points_to_pixels(prop.get_size_in_points())
        return size * line.width, size * (line.top - line.bottom), -size * line.bottom

    def draw_text(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, *rest: Any, **more: Any
    ) -> None:
        if any(rest[:1]) or more.get("ismath") or not (line := self._lettering(s, prop)):
            return super().draw_text(gc, x, y, s, prop, angle, *rest, **more)
        size, turn = self.points_to_pixels(prop.get_size_in_points()), math.radians(angle)
        cos, sin = size * math.cos(turn), size * math.sin(turn)
        # A baseline between two rows of pixels would blur every letter.
        place = np.array([[cos, -sin, round(x)], [sin, cos, round(self.height - y)], [0, 0, 1]])
        gc.set_linewidth(0)
        gc.set_snap(False)
        return self.draw_path(gc, line.outline, Affine2D(place), gc.get_rgb())


def jitter(count: int) -> np.ndarray:
    """From −1 to 1. Golden-ratio steps part neighbouring values, and tell nothing of who is who."""
    return 2 * ((np.arange(count) * 0.618034 + 0.5) % 1) - 1
