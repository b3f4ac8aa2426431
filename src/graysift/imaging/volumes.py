"""Regional volumes from Python, and the table that describes the regions."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graysift import limits
from graysift.errors import InputError, some, suggestion
from graysift.imaging.causes import Findings
from graysift.imaging.checks import check_scans
from graysift.imaging.extraction import measure_scans
from graysift.imaging.measurements import Measurements
from graysift.imaging.norms import medians
from graysift.imaging.review import Review
from graysift.imaging.sources import (
    BUILTIN,
    AtlasSource,
    MapSettings,
    Scan,
    looks_smoothed,
    template_problem,
)

# A region is fragile if gray matter fills less of it than either of these.
FRAGILE_FRACTION = 0.2
FRAGILE_SHARE_OF_TYPICAL = 2 / 3
_WAY_OUT = "Fix them, or exclude them from `maps`."
ATLAS_KEYS = ("image", "labels", "split_hemispheres")

Paths = Mapping[Any, str | PathLike[str]]
Atlases = str | Iterable[str | AtlasSource] | Mapping[str, Any]


def regional_volumes(
    maps: Paths,
    atlases: Atlases = BUILTIN,
    *,
    kind: str = "modulated",
    threshold: float | None = None,
    label: int | None = None,
    deformations: Paths | None = None,
    check: bool = True,
    duplicates: bool = True,
) -> pd.DataFrame:
    """Each person's gray-matter volume in each region, in mL: people × regions.

    Args:
        maps: The path of each person's gray-matter map, by ID.
        atlases: Names of built-in atlases, or a mapping like the config's, such as
            `{"aal": "builtin", "mine": {"image": "mine.nii.gz", "labels": "mine.tsv"}}`.
            With `{subject}` in `image`, each person has their own label image.
        kind: modulated, modulated_nonlinear, unmodulated or native. Sums of unmodulated maps
            are concentrations times the region's size, not anyone's volumes.
        threshold: Count the voxels above this, instead of summing the values.
        label: Gray matter's code in a hard segmentation.
        deformations: For native maps, each person's `iy_*.nii` from SPM or CAT12.
        check: False skips the scan checks, as for phantoms. Unreadable files still raise.
        duplicates: False allows the same data under several IDs.

    A region that a scan does not cover is NaN. Flagged scans are kept, with one warning.

    Raises:
        InputError: Listing every scan that failed, with the cause.

    Example:
        A synthetic block of 1,000 voxels of 8 mm³, half of each gray matter, is its own atlas.

        >>> import pathlib, tempfile, nibabel, numpy
        >>> block = numpy.pad(numpy.ones((10, 10, 10)), 5)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gm, atlas = (pathlib.Path(folder, name) for name in ("gm.nii", "atlas.nii"))
        ...     for path, values in ((gm, block / 2), (atlas, block)):
        ...         nibabel.save(nibabel.Nifti1Image(values, numpy.diag([2, 2, 2, 1])), path)
        ...     volumes = regional_volumes({"sub-01": gm}, {"mine": {"image": atlas}}, check=False)
        >>> volumes.loc["sub-01"].round(3).tolist()
        [4.0]
    """
    settings = MapSettings(kind, threshold, label)
    if check:
        measurements, _ = check_maps(maps, atlases, settings, None, duplicates, deformations)
        if smoothed := [Path(path).name for _, path in maps.items() if looks_smoothed(Path(path))]:
            warnings.warn(
                f"These maps look smoothed, which moves gray matter between regions: "
                f"{some(smoothed, 3)}. Use the unsmoothed maps.",
                stacklevel=2,
            )
    else:
        sources, patterns = atlas_sources(atlases)
        scans = scans_of(maps, deformations, patterns)
        measurements = measure_scans(scans, sources, settings)
        pairs = zip(measurements.findings, measurements.measured, strict=True)
        unread = [Findings([] if measured else each.problems) for each, measured in pairs]
        Review(_named(scans), unread).raise_and_warn("scans", _WAY_OUT)
    index = pd.Index([participant for participant, _ in maps.items()], name="participant_id")
    return pd.DataFrame(measurements.volumes_ml, index, measurements.regions, copy=False)


def check_maps(
    maps: Paths,
    atlases: Atlases,
    settings: MapSettings,
    icv_ml: np.ndarray | None = None,
    duplicates: bool = True,
    deformations: Paths | None = None,
) -> tuple[Measurements, pd.DataFrame]:
    """The maps' measurements, and qc/scans.tsv. Failed scans raise, and flagged ones warn."""
    sources, patterns = atlas_sources(atlases)
    scans = scans_of(maps, deformations, patterns)
    if problem := template_problem((scan.gm for scan in scans), sources):
        raise InputError(f"`maps`: {problem}.")
    measurements = measure_scans(scans, sources, settings)
    review = Review(_named(scans), measurements.findings)
    table = check_scans(review, measurements, icv_ml, duplicates)
    review.raise_and_warn("scans", _WAY_OUT)
    return measurements, table.assign(participant_id=measurements.ids)


