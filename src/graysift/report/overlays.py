"""Slices of one scan with the atlas's outline, for judging a flagged scan by eye."""

import textwrap
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from graysift.imaging.atlases import Atlas, load_atlas, load_labels, load_own_atlas
from graysift.imaging.placement import Deformation
from graysift.imaging.reading import Grid, ImageError
from graysift.imaging.sources import AtlasSource, MapSettings, Scan
from graysift.imaging.tissue import TissueMap, read_tissue
from graysift.report.figure import Figure

OUTLINE, NOT_A_NUMBER, OUT_OF_VIEW = "#E69F00", "#0072B2", "#3B2A4A"
MNI_CENTRE = np.array([0.0, -18.0, 10.0])
HALF_WIDTHS_MM = (90, 108, 81)
PIXEL_MM = 0.6
# Each slice: the axis that it cuts, and its distance in mm from the brain's centre.
SLICES = ((2, -34), (2, -4), (2, 30), (1, -40), (1, 4), (0, -28))

Lookup = Callable[[np.ndarray], np.ndarray]  # what is at each of 3 × n positions in mm


def overlay_figure(
    scan: Scan, atlases: Sequence[AtlasSource], settings: MapSettings, caption: str
) -> Figure:
    """The map under the first atlas's outline. A scan that cannot be read gets its cause instead.

    Nothing but `caption` could tell whose scan it is.
    """
    figure = Figure(figsize=(9, 7), dpi=100, facecolor="black")
    _write(figure, 0.985, textwrap.fill(caption, 120, max_lines=3), "top")
    try:
        gm = read_tissue(scan.gm, settings.label)
        region_at = _region_lookup(scan, atlases[0], gm.grid)
    except ImageError as error:
        _write(figure, 0.5, textwrap.fill(f"No picture: {error.cause}.", 120), "center")
        return figure
    native = settings.kind == "native"
    centre = gm.centre_mm() if native else MNI_CENTRE
    filled = gm.some_filled()
    white = max(float(np.quantile(filled, 0.99)), 1e-6) if len(filled) else 1.0
    panels = figure.subplots(2, 3, width_ratios=(180, 180, 216), height_ratios=(216, 162))
    figure.subplots_adjust(0.01, 0.05, 0.99, 0.9, 0.02, 0.02)
    for axes, (axis, offset) in zip(panels.flat, SLICES, strict=True):
        mm = _plane(centre, axis, offset)
        axes.imshow(_picture(gm, white, region_at, mm), origin="lower", interpolation="antialiased")
        _label(axes, axis, centre[axis] + offset)
    legend = f"Orange: {atlases[0].name}.  Blue: NaN.  Purple: outside the field of view."
    _write(figure, 0.015, f"{legend}  White: {white:.2g} or more.", "bottom")
    return figure


def _write(figure: Figure, height: float, text: str, align: str) -> None:
    figure.text(0.015, height, text, color="white", fontsize=9.5, va=align, parse_math=False)


def _label(axes: Axes, axis: int, position: float) -> None:
    axes.set_axis_off()
    left, right = ("back", "front") if axis == 0 else ("L", "R")
    for x, text, align in (
        (0.02, left, "left"),
        (0.5, f"{'xyz'[axis]} = {position:.0f}", "center"),
        (0.98, right, "right"),
    ):
        axes.text(x, 0.99, text, color="white", ha=align, va="top", transform=axes.transAxes)


def _plane(centre: np.ndarray, axis: int, offset: float) -> np.ndarray:
    """3 × rows × columns of positions in mm."""
    lines = [np.arange(-half, half, PIXEL_MM) for half in HALF_WIDTHS_MM]
    lines[axis] = np.array([offset])
    plane = np.array(np.meshgrid(*lines, indexing="ij")).squeeze().transpose(0, 2, 1)
    return plane + centre[:, None, None] + 0.01


def _picture(gm: TissueMap, white: float, region_at: Lookup, mm: np.ndarray) -> np.ndarray:
    points, shape = mm.reshape(3, -1), mm.shape[1:]
    voxels = gm.grid.voxel_at(points).reshape(shape)
    picture = np.repeat(np.clip(gm.values[voxels] / white, 0, 1)[..., None], 3, axis=2)
    if gm.nan is not None:
        picture[gm.nan[voxels]] = to_rgb(NOT_A_NUMBER)
    picture[voxels < 0] = to_rgb(OUT_OF_VIEW)
    regions = region_at(points).reshape(shape)
    border = (regions != np.roll(regions, 1, axis=0)) | (regions != np.roll(regions, 1, axis=1))
    picture[border] = 0.25 * picture[border] + 0.75 * np.array(to_rgb(OUTLINE))
    return picture


def _region_lookup(scan: Scan, source: AtlasSource, grid: Grid) -> Lookup:
    if source.image is None:
        if source.name not in scan.atlas_images:
            raise ImageError(scan.gm, f"there is no label image for the atlas `{source.name}`")
        return _lookup(
            load_own_atlas(source.name, scan.atlas_images[source.name], load_labels(source))
        )
    region_at = _shared_lookup(source, source.image.stat().st_mtime_ns)
    if scan.deformation is None:
        return region_at
    deformation = Deformation(scan.deformation, grid)
    return lambda mm: region_at(deformation.to_mni(grid.to_voxels(mm)))


@lru_cache(maxsize=1)  # one job draws many scans
def _shared_lookup(source: AtlasSource, _modified: int) -> Lookup:
    return _lookup(load_atlas(source))


def _lookup(atlas: Atlas) -> Lookup:
    # The extra entry answers for index −1, outside the atlas.
    winners, grid = np.append(atlas.winners.ravel(order="F"), np.int16(-1)), atlas.grid
    return lambda mm: winners[grid.voxel_at(mm)]
