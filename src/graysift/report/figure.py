"""What the figures share: showing in a notebook, text that fits, and jitter."""

import textwrap
from functools import cache
from io import BytesIO

import numpy as np
from matplotlib import figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags


class Figure(figure.Figure):
    """pyplot does not know of it, so it needs no screen, and is freed like any other object."""

    def png(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png", dpi="figure")
        return picture.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # The width keeps a figure of print resolution at a readable size.
        return self.png(), {"width": round(130 * self.get_figwidth())}


def jitter(count: int) -> np.ndarray:
    """From −1 to 1. Golden-ratio steps part neighbouring values, and tell nothing of who is who."""
    return 2 * ((np.arange(count) * 0.618034 + 0.5) % 1) - 1


def text_width(text: str, size: float, weight: str = "normal") -> float:
    """In points, without kerning."""
    return size * sum(_advance(character, weight) for character in text)


def wrapped(
    text: str, width: float, size: float, weight: str = "normal", most: int = 1
) -> list[str]:
    """At most `most` lines within `width` points. The end stays: it often tells left from right."""
    text = " ".join(str(text).split())
    for length in range(min(len(text), int(4 * width / size)), 0, -1):
        lines = textwrap.wrap(text[: length * (most + 1)], length)
        if len(lines) > most:
            tail = length // 3
            lines[most - 1 :] = [
                f"{lines[most - 1][: length - tail - 1]}…{text[len(text) - tail :]}"
            ]
        if all(text_width(line, size, weight) <= width for line in lines):
            return lines
    return []


@cache
def _advance(character: str, weight: str) -> float:
    font = get_font(findfont(FontProperties(weight=weight)))
    font.set_size(100, 72)
    if not font.get_char_index(ord(character)):
        return 1.2
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100