def _named(scans: list[Scan]) -> list[str]:
    return [f"{scan.participant_id} ({scan.gm})" for scan in scans]


def region_table(measurements: Measurements) -> pd.DataFrame:
    """One row a region. This is volumes/regions.tsv.

    `gm_fraction` is the cohort's median volume over the region's size. A `fragile` region holds so
    little gray matter that a small misregistration moves its volume a lot.
    """
    regions = measurements.region_details
    sizes_ml = np.array([region.size_ml for region in regions])
    fraction = measurements.gm_fractions(measurements.sound)
    least = np.fmax(FRAGILE_FRACTION, FRAGILE_SHARE_OF_TYPICAL * medians(fraction))
    x, y, z = np.array([r.centre or (np.nan,) * 3 for r in regions]).reshape(-1, 3).T
    return pd.DataFrame(
        {
            "region": measurements.regions,
            "atlas": [region.atlas for region in regions],
            "label": [region.label for region in regions],
            "name": [region.name for region in regions],
            "side": [region.side or None for region in regions],
            "x": x,
            "y": y,
            "z": z,
            "size_ml": sizes_ml,
            "gm_fraction": fraction,
            "fragile": fraction < least,
        }
    )


def atlas_sources(atlases: Atlases) -> tuple[list[AtlasSource], dict[str, str]]:
    """The atlases, and the path pattern of each that has an image per person."""
    if isinstance(atlases, Mapping):
        sources = [_described_atlas(str(name), entry) for name, entry in atlases.items()]
    else:
        entries = [atlases] if isinstance(atlases, str | PathLike | AtlasSource) else atlases
        sources = [a if isinstance(a, AtlasSource) else AtlasSource.builtin(a) for a in entries]
    names = [source.name for source in sources]
    if not names or len(set(names)) < len(names):
        raise InputError(
            f"`atlases` must name one or more atlases, each once, not [{some(names)}]."
        )
    patterns = {s.name: str(s.image) for s in sources if "{subject}" in str(s.image)}
    return [
        AtlasSource(s.name, None, s.labels, s.split_hemispheres) if s.name in patterns else s
        for s in sources
    ], patterns


def _described_atlas(name: str, entry: Any) -> AtlasSource:
    if entry == "builtin":
        return AtlasSource.builtin(name)
    if not isinstance(entry, Mapping) or "image" not in entry:
        raise InputError(f"Atlas `{name}` must be 'builtin', or a mapping with an `image`.")
    for key in entry:
        if key not in ATLAS_KEYS:
            hint = suggestion(str(key), ATLAS_KEYS)
            raise InputError(f"Atlas `{name}`: `{key}` is none of {some(ATLAS_KEYS)}.{hint}")
    image = _path(entry["image"], f"The `image` of atlas `{name}`")
    labels = entry.get("labels") and _path(entry["labels"], f"The `labels` of atlas `{name}`")
    return AtlasSource(name, image, labels, bool(entry.get("split_hemispheres")))


def _path(value: object, what: str) -> Path:
    if not isinstance(value, str | PathLike):
        raise InputError(f"{what} must be a file's path, not a {type(value).__name__}.")
    return Path(value).expanduser()


def scans_of(maps: Paths, deformations: Paths | None, patterns: dict[str, str]) -> list[Scan]:
    for name, paths in (
        ("maps", maps),
        ("deformations", maps if deformations is None else deformations),
    ):
        if not isinstance(paths, Mapping | pd.Series) or not len(paths):
            raise InputError(f"`{name}` must give a path by ID, as in {{'sub-01': 'file.nii'}}.")
    limits.refuse_past(limits.PEOPLE, len(maps), "people", "`maps`", "Split the cohort.")
    scans = []
    for participant, path in maps.items():
        field = None if deformations is None else deformations.get(participant)
        own = {n: Path(p.replace("{subject}", str(participant))) for n, p in patterns.items()}
        gm = _path(path, f"The map of {participant}")
        deformation = None if field is None else _path(field, f"The deformation of {participant}")
        scans.append(Scan(str(participant), gm, deformation=deformation, atlas_images=own))
    return scans
