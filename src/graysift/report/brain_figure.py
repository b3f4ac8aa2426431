"""Signed effects by region, on the cortical surface and on slices of the MNI152 template."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_rgb

from graysift.errors import counted
from graysift.imaging.sources import AtlasSource
from graysift.report.brain_views import DPI, GAP, SMALL_WIDTH, WIDTH, Tile, small_tiles, tiles
from graysift.report.figure import Figure
from graysift.report.labels import Label, Labels
from graysift.report.lettering import wrapped
from graysift.report.palette import INK, SOFT
from graysift.report.parcellations import Parcellation, parcellations
from graysift.report.pictures import Picture, as_bytes
from graysift.report.region_names import readable
from graysift.report.wording import listed

# Neither starts pale, so that the smallest finding is still in full colour.
LOWER = LinearSegmentedColormap.from_list("", ["#2bb0f0", "#1565d8", "#0a2a8c"])
HIGHER = LinearSegmentedColormap.from_list("", ["#ffa51f", "#ee4b12", "#9c0b0b"])
NO_DIRECTION = to_rgb("#a23bc4")
MOST_TINT = 0.2
"""How much of its colour a region that is no finding can have."""
SHADES = 40
"""Few enough to halve the size of a PNG file, and too many for the eye to count."""
# Heights are in pixels.
LINE, KEY, SMALL_KEY = 30, 108, 34
POINTS = 72 * WIDTH / DPI
MOST_ROWS, MOST_EMPTY_ROWS = 12, 4
LEAST_LIMIT = 2
"""The scale reaches at least this far, so that small effects never look large."""

Map = tuple[pd.Series, Collection[str]]
"""Signed effects by region, and the findings among them."""


@dataclass(frozen=True)
class Colouring:
    effects: pd.Series
    findings: frozenset[str]
    limit: float
    """Where the scale ends."""

    @property
    def leading(self) -> list[str]:
        """The findings, the largest first."""
        sizes = self.effects[sorted(self.findings)].abs().fillna(0)
        return list(sizes.sort_values(ascending=False, kind="stable").index)

    @property
    def undirected(self) -> bool:
        return bool(self.effects[list(self.findings)].isna().any())

    def colours(self, effects: np.ndarray, found: np.ndarray | np.bool_) -> np.ndarray:
        """RGB for each effect; white, which leaves the anatomy bare, where there is none."""
        size = np.minimum(np.abs(np.nan_to_num(effects)) / self.limit, 1)
        full = np.where(effects[:, None] < 0, LOWER(size), HIGHER(size))[:, :3]
        full[np.isnan(effects)] = NO_DIRECTION
        return 1 - np.where(found, 1, MOST_TINT * size)[:, None] * (1 - full)

    def paint(self, row: Sequence[Tile]) -> Iterator[np.ndarray]:
        """Each tile's RGBA, four bytes to a number."""
        for regions, alike in groupby(row, lambda tile: [None, *tile.regions]):
            effects = self.effects.reindex(regions).to_numpy()
            found = np.array([region in self.findings for region in regions])
            tested = np.where(found | ~np.isnan(effects), np.arange(len(found)), 0).astype(np.int32)
            shades = np.linspace(0, 1, SHADES + 1)[:, None]
            palette = as_bytes(self.colours(effects, found)[:, None] * shades).view(np.uint32)
            for tile in alike:
                places = tested.take(tile.places)
                shade = _shade(tile.gray, _borders(places), found.take(places))
                yield palette.take(places * (SHADES + 1) + np.rint(shade * SHADES).astype(np.int32))


def _shade(gray: np.ndarray, borders: np.ndarray, in_finding: np.ndarray) -> np.ndarray:
    # Findings keep only a hint of the anatomy, so that their colour can be read off the key.
    shade = np.where(in_finding, 0.75 + 0.25 * gray, gray)
    shade *= 1 - np.float32(0.12) * borders
    # The outline lies outside a finding, or a thin one would be all black.
    shade[_grown(_grown(in_finding)) & ~in_finding | borders & ~_grown(~in_finding)] = 0.1
    return shade


