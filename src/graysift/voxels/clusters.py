"""The clusters of significant voxels: where each lies, what moved there, and in whom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial import KDTree

from graysift.imaging.atlases import load_atlas
from graysift.imaging.sources import AtlasSource
from graysift.outliers.comparison import Comparison
from graysift.outliers.effects.tables import Effects
from graysift.outliers.methods import ALPHA
from graysift.voxels.cohort import VoxelCohort
from graysift.voxels.inference import MapTest
from graysift.voxels.statistics import VoxelSample

LEAST_SHARE = 0.05
"""A region is named with a cluster if it holds this share of it, or has this share covered."""

CLEAR_LEAN = 2.5  # standard errors
NEAREST = 9

WAYS = {1: "up", -1: "down", 0: "both"}
PLACE = ["cluster", "method", "size", "size_ml", "x", "y", "z", "statistic"]
TESTS = ["p_fwer", "p_fwer_unflagged", "finding"]
SIZES = [name + end for name in ("d", "share", "shift") for end in ("", "_low", "_high")]
EFFECT = ["group", "direction", "verdict", "subset_in_reference", *SIZES, "n_outliers"]
PEOPLE = ["cluster", "participant_id", "group", "value", "outlier", "probability"]
REGIONS = ["cluster", "region", "share_of_cluster", "share_of_region"]


@dataclass(frozen=True)
class Cluster:
    """`voxels` and `peak` are places among the mask's voxels."""

    method: str
    voxels: np.ndarray
    peak: int
    ways: tuple[str, ...]


def find_clusters(
    method: str, test: MapTest, mask: np.ndarray, sample: VoxelSample
) -> list[Cluster]:
    """The significant voxels that touch by faces and lie on the same side, best first."""
    found, places = [], np.argwhere(mask)
    for side, signs in enumerate(test.sides):
        for voxels in _touching(
            np.flatnonzero((test.p_fwer <= ALPHA) & (test.side == side)), places
        ):
            parts = [voxels] if len(signs) == 1 else _by_direction(voxels, places, sample.lean)
            for part in parts:
                peak = int(part[test.tfce[part].argmax()])
                found.append(Cluster(method, part, peak, tuple(WAYS[sign] for sign in signs)))
    return sorted(found, key=lambda cluster: -test.tfce[cluster.peak])


