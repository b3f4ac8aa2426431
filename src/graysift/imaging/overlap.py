"""How much of each map voxel lies in each region."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from graysift.imaging.atlases import Atlas
from graysift.imaging.reading import Grid, Voxels
from graysift.imaging.summing import BLOCK, weighted
from graysift.instructions import aligned

# Headers hold float32, so grids that are meant to line up miss by up to this many voxels.
ROUNDING = 1e-4


@dataclass(frozen=True)
class Overlap:
    """A sparse regions × voxels matrix of exact overlaps, in voxels of the map.

    It is stored in blocks of neighbouring voxels, as `summing.weighted` takes it.
    """

    starts: np.ndarray
    weights: np.ndarray
    ends: np.ndarray
    outside: np.ndarray  # each region's share beyond the field of view

    def sums(self, voxels: Voxels) -> np.ndarray:
        return weighted(voxels, self.starts, self.weights, self.ends)


def parallel_axes(atlas: Grid, grid: Grid) -> np.ndarray | None:
    """For each axis of `grid`, the axis of `atlas` along it; None if the grids are oblique."""
    steps = np.abs(np.linalg.solve(grid.affine, atlas.affine)[:3, :3])
    axes = steps.argmax(axis=1)
    drift = (steps.sum(axis=1) - steps.max(axis=1)) * max(atlas.shape)
    return axes if drift.max() < 10 * ROUNDING else None


def exact_overlap(atlas: Atlas, grid: Grid, axes: np.ndarray) -> Overlap:
    """The overlap of two grids with parallel axes.

    Two boxes overlap by the product of their overlaps along each axis, so a region's weights are
    its bounding block multiplied by one small matrix per axis.
    """
    to_map = np.linalg.solve(grid.affine, atlas.grid.affine)
    along = [
        _overlap_on_line(to_map[a, b], to_map[a, 3], atlas.grid.shape[b], grid.shape[a])
        for a, b in enumerate(axes)
    ]
    rows = [_region_row(p.voxels[axes], p.weights, along, grid.shape) for p in atlas.parcels]
    starts, weights = zip(*(_in_blocks(*row, math.prod(grid.shape)) for row in rows), strict=True)
    inside_ml = np.array([weights.sum() for _, weights in rows]) * grid.voxel_ml
    return Overlap(
        np.concatenate(starts),
        np.concatenate(weights, out=aligned((sum(map(len, weights)), BLOCK), np.float32)),
        np.cumsum(list(map(len, starts))),
        1 - inside_ml / [region.size_ml for region in atlas.regions],
    )


def _in_blocks(flat: np.ndarray, weights: np.ndarray, voxels: int) -> tuple[np.ndarray, np.ndarray]:
    """From ascending voxels, each block's first and its weights. None passes the map's end."""
    # Blocks are counted from the start of each run of near voxels, so that few are half empty.
    run = np.maximum.accumulate(flat * (np.diff(flat, prepend=-BLOCK) >= BLOCK))
    first = np.minimum(run + ((flat - run) & -BLOCK), max(voxels - BLOCK, 0))
    is_new = np.diff(first, prepend=-1) > 0
    blocks = np.zeros((np.count_nonzero(is_new), BLOCK), np.float32)
    blocks.ravel()[(is_new.cumsum() - 1) * BLOCK + (flat - first)] = weights
    return first[is_new].astype(np.int32), blocks


def _overlap_on_line(step: float, origin: float, count: int, map_count: int) -> np.ndarray:
    """Map voxels × atlas voxels: the length they share, min(right ends) − max(left ends)."""
    centres = origin + step * np.arange(count)
    map_centres = np.arange(map_count)[:, None]
    right = np.minimum(centres + abs(step) / 2, map_centres + 0.5)
    left = np.maximum(centres - abs(step) / 2, map_centres - 0.5)
    return np.where(right - left > ROUNDING / 10, right - left, 0).astype(np.float32)


def _region_row(
    voxels: np.ndarray, weights: np.ndarray, along: list[np.ndarray], shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the map voxels that a region touches, and its share of each."""
    voxels = voxels.astype(np.int32)
    low, high = voxels.min(axis=1), voxels.max(axis=1) + 1
    nx, ny, nz = high - low
    x, y, z = voxels - low[:, None]
    block = np.zeros(nz * ny * nx, np.float32)
    block[(z * ny + y) * nx + x] = weights
    lines = [line[:, a:b] for line, a, b in zip(along, low, high, strict=True)]
    i, j, k = (np.flatnonzero(line.any(axis=1)).astype(np.int32) for line in lines)
    block = (lines[2][k] @ block.reshape(nz, ny * nx)).reshape(len(k), ny, nx)
    block = ((lines[1][j] @ block).reshape(-1, nx) @ lines[0][i].T).ravel()
    touched = np.flatnonzero(block > 0)
    flat = (k[:, None, None] * shape[1] + j[:, None]) * shape[0] + i
    return flat.ravel()[touched], block[touched]


def deposit(total: np.ndarray, grid: Grid, mm: np.ndarray, mass: np.ndarray, width: float) -> None:
    """Add to flat `total` the `mass` of small cubes centred at `mm`, shared by overlap.

    A cube no wider than a voxel meets at most two along each axis. What falls outside is lost.
    """
    position = grid.to_voxels(mm)
    below = np.floor(position)
    widths = np.minimum(width / grid.spacing, 1).astype(np.float32)[:, None]
    upper = np.clip((position - below - 0.5) / widths + 0.5, 0, 1)
    strides = (1, grid.shape[0], grid.shape[0] * grid.shape[1])
    neighbours = []
    for axis, (length, stride) in enumerate(zip(grid.shape, strides, strict=True)):
        pair = []
        for index, share in ((below[axis], 1 - upper[axis]), (below[axis] + 1, upper[axis])):
            kept = np.clip(index, 0, length - 1)
            pair.append((kept.astype(np.intp) * stride, share * (kept == index)))
        neighbours.append(pair)
    for (i, x_share), (j, y_share), (k, z_share) in itertools.product(*neighbours):
        np.add.at(total, i + j + k, mass * x_share * y_share * z_share)
