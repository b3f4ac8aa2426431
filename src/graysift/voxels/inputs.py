"""Check what a voxel-wise test was given, and decide who takes part, before any voxel is read."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from graysift.errors import InputError, listing, some
from graysift.imaging.icv import in_millilitres
from graysift.imaging.reading import Grid, ImageError, read_header
from graysift.imaging.sources import MapSettings, looks_smoothed
from graysift.imaging.volumes import Paths, scans_of
from graysift.outliers.comparison import AsGiven, Comparison, marked, prepare
from graysift.outliers.methods import SMALLEST_GROUP
from graysift.outliers.settings import Contrast

VOXEL_SIZE = "voxel size"


@dataclass(frozen=True)
class Participants:
    """Who takes part. The comparison has no values; the series are in its people's order."""

    comparison: Comparison
    paths: pd.Series
    grids: pd.Series
    flagged: pd.Series

    def notes(self, smoothing: float) -> list[str]:
        notes, covariates = [], self.comparison.covariates
        if covariates is not None and VOXEL_SIZE in covariates:
            notes.append(
                f"The maps' voxels differ in size ({some(covariates[VOXEL_SIZE].unique().tolist())}"
                "), which blurs some more than others. So voxel size is a covariate."
            )
        if smoothing and (names := [path.name for path in self.paths if looks_smoothed(path)]):
            notes.append(
                f"These maps look smoothed, and were smoothed again: {some(names, 3)}. "
                "Set `smoothing` to 0, or use the unsmoothed maps."
            )
        return notes


def take_part(
    maps: Paths,
    groups: pd.Series,
    contrast: Contrast,
    covariates: pd.DataFrame | None,
    blocks: pd.Series | None,
    where: pd.Series | None,
    flagged: pd.Series | None,
    as_given: AsGiven,
) -> Participants:
    paths = pd.Series([scan.gm for scan in scans_of(maps, None, {})], list(maps.keys()))
    joined = partial(prepare, pd.DataFrame({"map": 0.5}, paths.index), groups, contrast)
    try:
        comparison = joined(covariates, blocks, where, as_given)
    except InputError as error:  # The maps stand where `rank_regions` has its values.
        raise InputError(re.sub(r"^values(?=:)|(?<=`)values(?=`)", "maps", str(error))) from None
    grids = _grids(paths.loc[comparison.raw.index])
    if (sizes := _voxel_sizes(grids)).nunique() > 1:
        terms = pd.concat([comparison.covariates, sizes], axis=1)
        sized = joined(terms, blocks, pd.Series(True, sizes.index), True)
        left_out = pd.concat([comparison.left_out, sized.left_out], ignore_index=True)
        comparison = replace(sized, left_out=left_out.drop_duplicates("participant_id"))
    if not comparison.testable:
        counts = [f"`{name}` has {n}" for name, n in comparison.groups.value_counts().items()]
        raise InputError(
            f"groups: each needs {SMALLEST_GROUP} people with a map, but {some(counts)}. "
            "Compare larger groups."
        )
    try:
        _ = comparison.strata  # which refuses a confounded comparison
    except InputError as error:
        way_out = " Or write all maps on one grid." if VOXEL_SIZE in str(error) else ""
        raise InputError(f"{error}{way_out}") from None
    people = comparison.raw.index
    doubtful = flagged is not None and marked("flagged", flagged, paths.index)
    left_out = comparison.left_out.replace({"reason": {"no value in any region": "no map"}})
    return Participants(
        replace(comparison, left_out=left_out),
        paths.loc[people],
        grids.loc[people],
        pd.Series(doubtful, paths.index, name="flagged").loc[people],
    )


def _grids(paths: pd.Series) -> pd.Series:
    """Each map's grid, from its header alone."""
    grids: list[Grid] = []
    faults = []
    for person, path in paths.items():
        try:
            grids.append(read_header(path).grid)
        except ImageError as error:
            faults.append(f"{person}: {error}")
    if faults:
        raise InputError(
            f"{len(faults):,} of {len(paths):,} maps cannot be read:\n{listing(faults)}\n"
            "Fix them, or exclude them from `maps`."
        )
    return pd.Series(grids, paths.index, dtype=object)


def _voxel_sizes(grids: pd.Series) -> pd.Series:
    """Each map's voxel size, in words. A size too rare to adjust for counts as the commonest."""
    sizes = grids.map(lambda grid: "×".join(f"{mm:.3g}" for mm in sorted(grid.spacing)) + " mm")
    common = sizes.map(sizes.value_counts()) >= SMALLEST_GROUP
    return sizes.where(common, sizes.mode().get(0)).rename(VOXEL_SIZE)


def head_size(
    icv: pd.Series | None, method: str | None, reading: MapSettings, people: pd.Index
) -> tuple[np.ndarray, str]:
    """Everyone's ICV in mL, or NaN if none is given, and the method that takes it out."""
    methods = ("ratio", "residual", "none")
    if method not in (None, *methods):
        raise InputError(f"icv_method: `{method}` is none of {some(methods)}.")
    if icv is None:
        if method not in (None, "none"):
            raise InputError(f"icv_method: `{method}` needs each person's ICV. Give `icv`.")
        return np.full(len(people), np.nan), "none"
    if method == "ratio" and not reading.keeps_volume:
        raise InputError(
            f"icv_method: maps of kind `{reading.kind}` hold no head size, so `ratio` would put it "
            "in. Use `none`."
        )
    if not isinstance(icv, pd.Series) or icv.index.has_duplicates:
        raise InputError("icv: give a pandas Series with one value for each person, by ID.")
    numbers = pd.to_numeric(icv.reindex(people), errors="coerce").to_numpy(float, na_value=np.nan)
    read = in_millilitres(list(people.map(str)), numbers.tolist())
    if read.faults:
        lines = [f"{person}: {fault.text}" for person, fault in read.faults.items()]
        raise InputError(
            f"icv: {len(lines):,} of {len(people):,} people have no usable ICV:\n{listing(lines)}\n"
            "Index it by the IDs of `maps`, and correct it or leave them out (`where`)."
        )
    return read.ml, method or ("ratio" if reading.keeps_volume else "none")