def _touching(voxels: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    """The connected sets among `voxels`. `places` has each voxel's indices on the grid."""
    if not len(voxels):
        return []
    at = (places[voxels] - places[voxels].min(axis=0)).T
    box = np.zeros(at.max(axis=1) + 1, bool)
    box[*at] = True
    numbers = ndimage.label(box)[0][*at]
    return [voxels[members] for members in ndimage.value_indices(numbers).values()]


def _by_direction(voxels: np.ndarray, places: np.ndarray, lean: np.ndarray) -> list[np.ndarray]:
    """Part one group's raised voxels from another's lowered ones, which a test of both can join.

    Each voxel goes the way of most of the nearest that clearly lean, so that strays decide nothing.
    """
    clear = voxels[np.abs(lean[voxels]) > CLEAR_LEAN]
    if len(np.unique(lean[clear] > 0)) < 2:
        return [voxels]
    _, nearest = KDTree(places[clear]).query(places[voxels], k=min(NEAREST, len(clear)))
    raised = np.median(lean[clear[nearest]], axis=1) > 0
    return [part for part in (voxels[raised], voxels[~raised]) if len(part)]


def cluster_numbers(clusters: Sequence[Cluster], method: str, voxels: int) -> np.ndarray:
    """For each voxel, the number of the method's cluster that holds it, or 0."""
    numbers = np.zeros(voxels, np.int32)
    for number, cluster in enumerate(clusters, 1):
        if cluster.method == method:
            numbers[cluster.voxels] = number
    return numbers


@dataclass(frozen=True)
class ClusterTables:
    clusters: pd.DataFrame
    regions: pd.DataFrame
    people: pd.DataFrame


def describe_clusters(
    clusters: Sequence[Cluster],
    tests: Mapping[str, MapTest],
    p_unflagged: Mapping[str, np.ndarray],
    cohort: VoxelCohort,
    comparison: Comparison,
    atlases: Sequence[AtlasSource],
) -> ClusterTables:
    """The tables of `VoxelMaps`. Clusters are numbered from 1, in the order given.

    Only the first of `tests` has findings, since the correction is not across methods.
    """
    columns = [*PLACE, *TESTS, "region", "regions", *EFFECT, "people"]
    if not clusters:
        return ClusterTables(*(pd.DataFrame(columns=names) for names in (columns, REGIONS, PEOPLE)))
    grid = cohort.space.grid
    mm = grid.to_mm(np.array(np.nonzero(cohort.mask)))
    table = pd.DataFrame(
        [
            (
                *(number, c.method, len(c.voxels), len(c.voxels) * grid.voxel_ml, *mm[:, c.peak]),
                float(tests[c.method].statistic[c.peak]),
                tests[c.method].p_fwer[c.peak],
                p_unflagged[c.method][c.voxels].min(),
            )
            for number, c in enumerate(clusters, 1)
        ],
        columns=[*PLACE, *TESTS[:2]],
    ).set_index("cluster")
    regions = _regions(clusters, mm, grid.voxel_ml, atlases)
    effects, people = _effects(clusters, cohort, comparison)
    named = regions[regions[REGIONS[2:]].max(axis=1) >= LEAST_SHARE].groupby("cluster")["region"]
    outliers = people[people["outlier"]].sort_values("probability", ascending=False, kind="stable")
    table = table.join(effects).assign(
        finding=(table["p_fwer_unflagged"] <= ALPHA) & (table["method"] == next(iter(tests))),
        region=named.first(),
        regions=named.agg(", ".join),
        people=outliers.groupby("cluster")["participant_id"].agg(
            lambda ids: ", ".join(map(str, ids))
        ),
    )
    table = table.fillna({"region": "", "regions": "", "people": ""})
    return ClusterTables(table.reset_index()[columns], regions, people)


def _regions(
    clusters: Sequence[Cluster], mm: np.ndarray, voxel_ml: float, sources: Sequence[AtlasSource]
) -> pd.DataFrame:
    """The regions under each cluster's voxel centres: atlas by atlas, the largest part first."""
    rows = []
    for atlas in (load_atlas(source) for source in sources if source.image is not None):
        winners = np.append(atlas.winners.ravel(order="F"), -1)  # −1 also for beyond its grid
        for number, cluster in enumerate(clusters, 1):
            under = winners[atlas.grid.voxel_at(mm[:, cluster.voxels])]
            for place, count in pd.Series(under[under >= 0]).value_counts().items():
                region = atlas.regions[place]
                covered = min(1.0, count * voxel_ml / region.size_ml)
                rows.append((number, region.full_name, count / len(under), covered))
    table = pd.DataFrame(rows, columns=REGIONS)
    return table.sort_values("cluster", kind="stable", ignore_index=True)


def _effects(
    clusters: Sequence[Cluster], cohort: VoxelCohort, comparison: Comparison
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Judge each cluster's volume as a region would be, on the side where the cluster was found."""
    numbered = dict(enumerate(clusters, 1))
    tables, people = [], {}
    for ways in dict.fromkeys(cluster.ways for cluster in clusters):
        volumes = {n: cohort.volumes_in(c.voxels) for n, c in numbered.items() if c.ways == ways}
        significant = pd.Series(ALPHA, list(volumes))
        raw = pd.DataFrame(volumes, cohort.people)
        effects = Effects(replace(comparison, raw=raw), ways, significant)
        leading = effects.table["region"].map(effects.by_region()["verdict_group"])
        tables.append(effects.table[effects.table["group"] == leading].set_index("region")[EFFECT])
        for (number, values), (named, chances) in zip(
            effects.values().items(), effects.named, strict=True
        ):
            probability = np.full(len(values), np.nan)
            probability[named] = chances
            cells = number, cohort.people, comparison.groups.array, values.to_numpy()
            people[number] = pd.DataFrame(
                dict(zip(PEOPLE, (*cells, probability > 0, probability), strict=True))
            )
    return pd.concat(tables), pd.concat([people[n] for n in numbered], ignore_index=True)