def brain_figure(
    effects: pd.Series,
    findings: Collection[str],
    atlases: Sequence[AtlasSource] = (),
    *,
    label: str = "Effect",
    title: str = "",
) -> Figure | None:
    """Surfaces and slices: a row for each atlas with a finding, or for all if none has one.

    None if no region has a known place.

    Args:
        effects: Signed, by region. NaN leaves a region bare, as untested, unless it is a finding:
            that is then drawn as having no one direction.
        findings: The regions to outline and draw in full colour. The others are only tinted.
        atlases: Any but the built-in ones and FreeSurfer's, which are known by their names.
        label: What the effects are.
        title: A line above the figure.
    """
    return groups_figure({"": (effects, findings)}, atlases, label=label, title=title)


def groups_figure(
    maps: Mapping[str, Map], atlases: Sequence[AtlasSource], *, label: str, title: str = ""
) -> Figure | None:
    """`brain_figure` with rows for each of several groups, on one scale."""
    colourings, found = _prepare(maps, atlases)
    rows = {
        (f"{group}, {each.title}" if group else each.title, each): colouring
        for group, colouring in colourings.items()
        for each in found
    }
    if not rows:
        return None
    counts = {row: _findings_in(row[1], colouring) for row, colouring in rows.items()}
    telling = sorted(filter(counts.get, rows), key=lambda row: -counts[row])
    kept = telling[:MOST_ROWS] or list(rows)[:MOST_EMPTY_ROWS]
    page, seen = _Page(WIDTH), set[str]()
    page.write(title, size=9, weight="bold")
    for heading, each in filter(kept.__contains__, rows):
        colouring = rows[heading, each]
        page.write(heading, size=8)
        page.place(row := tiles(each, colouring.leading), colouring)
        seen.update(*(tile.shown & colouring.findings for tile in row))
    findings = dict.fromkeys(region for each in colourings.values() for region in each.leading)
    if unseen := [readable(region) for region in findings if region not in seen]:
        note = f"{counted(len(unseen), 'finding')} not in view: {listed(unseen, 4)}."
        page.write(note, size=7, color=SOFT)
    if crowded_out := [heading for heading, _ in telling[MOST_ROWS:]]:
        page.write(f"No room for {'; '.join(crowded_out)}.", size=7, color=SOFT)
    elif len(kept) < len(rows):
        page.write("The groups and atlases that are not drawn have no finding.", size=7, color=SOFT)
    figure = page.figure(foot=KEY)
    _add_key(figure, list(colourings.values()), label)
    return figure


def small_figure(
    maps: Mapping[str, Map], atlases: Sequence[AtlasSource], named: bool
) -> Figure | None:
    """One row for a narrow column, in SDs: of the group and the atlas with the most findings."""
    colourings, found = _prepare(maps, atlases)
    group, colouring = max(colourings.items(), key=lambda item: len(item[1].findings))
    found.sort(key=lambda each: -_findings_in(each, colouring))
    if not found or not _findings_in(found[0], colouring):
        return None
    page, row = _Page(SMALL_WIDTH), small_tiles(found, colouring.leading)
    page.write(group if named else "", size=7.5)
    page.place(row, colouring)
    figure = page.figure(foot=SMALL_KEY)
    height, limit = figure.get_figheight() * DPI, colouring.limit
    bar = as_bytes(colouring.colours(np.linspace(-limit, limit, 100), np.True_)[None])
    figure.add_artist(Picture(bar, (0.2, 10 / height, 0.18, 16 / height)))
    seen = len(colouring.findings & set().union(*(tile.shown for tile in row)))
    total = len(set().union(*(each.findings for each in colourings.values())))
    count = f"In view: {seen:,} of {counted(total, 'finding')}"
    if colouring.undirected:
        count = f"Purple: spread. In view: {seen:,} of {total:,}"
    texts = [(0.19, f"{limit:g} SD lower", "right"), (0.39, f"{limit:g} SD higher", "left")]
    for x, text, side in [*texts, (0.99, count, "right")]:
        figure.text(x, 18 / height, text, size=7, color=INK, ha=side, va="center")
    return figure


