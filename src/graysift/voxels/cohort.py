"""Everyone's maps as one array: masked, smoothed and corrected for head size."""

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from nibabel.spatialimages import SpatialImage

from graysift import limits
from graysift.errors import InputError, some
from graysift.imaging import inspection
from graysift.imaging.normalise import normalise
from graysift.imaging.reading import Grid, ImageError, read_image
from graysift.imaging.sources import MapSettings
from graysift.imaging.template import load_template
from graysift.imaging.tissue import TissueMap, read_tissue
from graysift.outliers.statistics import slices
from graysift.progress import track
from graysift.voxels import settings
from graysift.voxels.space import Space

Mask = SpatialImage | str | PathLike[str]

LEAST_GRAY_MATTER = 0.1
MAPS_FOR_THE_MASK = 100
CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class VoxelCohort:
    """People × the voxels of `mask`. The `values` are kept as differences from each voxel's `mean`,
    so that their sums stay accurate in single precision."""

    people: pd.Index
    space: Space
    mask: np.ndarray
    values: np.ndarray
    mean: np.ndarray
    notes: list[str]

    def volumes_in(self, voxels: np.ndarray) -> np.ndarray:
        """Each person's sum over some voxels, in the unit of a region's."""
        sums = np.array([row[voxels].sum(dtype=float) for row in self.values])
        return (sums + self.mean[voxels].sum(dtype=float)) * self.space.grid.voxel_ml


def choose_mask(
    paths: pd.Series, space: Space, reading: MapSettings, given: Mask | None
) -> np.ndarray:
    """The voxels to test: those `given`, or those where the mean map holds gray matter."""
    longest, way_out = max(space.grid.shape), "Write the maps on a coarser grid."
    limits.refuse_past(
        settings.MOST_ALONG_AN_AXIS, longest, "voxels along an axis", "maps", way_out
    )
    if given is None:
        mask = _mean_map(paths, space, reading) > LEAST_GRAY_MATTER
        empty = (
            f"maps: their mean is nowhere above {LEAST_GRAY_MATTER}. Check that they are readable "
            "gray-matter maps on a scale of 0–1, or give a `mask`."
        )
    else:
        mask = space.take(*_read_mask(given), order=0) > 0
        empty = "mask: none of its non-zero voxels lies in the maps. Use a mask in MNI space."
    if not (voxels := int(np.count_nonzero(mask))):
        raise InputError(empty)
    way_out = "Use a smaller `mask`, or maps on a coarser grid."
    limits.refuse_past(settings.MOST_VOXELS, voxels, "voxels in the mask", "maps", way_out)
    what = f"values ({len(paths):,} people × {voxels:,} voxels)"
    limits.refuse_past(settings.MOST_VALUES, len(paths) * voxels, what, "maps", way_out)
    return mask


def _mean_map(paths: pd.Series, space: Space, reading: MapSettings) -> np.ndarray:
    rows = np.linspace(0, len(paths) - 1, min(len(paths), MAPS_FOR_THE_MASK)).astype(int)
    total = np.zeros(space.grid.shape, order="F")
    for path in paths.iloc[rows]:
        with suppress(ImageError):  # The scan checks, which come next, list all such files.
            gm = read_tissue(path, reading.label)
            total += space.take(gm.counted(reading.threshold).at(), gm.grid, order=0)
    return total / len(rows)


def _read_mask(mask: Mask) -> tuple[np.ndarray, Grid]:
    """1 in the voxels that are neither 0 nor NaN, flat, and their grid."""
    if isinstance(mask, str | PathLike):
        image = read_image(Path(mask).expanduser())
        values, grid = image.values(), image.grid
    elif isinstance(mask, SpatialImage) and mask.shape[3:] in ((), (1,)) and mask.ndim > 2:
        values, grid = np.ravel(mask.dataobj, order="F"), Grid(mask.shape[:3], mask.affine)
    else:
        raise InputError("mask: give one 3D image, as a file's path or as nibabel loads it.")
    return (np.nan_to_num(values) != 0).astype(np.float32), grid


def read_cohort(
    paths: pd.Series,
    space: Space,
    mask: np.ndarray,
    reading: MapSettings,
    head_size: tuple[np.ndarray, str],
    pool: Executor,
) -> VoxelCohort:
    """Read the maps, and correct them by `head_size`: everyone's ICV in mL, and the method."""
    places = np.ravel_multi_index(np.nonzero(mask), mask.shape, order="F")
    values = np.empty((len(paths), len(places)), np.float32)
    seen = np.ones(len(places), bool)

    def read(row: int) -> bool:
        """Fill a person's row, and say whether they have a gap in the mask."""
        gm = read_tissue(paths.iloc[row], reading.label)
        volume = space.take(gm.counted(reading.threshold).at(), gm.grid, order=3)
        values[row] = space.smooth(volume).ravel(order="F")[places]
        if (gaps := _gaps(gm, space)) is None:
            return False
        unseen = space.smooth(gaps)[mask] > inspection.MOST_MISSING
        seen[unseen] = False
        return bool(unseen.any())

    has_gaps = list(track(pool.map(read, range(len(paths))), "Smoothing maps", len(paths)))
    if not (count := int(np.count_nonzero(seen))):
        raise InputError(
            "maps: no voxel of the mask is in view in all of them. Exclude the maps that are cut "
            "off, or that lie in another space."
        )
    notes = []
    if count < len(seen):
        people = some(list(paths.index[has_gaps]), 5)
        notes.append(
            f"{len(seen) - count:,} of the mask's {len(seen):,} voxels were not tested, since they "
            f"lie beyond the field of view or in a hole of NaN in the maps of {people}."
        )
        for row in values:  # in place, since there may be no room for a copy
            row[:count] = row[seen]
        values, mask = values[:, :count], mask.copy()
        mask[mask] = seen
    mean = np.empty(count, np.float32)
    for chunk in slices(count, CELLS_AT_ONCE // len(paths)):
        corrected = normalise(values[:, chunk].astype(float), *head_size)
        mean[chunk] = corrected.mean(axis=0)
        values[:, chunk] = corrected - mean[chunk]
    return VoxelCohort(paths.index, space, mask, values, mean, notes)


def _gaps(gm: TissueMap, space: Space) -> np.ndarray | None:
    """1 where a map says nothing: beyond its field of view, and in holes over gray matter."""
    holes = inspection.solid_holes(gm)
    if holes is not None:
        points = gm.grid.voxel_at(load_template().mm)
        holes = holes if inspection.covers_gray_matter(holes[points] * (points >= 0)) else None
    if holes is None and gm.grid.key == space.grid.key:
        return None
    return space.take(np.zeros_like(gm.values) if holes is None else holes, gm.grid, 0, outside=1)
