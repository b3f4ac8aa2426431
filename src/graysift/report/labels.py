"""Many short texts as one artist. A `Text` costs ten times as much, and a tick thirty."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from graysift.report.lettering import text_width
from graysift.report.palette import INK


class Label(NamedTuple):
    text: str
    x: float
    y: float
    size: float = 7
    anchor: float = 0
    """The share of its length that lies before x."""
    colour: str = INK
    upright: bool = False


class Labels(Artist):
    """Each one's place is on its baseline."""

    zorder = 3  # as text has

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        super().__init__()
        self.labels = list(labels)
        self.set_clip_on(False)

    def draw(self, renderer: Any) -> None:
        pen, colour, height = renderer.new_gc(), None, renderer.get_canvas_width_height()[1]
        for label, x, y in self._placed(renderer.points_to_pixels(1)):
            if label.colour != colour:
                pen.set_foreground(colour := label.colour)
            y = height - y if renderer.flipy() else y
            renderer.draw_text(pen, x, y, label.text, _font(label.size), 90 * label.upright)
        pen.restore()

    def boxes(self) -> Iterator[Bbox]:
        """Each label's, in pixels."""
        scale = self.figure.dpi / 72
        for label, x, y in self._placed(scale):
            length, size = scale * text_width(label.text, label.size), scale * label.size
            yield (
                Bbox.from_bounds(x - 0.76 * size, y, size, length)
                if label.upright
                else Bbox.from_bounds(x, y - 0.24 * size, length, size)
            )

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return Bbox.union(list(self.boxes()) or [super().get_window_extent(renderer)])

    def _placed(self, scale: float) -> Iterator[tuple[Label, float, float]]:
        """With the start of its baseline, at `scale` pixels a point."""
        if not (self.labels and self.get_visible()):
            return
        places = self.get_transform().transform([(each.x, each.y) for each in self.labels])
        for label, (x, y) in zip(self.labels, places.tolist(), strict=True):
            before = label.anchor and label.anchor * scale * text_width(label.text, label.size)
            yield (label, x, y - before) if label.upright else (label, x - before, y)


@cache
def _font(size: float) -> FontProperties:
    return FontProperties(size=size)
