"""Threshold-free cluster enhancement (Smith & Nichols, 2009) of the voxels above a floor.

TFCE(v) = ∫ extent(v, h)^E · h² dh, from h = 0 to the height of v, where extent(v, h) counts the
voxels joined to v by faces at h or above. Voxels under the floor count as 0.
"""

from typing import NamedTuple

import numpy as np
import tfce
from numba import njit


class Weighting(NamedTuple):
    floor: float
    extent_power: float  # E


class Lattice:
    """Which voxels of a 3D `mask` touch. They are numbered in the order of `volume[mask]`."""

    def __init__(self, mask: np.ndarray) -> None:
        self.size = int(np.count_nonzero(mask))
        # Outside the mask lies one more voxel, which is never chosen.
        numbers = np.full(np.add(mask.shape, 2), self.size, np.uint32)
        numbers[1:-1, 1:-1, 1:-1][mask] = np.arange(self.size)
        faces = [np.roll(numbers, step, axis) for axis in range(3) for step in (1, -1)]
        self._neighbours = np.column_stack([face[1:-1, 1:-1, 1:-1][mask] for face in faces])

    def graph(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `indptr` and `indices` of the sparse adjacency among the `chosen` voxels."""
        return _subgraph(self._neighbours, chosen, np.zeros(self.size + 1, np.int32))

    def enhance(self, heights: np.ndarray, weighting: Weighting) -> tuple[np.ndarray, np.ndarray]:
        """The voxels above the floor, and their TFCE.

        The library is given those voxels alone, as a mesh. On the whole grid it would spend most
        of its time on the zeros.
        """
        above = np.flatnonzero(heights > weighting.floor)
        if not above.size:
            return above, heights[above]
        return above, tfce.tfce(
            heights[above], adjacency=self.graph(above), E=weighting.extent_power, two_sided=False
        )


@njit(cache=True, nogil=True)
def _subgraph(
    neighbours: np.ndarray, chosen: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`places` comes as zeros, and takes each voxel's place among the chosen, counted from 1."""
    for place, voxel in enumerate(chosen):
        places[np.uintp(voxel)] = place + 1
    indptr = np.zeros(len(chosen) + 1, np.int32)
    indices = np.empty(6 * len(chosen) + 1, np.int32)
    count = 0
    for place, voxel in enumerate(chosen):
        for face in range(6):
            other = places[neighbours[np.uintp(voxel), face]]
            # Written whether chosen or not, and overwritten if not: a branch would be a coin toss.
            indices[np.uintp(count)] = other - 1
            count += other > 0
        indptr[place + 1] = count
    return indptr, indices[:count]