def _prepare(
    maps: Mapping[str, Map], atlases: Sequence[AtlasSource]
) -> tuple[dict[str, Colouring], list[Parcellation]]:
    named = {}
    for group, (effects, findings) in maps.items():
        effects = effects.astype(float).rename(str)
        named[group] = effects, frozenset(map(str, findings)) & frozenset(effects.index)
    sizes = np.abs(np.concatenate([effects[list(found)] for effects, found in named.values()]))
    limit = float(np.ceil(np.max(sizes, where=np.isfinite(sizes), initial=LEAST_LIMIT)))
    regions = dict.fromkeys(region for effects, _ in named.values() for region in effects.index)
    found = parcellations(list(regions), atlases)
    found.sort(key=lambda each: (each.surface is None, each.title))
    return {group: Colouring(*each, limit) for group, each in named.items()}, found


def _findings_in(parcellation: Parcellation, colouring: Colouring) -> int:
    return len(colouring.findings.intersection(parcellation.regions))


def _borders(places: np.ndarray) -> np.ndarray:
    return (places != np.roll(places, 1, 0)) | (places != np.roll(places, 1, 1))


def _grown(mask: np.ndarray) -> np.ndarray:
    """By one pixel."""
    grown = mask.copy()
    for wider, own in (grown, mask), (grown.T, mask.T):
        wider[1:] |= own[:-1]
        wider[:-1] |= own[1:]
    return grown


class _Page:
    """Text and pictures from the top down, in pixels, for a figure whose height is not known."""

    def __init__(self, width: int) -> None:
        self._width, self._top = width, GAP
        self._texts: list[tuple[float, float, str, dict[str, Any]]] = []
        self._pictures: list[tuple[int, int, np.ndarray]] = []

    def write(self, text: str, size: float, **style: Any) -> None:
        for line in wrapped(
            text, 72 * self._width / DPI - 10, size, style.get("weight", "normal"), 3
        ):
            self._texts.append((GAP, self._top, line, {"size": size, "color": INK} | style))
            self._top += round(LINE * size / 8)

    def place(self, row: Sequence[Tile], colouring: Colouring) -> None:
        for tile, picture in zip(row, colouring.paint(row), strict=True):
            self._pictures.append((tile.left, self._top + tile.top, picture))
            for x, y, text in tile.captions:
                style = {"size": 6.5, "color": SOFT, "ha": "center"}
                self._texts.append((tile.left + x, self._top + tile.top + y, text, style))
        self._top += max(tile.top + len(tile.gray) for tile in row) + LINE + GAP

    def figure(self, foot: int) -> Figure:
        height = self._top + foot
        figure = Figure(figsize=(self._width / DPI, height / DPI), dpi=DPI)
        # Its rows lie upwards in memory, as a renderer wants them.
        sheet = np.full((height, self._width), 0xFFFFFFFF, np.uint32)[::-1]
        for left, top, picture in self._pictures:
            sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
        figure.add_artist(Picture(sheet[..., None].view(np.uint8), (0, 0, 1, 1)))
        for x, y, text, style in self._texts:
            figure.text(x / self._width, 1 - y / height, text, style, va="top", parse_math=False)
        return figure


def _add_key(figure: Figure, colourings: Sequence[Colouring], label: str) -> None:
    """The scale in full colour, if there is a finding, over the same scale as a tint."""
    colouring = colourings[0]
    height, limit = figure.get_figheight() * DPI, colouring.limit
    kinds = {"Finding": True} if any(each.findings for each in colourings) else {}
    kinds["Not a finding"] = False
    scale = np.linspace(-limit, limit, 200)
    bars = [colouring.colours(scale, np.bool_(found)) for found in kinds.values()]
    bars[-1] *= 0.9  # As on the gray of the brain.
    top = 42 + 24 * len(bars)
    figure.add_artist(
        Picture(as_bytes(np.array(bars)), (0.12, 42 / height, 0.25, (top - 42) / height))
    )
    ends = {0.12: f"−{limit:g} (lower)", 0.245: "0", 0.37: f"+{limit:g} (higher)"}
    labels = [Label(text, x, 18 / height, 6.5, 0.5) for x, text in ends.items()]
    labels += [
        Label(kind, 0.114, (top - 19 - 24 * row) / height, 6.5, 1) for row, kind in enumerate(kinds)
    ]
    figure.add_artist(Labels(labels))

    words = f"{label}. Regions with no border were not tested."
    if any(each.undirected for each in colourings):
        words += " Purple: a finding with no one direction, such as a wider spread."
    words = "\n".join(wrapped(words, 0.54 * POINTS, 7, most=4))
    figure.text(0.44, 56 / height, words, size=7, color=INK, va="center", parse_math=False)
