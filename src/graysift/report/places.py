"""Findings of different atlases that are one place in the brain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from graysift.imaging.atlases import Atlas

SHARED = 0.2
"""Two regions are one place if at least this much of the smaller lies in the other."""


def places(findings: pd.DataFrame, atlases: Sequence[Atlas]) -> list[list[str]]:
    """The regions of `findings`, best first, each with the lesser ones that repeat it.

    A region repeats the better one that it shares most with, if both are about the same group
    and direction.
    """
    shares = _shares(findings.index, atlases)
    kinds = findings["verdict_group"].astype(str) + " " + findings["direction"].astype(str)
    found: dict[str, list[str]] = {}
    for region in findings.index:
        near = shares.get(region, {})
        leaders = [other for other in near if other in found and kinds[other] == kinds[region]]
        found.setdefault(max(leaders, key=near.__getitem__, default=region), []).append(region)
    return list(found.values())


def _shares(regions: pd.Index, atlases: Sequence[Atlas]) -> dict[str, dict[str, float]]:
    """For each region, the other atlases' regions that it shares enough with, and how much."""
    shares: dict[str, dict[str, float]] = {}
    for place, atlas in enumerate(atlases[1:], 1):
        winners = atlas.winners.ravel(order="F")
        for other in atlases[:place]:
            for region, parcel in zip(other.regions, other.parcels, strict=True):
                if region.full_name not in regions:
                    continue
                at = atlas.grid.voxel_at(other.grid.to_mm(parcel.voxels))
                under = np.where(at < 0, -1, winners[at])
                voxels = np.bincount(under + 1, parcel.weights, len(atlas.regions) + 1)[1:]
                for each, both_ml in zip(atlas.regions, voxels * other.grid.voxel_ml, strict=True):
                    if (share := both_ml / min(region.size_ml, each.size_ml)) >= SHARED:
                        shares.setdefault(region.full_name, {})[each.full_name] = share
                        shares.setdefault(each.full_name, {})[region.full_name] = share
    return shares
