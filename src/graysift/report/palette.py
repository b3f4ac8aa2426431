"""The colours of groups. Colour-blind readers can tell the first seven apart (Okabe & Ito 2008)."""

from collections.abc import Sequence
from colorsys import hls_to_rgb

COLOURS = (
    *("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#B8AE1F"),
    *("#5B21A0", "#882255", "#6B4423", "#14532D", "#0B1F5E"),
)
REFERENCE = "#6E747B"
INK, SOFT, FAINT = "#1d2126", "#59616b", "#e4e6e9"


def group_colours(groups: Sequence[str], reference: str | None = None) -> dict[str, str]:
    """A colour for each group, and gray for the `reference`.

    Pass all of a grouping's groups, in the grouping's own order: a group then has one colour in
    every figure in which it is not the reference.
    """
    return {
        group: REFERENCE if group == reference else _colour(place)
        for place, group in enumerate(groups)
    }


def _colour(place: int) -> str:
    if place < len(COLOURS):
        return COLOURS[place]
    # Golden-ratio steps never return to a hue.
    channels = hls_to_rgb(place * 0.618034 % 1, 0.35 + 0.1 * (place % 3), 0.6)
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)
