"""Where a scan's voxels lie in an atlas: by its affine, or by a deformation field.

A placement sums a map over each region (`sums`, in voxels of the map), and knows
each region's share beyond the field of view (`outside`).
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from graysift.imaging.atlases import Atlas
from graysift.imaging.overlap import deposit, exact_overlap, parallel_axes
from graysift.imaging.reading import Grid, ImageError, Voxels, read_header, read_image
from graysift.imaging.template import load_template

CHUNK = 2**16  # points handled at once, so that the temporaries stay in the processor's cache


class Placement(Protocol):
    @property
    def outside(self) -> np.ndarray: ...

    def sums(self, voxels: Voxels) -> np.ndarray: ...


def place_by_affine(atlas: Atlas, grid: Grid) -> Placement:
    """For a map that is in the atlas's space."""
    axes = parallel_axes(atlas.grid, grid)
    return Oblique(atlas, grid) if axes is None else exact_overlap(atlas, grid, axes)


def _cubes(values: np.ndarray, grid: Grid, atlas: Grid) -> Iterator[tuple[np.ndarray, ...]]:
    """Cut the non-zero voxels into pieces about as small as the atlas's: (3 × n indices, mass)."""
    cuts = _cuts(grid, atlas)
    offsets = [(np.arange(count) + 0.5) / count - 0.5 for count in cuts]
    filled = np.flatnonzero(values != 0)
    for start in range(0, len(filled), CHUNK):
        flat = filled[start : start + CHUNK]
        voxels = np.array(np.unravel_index(flat, grid.shape, order="F"), np.float32)
        mass = values[flat] / np.float32(cuts.prod())
        for offset in itertools.product(*offsets):
            yield voxels + np.array(offset, np.float32)[:, None], mass


def _cuts(grid: Grid, atlas: Grid) -> np.ndarray:
    return np.ceil(grid.spacing / max(atlas.spacing.min(), 1.0) - 0.25).clip(1).astype(int)


@dataclass(frozen=True)
class Oblique:
    """A grid at an angle to the atlas's: its voxels are cut up and dropped into the atlas's."""

    atlas: Atlas
    grid: Grid

    def to_atlas_mm(self, voxels: np.ndarray) -> np.ndarray:
        return self.grid.to_mm(voxels)

    def sums(self, voxels: Voxels) -> np.ndarray:
        total = np.zeros(math.prod(self.atlas.grid.shape), np.float32)
        width = float(np.mean(self.grid.spacing / _cuts(self.grid, self.atlas.grid)))
        for pieces, mass in _cubes(voxels.at(), self.grid, self.atlas.grid):
            mm = self.to_atlas_mm(pieces).astype(np.float32)
            deposit(total, self.atlas.grid, mm, mass, width)
        return self.atlas.sums(total)

    def in_view(self, mm: np.ndarray) -> np.ndarray:
        return self.grid.voxel_at(mm) >= 0

    @cached_property
    def outside(self) -> np.ndarray:
        return np.array(
            [
                p.weights[~self.in_view(self.atlas.grid.to_mm(p.voxels))].sum() / p.size
                for p in self.atlas.parcels
            ]
        )


@dataclass(frozen=True)
class Deformed(Oblique):
    """A native map, whose voxels a deformation field carries into the atlas with their volume."""

    deformation: "Deformation"

    def to_atlas_mm(self, voxels: np.ndarray) -> np.ndarray:
        return self.deformation.to_mni(voxels)

    def in_view(self, mm: np.ndarray) -> np.ndarray:
        return self.deformation.reaches(mm)


def _check_direction(path: Path, grid: Grid) -> None:
    """Refuse the field from MNI to native space, which SPM and CAT12 mark in its name and header.

    SPM's Deformations utility names an inverse `y_*` too. That one lies on the native map's grid,
    where a forward field lies on the template's.
    """
    header = read_header(path, volumes=3)
    on_map_grid = header.grid.shape == grid.shape and header.grid.distance_mm(grid) < 0.1
    if not on_map_grid and (path.name.startswith("y_") or header.description == "Deformation"):
        raise ImageError(
            path,
            "it is marked as a field from MNI to native space (`y_`), and is not on the map's "
            "grid; use its inverse, `iy_`, or an inverse based on the native image",
            "wrong_deformation",
        )


