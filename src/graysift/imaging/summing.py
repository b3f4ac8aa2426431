"""Sums of a map's voxels as they are stored. To convert them first would take longer."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from graysift.compiling import kernel
from graysift.imaging.reading import Voxels
from graysift.instructions import bare, instruction, lesser, prefetch, repeated

KINDS = tuple(map(np.dtype, (np.uint8, np.int16, np.float32)))
"""Each is compiled for on first use. Maps of any other kind are converted."""
BLOCK = 8
"""Neighbouring voxels that are weighed at once."""
AHEAD = 96 * BLOCK
"""The weights do not fit in the cache beside a map, so they are asked for this much earlier."""
RUN = 16
"""Terms added in float32 before a sum goes on in float64. That keeps the error near 1e-7."""


def total(voxels: Voxels) -> float:
    """Whole numbers are summed exactly."""
    stored = voxels.stored
    summed = _add_up(stored, np.float32(0) if stored.dtype.kind == "f" else np.int32(0))
    return summed * voxels.slope + len(stored) * voxels.intercept


@kernel(fastmath={"reassoc"})
def _add_up(stored: np.ndarray, zero: Any) -> float:
    found, cells = 0.0, bare(stored)
    for first in range(0, len(stored), 1024):
        part = zero
        for voxel in range(first, lesser(first + 1024, len(stored))):
            part = type(zero)(part + cells[voxel])
        found += part
    return found


def weighted(
    voxels: Voxels, starts: np.ndarray, weights: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """For each region, Σ weights · values over its blocks, the last of which is before `ends`.

    A block has `BLOCK` weights, for the voxels from its place in `starts` on.
    """
    sums, stored = np.zeros(len(ends)), voxels.stored
    stored = stored if len(stored) >= BLOCK else np.resize(stored, BLOCK)
    _weigh(stored, float(voxels.slope), float(voxels.intercept), starts, weights, ends, sums)
    return sums


@kernel
def _weigh(
    stored: np.ndarray,
    slope: float,
    intercept: float,
    starts: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
) -> None:
    start, scale = 0, (np.float32(slope), np.float32(intercept))
    for region in range(len(ends)):
        for first in range(start, ends[region], RUN):
            stop = lesser(first + RUN, ends[region])
            sums[region] += _run(bare(stored), *scale, bare(starts), bare(weights), first, stop)
        start = ends[region]


@instruction
def _run(
    _: Any, stored: Any, slope: Any, intercept: Any, starts: Any, weights: Any, first: Any, end: Any
) -> Any:
    """The blocks from `first` to `end`, in LLVM's portable vectors, which numba does not find."""
    reals, places = (ir.VectorType(kind, BLOCK) for kind in (ir.FloatType(), ir.IntType(32)))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def block(pointer: Any, index: Any) -> Any:
            kind = ir.VectorType(context.get_data_type(pointer[1].dtype), BLOCK).as_pointer()
            return builder.load(builder.bitcast(builder.gep(pointer[0], [index]), kind), align=1)

        times, plus = (repeated(builder, each, BLOCK) for each in values[1:3])
        sums, index = cgutils.alloca_once(builder, reals), cgutils.intp_t
        builder.store(reals(None), sums)
        with cgutils.for_range_slice(builder, values[5], values[6], index(1)) as (each, _):
            voxels = block((values[0], stored), builder.load(builder.gep(values[3], [each])))
            if stored.dtype != types.float32:
                voxels = (builder.sitofp if stored.dtype.signed else builder.uitofp)(voxels, reals)
            voxels = builder.fadd(builder.fmul(voxels, times), plus)
            shares = block((values[4], weights), place := builder.mul(each, index(BLOCK)))
            prefetch(builder, builder.gep(values[4], [builder.add(place, index(AHEAD))]))
            builder.store(builder.fadd(builder.load(sums), builder.fmul(voxels, shares)), sums)
        found = builder.load(sums)
        for bit in (4, 2, 1):
            partners = places([place ^ bit for place in range(BLOCK)])
            found = builder.fadd(found, builder.shuffle_vector(found, found, partners))
        return builder.extract_element(found, places.element(0))

    return types.float32(stored, slope, intercept, starts, weights, first, end), generate
