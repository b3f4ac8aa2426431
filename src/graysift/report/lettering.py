"""Text that fits, and text as shapes. Shaping and hinting each label is half of a figure's cost."""

import re
import textwrap
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.path import Path as Outline

_UNSHAPED = re.compile("[ -~\xa1-\xac\xae-\u024f\u0370-\u0482\u2010-\u2027−≤≥]+")
"""Scripts in which a letter's shape and place do not depend on its neighbours."""


class _Glyph(NamedTuple):
    """At a size of 1."""

    corners: np.ndarray
    strokes: np.ndarray
    advance: float


@dataclass(frozen=True, eq=False)
class Face:
    """A font. Its file would do as a key, but matplotlib's class for those is slow to hash."""

    file: str


face = cache(Face)


@cache
def _usual_face(weight: str) -> Face:
    return face(findfont(FontProperties(weight=weight)))


@lru_cache(maxsize=4096)
def text_width(text: str, size: float, weight: str = "normal") -> float:
    """In points, without kerning."""
    font = _usual_face(weight)
    return size * sum(glyph.advance if (glyph := _glyph(c, font)) else 1.2 for c in text)


def wrapped(
    text: str, width: float, size: float, weight: str = "normal", most: int = 1
) -> list[str]:
    """At most `most` lines within `width` points. The end stays: it often tells left from right."""
    text = " ".join(str(text).split())
    if text and text_width(text, size, weight) <= width:
        return [text]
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


class Lettering(NamedTuple):
    """A line at a size of 1, which starts at the origin on its baseline."""

    outline: Outline
    width: float
    top: float
    bottom: float


@lru_cache(maxsize=512)
def lettering(text: str, font: Face) -> Lettering | None:
    """None if the text needs shaping, or a letter that the font lacks."""
    glyphs = [glyph for character in text if (glyph := _glyph(character, font))]
    if len(glyphs) < len(text) or not _UNSHAPED.fullmatch(text):
        return None
    shapes, strokes, advances = zip(*glyphs, strict=True)
    corners, ends = np.concatenate(shapes), np.cumsum(advances)
    corners[:, 0] += (ends - advances).repeat(list(map(len, shapes)))
    heights = corners[:, 1]
    outline = Outline(corners, np.concatenate(strokes))
    return Lettering(outline, ends[-1], heights.max(initial=0), heights.min(initial=0))


@cache
def _glyph(character: str, font: Face) -> _Glyph | None:
    loaded = get_font(font.file)
    loaded.clear()
    loaded.set_size(100, 72)
    if not loaded.get_char_index(ord(character)):
        return None
    advance = loaded.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536
    corners, strokes = loaded.get_path()
    return _Glyph(corners.reshape(-1, 2) / 100, strokes.astype(np.uint8), advance / 100)