class Deformation:
    """SPM's or CAT12's `iy_*.nii`: x × y × z × 1 × 3, the MNI position in mm of each voxel."""

    def __init__(self, path: Path, grid: Grid) -> None:
        """Read the field for a native map on `grid`, which need not be the field's own."""
        _check_direction(path, grid)
        image = read_image(path, volumes=3)
        self._field = [image.values(axis).reshape(image.grid.shape, order="F") for axis in range(3)]
        self._field_grid, self._grid = image.grid, grid
        # The checks bin native voxels, about 2 mm apart, in cells centred on the template's points.
        steps = np.maximum(2.2 // grid.spacing, 1).astype(int)
        self._some = tuple(slice(None, None, step) for step in steps)
        size = 3.0 if grid.spacing.max() <= 2.5 else 6.0
        affine = np.diag([size, size, size, 1.0])
        affine[:3, 3] = (-96, -132, -78)
        self._cells = Grid(tuple(int(mm / size) + 1 for mm in (192, 228, 192)), affine)
        self._cell_of_voxel = self._find_cells()
        self._arrivals = self._per_cell(None)
        self._reached = self._without_gaps(self._arrivals > 0)
        if self.reaches(load_template().mm).mean() < 0.5:
            raise ImageError(
                path,
                "it does not carry the map onto the MNI brain; use this person's `iy_` field, "
                "which holds positions in mm, not displacements",
                "wrong_deformation",
            )

    def to_mni(self, voxels: np.ndarray) -> np.ndarray:
        """The MNI positions of 3 × n fractional voxels of the map; far away where unknown."""
        from scipy.ndimage import map_coordinates  # only native maps pay for this import

        at = self._field_grid.to_voxels(self._grid.to_mm(voxels))
        nearest = np.rint(at)
        inside = ((nearest >= 0) & (nearest < np.array(self._field_grid.shape)[:, None])).all(0)
        if np.abs(at - nearest).max() < 1e-3:
            index = (nearest * inside).astype(np.intp)
            mm = np.array([axis[*index] for axis in self._field])
        else:
            mm = np.array([map_coordinates(f, at, order=1, mode="nearest") for f in self._field])
        return np.where(inside & (np.abs(mm) < 1e3).all(axis=0), mm, np.float32(1e3))

    def reaches(self, mm: np.ndarray) -> np.ndarray:
        """Whether some native voxel lands near each MNI position."""
        return self._reached[self._cells.voxel_at(mm) + 1]

    def sample(self, values: np.ndarray) -> np.ndarray:
        """The mean of the native values that land near each point of the template, or NaN."""
        binned = values.reshape(self._grid.shape, order="F")[self._some].ravel()
        means = self._per_cell(binned) / np.where(self._arrivals, self._arrivals, np.nan)
        return means[self._cells.voxel_at(load_template().mm) + 1]

    def _without_gaps(self, reached: np.ndarray) -> np.ndarray:
        """A shrunken structure is stretched so far that cells inside it can be skipped."""
        from scipy.ndimage import maximum_filter, minimum_filter

        cells = reached[1:].reshape(self._cells.shape[::-1])
        return np.append(False, minimum_filter(maximum_filter(cells, 5), 5))

    def _find_cells(self) -> np.ndarray:
        """The cell of each binned voxel, counted from 1; 0 for none."""
        lines = [np.arange(n)[some] for n, some in zip(self._grid.shape, self._some, strict=True)]
        planes = (np.reshape(np.meshgrid(*lines[:2], z, indexing="ij"), (3, -1)) for z in lines[2])
        cells = [self._cells.voxel_at(self.to_mni(voxels)) + 1 for voxels in planes]
        return np.stack(cells, axis=1).ravel()

    def _per_cell(self, weights: np.ndarray | None) -> np.ndarray:
        totals = np.bincount(self._cell_of_voxel, weights, math.prod(self._cells.shape) + 1)
        totals[0] = 0
        return totals
