"""The voxels of each code in an atlas image: label images, masks and probabilistic atlases."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from graysift import limits
from graysift.imaging.reading import Image, ImageError

# Codes that went through float32 are this close to whole numbers.
CODE_TOLERANCE = 0.02
# See `_ramp_share`.
MOST_RAMP_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Parcel:
    """3 × n voxel indices, too narrow to multiply, and each voxel's share in the region."""

    voxels: np.ndarray
    weights: np.ndarray

    @cached_property
    def size(self) -> float:
        return float(self.weights.sum(dtype=float))

    @property
    def centre(self) -> np.ndarray:
        return self.voxels @ self.weights.astype(float) / self.size


def parcels_of(image: Image, path: Path) -> dict[int, Parcel]:
    """The parcel of each code that has voxels, in order. A 4D image's volumes count from 1."""
    if image.header.volumes > 1:
        parcels = _probabilistic_parcels(image, path)
    else:
        parcels = _label_parcels(image, path)
    if not parcels:
        raise ImageError(path, "it is empty: every voxel is 0")
    return parcels


def _indices(flat: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`np.unravel_index` for the first axis running fastest, in a fifth of its time."""
    flat = flat.astype(np.int32, copy=False)
    row = flat // shape[0]
    plane = row // shape[1]
    narrow = np.int16 if max(shape) < 2**15 else np.int32
    return np.array([flat - row * shape[0], row - plane * shape[1], plane], narrow)


def _probabilistic_parcels(image: Image, path: Path) -> dict[int, Parcel]:
    _check_count(image.header.volumes, path)
    parcels = {}
    entries = 0
    for volume in range(image.header.volumes):
        values = image.values(volume)
        if (values < -CODE_TOLERANCE).any():
            raise ImageError(path, "it has negative values, so it is not an atlas of probabilities")
        if len(flat := np.flatnonzero(values > 0)):
            entries += len(flat)
            way_out = "Set negligible probabilities to 0."
            limits.refuse_past(limits.VOXELS // 4, entries, "non-zero values", path, way_out)
            parcels[volume + 1] = Parcel(_indices(flat, image.grid.shape), values[flat])
    peak = max((parcel.weights.max() for parcel in parcels.values()), default=0)
    if peak > 100 + CODE_TOLERANCE:
        raise ImageError(path, f"its values reach {peak:g}; scale probabilities to 0–1 or 0–100")
    certain = 100 if peak > 1.5 else 1
    return {code: Parcel(p.voxels, p.weights / certain) for code, p in parcels.items()}


def _label_parcels(image: Image, path: Path) -> dict[int, Parcel]:
    header = image.header
    if header.dtype.kind in "iu" and (header.slope, header.intercept) == (1, 0):
        codes = image.stored[0]
    else:
        values = np.nan_to_num(image.values(), posinf=-1, neginf=-1)
        codes = np.rint(values)
        if not _are_codes(values, codes):
            if values.max() <= 1 + CODE_TOLERANCE:  # one mask with soft edges
                return _probabilistic_parcels(image, path)
            raise ImageError(path, f"its codes are not whole numbers, {_INTERPOLATED}")
    if not codes.any():
        return {}
    if codes.min() < 0 or codes.max() >= 2**32:
        raise ImageError(path, "it has negative or vast values, so it is not a label image")
    starts, lengths = _runs(codes, header.grid.shape[0])
    if _ramp_share(codes, _along(starts, lengths)[::7]) > MOST_RAMP_SHARE:
        raise ImageError(path, f"its codes blend into each other at the borders, {_INTERPOLATED}")
    # Narrow integers sort in linear time.
    inside = codes[starts].astype(np.min_scalar_type(int(codes.max())))
    order = np.argsort(inside, kind="stable")
    inside = inside[order]
    firsts = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    _check_count(len(firsts) + 1, path)
    parcels = {}
    for code, runs in zip(inside[[0, *firsts]], np.split(order, firsts), strict=True):
        corners = _indices(starts[runs], header.grid.shape)
        voxels = corners.repeat(lengths[runs], axis=1)
        voxels[0] = _along(corners[0], lengths[runs])
        parcels[int(code)] = Parcel(voxels, np.broadcast_to(np.float32(1), voxels.shape[1]))
    return parcels


def _runs(codes: np.ndarray, row_length: int) -> tuple[np.ndarray, np.ndarray]:
    """The start and length of each stretch of a row that has one code, other than 0."""
    changes = np.empty(len(codes) + 1, bool)
    np.not_equal(codes[1:], codes[:-1], out=changes[1:-1])
    changes[::row_length] = True
    edges = np.flatnonzero(changes)
    filled = codes[edges[:-1]] != 0
    return edges[:-1][filled], np.diff(edges)[filled]


def _along(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every place in the runs."""
    places = (starts - (lengths.cumsum() - lengths)).astype(np.int32).repeat(lengths)
    places += np.arange(len(places), dtype=np.int32)
    return places


def _are_codes(values: np.ndarray, rounded: np.ndarray) -> bool:
    """Whether values are whole numbers, but for having been stored as scaled bytes or int16.

    Spreading 0 to the peak over 255 or 32,767 steps moves each code by up to half a step, and
    leaves it a single value. Interpolation leaves many values around each.
    """
    error = np.abs(values - rounded).max()
    if error <= CODE_TOLERANCE:
        return True
    # Steps of 1 or more have lost the codes.
    step = max((s for s in values.max() / np.array([255, 32767]) if s < 1), default=0)
    return bool(error <= 0.51 * step) and len(np.unique(values)) == len(np.unique(rounded))


_INTERPOLATED = (
    "so it was interpolated or is no atlas; use the original, or resample it by nearest neighbour"
)


def _ramp_share(codes: np.ndarray, flat: np.ndarray) -> float:
    """How many of these voxels look like an interpolated border that was then rounded.

    Such a voxel has background on one side, and a code well above its own on the other.
    """
    before, after = codes.take(flat - 1, mode="clip"), codes.take(flat + 1, mode="clip")
    low, high = np.minimum(before, after), np.maximum(before, after)
    on_border = (low == 0) & (high > 0)
    if on_border.sum() < 100:
        return 0.0
    own, inner = codes[flat][on_border], high[on_border]
    return float(np.mean(own < inner) - np.mean(own > inner))


def _check_count(regions: int, path: Path) -> None:
    limits.refuse_past(limits.REGIONS, regions, "regions", path, "Use a coarser atlas.")
