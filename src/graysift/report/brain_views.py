"""The views of one parcellation, laid out as a row of the brain figure. Lengths are in pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from graysift.report.anatomy import Points, anatomy, values_at
from graysift.report.parcellations import Parcellation
from graysift.report.surface import view

T = TypeVar("T")
Places = tuple[np.ndarray, list[int]]
"""`Tile.places` and `Tile.large`."""

DPI, WIDTH, SMALL_WIDTH, GAP = 220, 1560, 980, 12
X_MM, Y_MM = (-76, 76), (78, -110)
HEIGHTS_MM = np.arange(-60, 80, 2)
USUAL_HEIGHTS_MM = (-14, 10, 44, -32, 26, 0, 60, 18, -22, 36, -6)
LEAST_GAP_MM = 8
LEAST_PIXELS = 12
"""A region that covers fewer in every view does not count as shown."""


@dataclass(frozen=True, eq=False)
class Tile:
    left: int
    top: int
    gray: np.ndarray
    places: np.ndarray
    """Each pixel's place in `regions`, from 1."""
    large: list[int]
    """The places that count as shown."""
    regions: Sequence[str | None]
    captions: list[tuple[float, float, str]]
    """The middle of each one's top, from the tile's upper left corner, and its text."""

    @property
    def shown(self) -> set[str]:
        return {region for place in self.large if (region := self.regions[place - 1])}


def _kept(work: Callable[..., T]) -> Callable[..., T]:
    """Work a view out once for all the figures of an atlas."""

    def recall(parcellation: Parcellation, *arguments: Any) -> T:
        if (key := (work, *arguments)) not in parcellation.views:
            parcellation.views[key] = work(parcellation, *arguments)
        return parcellation.views[key]

    return recall


def tiles(parcellation: Parcellation, findings: Sequence[str]) -> list[Tile]:
    """Four surfaces, six slices, or four of each. Slices go through `findings`, the first first."""
    if parcellation.surface is None:
        return slices(parcellation, findings, [], range(0, WIDTH, WIDTH // 6))
    if parcellation.volume is None:
        return surfaces(parcellation, WIDTH, 4)
    cortex = surfaces(parcellation, 520, 2)
    return cortex + slices(parcellation, findings, cortex, range(520, WIDTH, 260))


def small_tiles(best_first: Sequence[Parcellation], findings: Sequence[str]) -> list[Tile]:
    """One row: the surfaces of the first that has any, and slices of the first that has those."""
    cortical = next((each for each in best_first if each.surface is not None), None)
    deep = next((each for each in best_first if each.volume is not None), None)
    if deep is None:
        return surfaces(best_first[0], SMALL_WIDTH, 4)
    cortex = surfaces(cortical, 392, 2) if cortical else []
    return cortex + slices(deep, findings, cortex, range(392 if cortex else 0, SMALL_WIDTH, 196))


def surfaces(parcellation: Parcellation, width: int, columns: int) -> list[Tile]:
    views = [("left", False), ("right", False), ("left", True), ("right", True)]
    if columns == 4:
        views = [views[place] for place in (0, 2, 3, 1)]
    step, found = (width - 2 * GAP) // columns, []
    for place, (side, medial) in enumerate(views):
        seen = view(side, medial, step)
        row, column = divmod(place, columns)
        height = len(seen.gray)
        name = side.title() + ((", medial" if medial else ", lateral") if columns == 4 else "")
        captions = [(step / 2, height + 4.0, name)] if place >= 4 - columns else []
        places = _surface(parcellation, side, medial, step)
        left, top = GAP + column * step, row * height
        found.append(Tile(left, top, seen.gray, *places, parcellation.regions, captions))
    return found


def slices(
    parcellation: Parcellation, findings: Sequence[str], others: list[Tile], lefts: range
) -> list[Tile]:
    """Axial, with the front at the top and the left on the left."""
    place_of = {region: place for place, region in enumerate(parcellation.regions, 1) if region}
    wanted = [place_of[region] for region in findings if region in place_of]
    shown = {place_of.get(region) for tile in others for region in tile.shown}
    areas = _areas(parcellation) * np.array([False, *map(bool, parcellation.regions)])
    heights = slice_heights(areas, sorted(wanted, key=shown.__contains__), len(lefts))
    width, found = lefts.step, []
    for column, z in enumerate(heights):
        places = _slice(parcellation, z, width)
        plain = np.full(places[0].shape, 0.94, np.float32)
        gray = _anatomy(z, width) if parcellation.on_template else plain
        captions = [(width / 2, len(gray) + 4.0, f"z = {z}".replace("-", "−"))]
        captions += [] if column else [(width * 0.1, 10, "L"), (width * 0.9, 10, "R")]
        found.append(Tile(lefts[column], 0, gray, *places, parcellation.regions, captions))
    return found


def slice_heights(areas: np.ndarray, wanted: Sequence[int], count: int) -> list[int]:
    """Heights that cut through as many of `wanted` as can be, and then usual ones.

    `areas` is heights × places. A cut counts if it has a third of the region's largest area.
    """
    share = areas / np.maximum(areas.max(axis=0), 1)
    chosen: list[int] = []
    left = list(wanted)
    while left and len(chosen) < count:
        through = share[:, left] * (share[:, left] >= 1 / 3)
        best = int(np.argmax((through[:, 0] > 0) * (through.sum(axis=1) + through[:, 0])))
        chosen += [int(HEIGHTS_MM[best])] if through[best, 0] else []
        left = [place for place, cut in zip(left[1:], through[best, 1:], strict=True) if not cut]
    totals = areas[:, 1:].sum(axis=1)
    filled = HEIGHTS_MM[totals > 0.08 * totals.max()].tolist()
    for z in [
        *(z for z in USUAL_HEIGHTS_MM if z in filled),
        *sorted(filled, key=abs),
        *USUAL_HEIGHTS_MM,
    ]:
        if len(chosen) < count and all(abs(z - other) >= LEAST_GAP_MM for other in chosen):
            chosen.append(z)
    return sorted(chosen)


@_kept
def _areas(parcellation: Parcellation) -> np.ndarray:
    """Heights × places: how much of each region a slice would show."""
    cuts = (_cut(parcellation, _plane(z, 61)).ravel() for z in HEIGHTS_MM.tolist())
    return np.array([np.bincount(cut, minlength=len(parcellation.regions) + 1) for cut in cuts])


@_kept
def _surface(parcellation: Parcellation, side: str, medial: bool, width: int) -> Places:
    assert parcellation.surface is not None
    return _with_large(view(side, medial, width).labels(parcellation.surface))


@_kept
def _slice(parcellation: Parcellation, z_mm: float, width: int) -> Places:
    return _with_large(_cut(parcellation, _plane(z_mm, width)))


def _with_large(places: np.ndarray) -> Places:
    return places, (1 + np.flatnonzero(np.bincount(places.ravel())[1:] >= LEAST_PIXELS)).tolist()


@lru_cache(maxsize=32)
def _anatomy(z_mm: float, width: int) -> np.ndarray:
    return anatomy(_plane(z_mm, width)).astype(np.float32)


def _plane(z_mm: float, width: int) -> Points:
    height = round(width * (Y_MM[0] - Y_MM[1]) / (X_MM[1] - X_MM[0]))
    return np.linspace(*X_MM, width), np.linspace(*Y_MM, height)[:, None], np.array(z_mm)


def _cut(parcellation: Parcellation, mm: Points) -> np.ndarray:
    assert parcellation.volume is not None and parcellation.affine is not None
    return values_at(parcellation.volume, parcellation.affine, mm)
