"""Where in the brain a study's regions lie, judged by their names."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from nibabel.gifti.gifti import GiftiImage
from nibabel.nifti1 import Nifti1Image

from graysift.bundled import ATLASES
from graysift.imaging.atlases import Atlas, load_atlas, load_labels
from graysift.imaging.sources import BUILTIN, AtlasSource
from graysift.report.anatomy import anatomy, values_at
from graysift.report.region_names import letters, parts
from graysift.report.surface import cortex_mm

FREESURFER = ATLASES / "freesurfer"
_CORTICAL = {"desikan-killiany": "Desikan-Killiany", "destrieux": "Destrieux"}
_TITLES = {"aal": "AAL", "brodmann": "Brodmann areas"}
LEAST_VERTICES_PER_ML = 3.5
"""Cortex has about 14. What only touches it, as the cerebellum does, stays off the surface."""


@dataclass(frozen=True, eq=False)
class Parcellation:
    """`surface` and `volume` hold places in `regions`, from 1, and 0 for none."""

    title: str
    regions: Sequence[str | None]
    """The study's name for each, or None if it has no such region."""
    surface: np.ndarray | None = None
    volume: np.ndarray | None = None
    affine: np.ndarray | None = None
    on_template: bool = True
    """Whether `volume` lies in the MNI152 brain, which may then be drawn behind it."""
    views: dict[Any, Any] = field(default_factory=dict, repr=False)
    """What has been worked out from those arrays. Copies with other `regions` share it."""


def parcellations(regions: Sequence[str], atlases: Sequence[AtlasSource]) -> list[Parcellation]:
    """The parcellations that hold `regions`: of `atlases`, the built-in ones and FreeSurfer's.

    Atlases share names such as `Precuneus_L`, so the one that matches most chooses first.
    """
    named = {source.name: source for source in atlases}
    sources = [*named.values(), *(AtlasSource.builtin(n) for n in BUILTIN if n not in named)]
    shared = [source for source in sources if source.image]
    own = [_own(source, regions) for source in shared]
    found = [each for each in own if each]
    left = _without(regions, found)
    while left:
        matched = [*(_by_label(source, left) for source in shared), *_freesurfer(left)]
        best = max(filter(None, matched), key=lambda each: len(set(each.regions)), default=None)
        if best is None:
            break
        found.append(best)
        left = _without(left, [best])
    return found


def atlas_parcellation(source: AtlasSource) -> Parcellation:
    """An atlas that everyone shares, with its regions' full names."""
    return _atlas(source.name, load_atlas(source))


def _without(regions: Sequence[str], found: Sequence[Parcellation]) -> list[str]:
    placed = {region for each in found for region in each.regions}
    return [region for region in regions if region not in placed]


def _named(atlas: Parcellation, regions: Sequence[str | None]) -> Parcellation | None:
    return replace(atlas, regions=regions) if any(regions) else None


def _own(source: AtlasSource, regions: Sequence[str]) -> Parcellation | None:
    """For regions that were measured in this atlas, and so carry its name."""
    own = {region for region in regions if region.startswith(f"{source.name}.")}
    if not own:
        return None
    atlas = atlas_parcellation(source)
    return _named(atlas, [name if name in own else None for name in atlas.regions])


def _by_label(source: AtlasSource, regions: Sequence[str]) -> Parcellation | None:
    """For columns that are the atlas's labels, whatever their letter case and punctuation."""
    columns = {letters(region): region for region in reversed(regions)}
    if labels := load_labels(source):  # Far quicker to read than the image.
        starts = tuple(letters(label.name) for label in labels.values())
        if not any(column.startswith(starts) for column in columns):
            return None
    atlas = atlas_parcellation(source)
    names = (str(name).removeprefix(f"{source.name}.") for name in atlas.regions)
    return _named(atlas, [columns.get(letters(name)) for name in names])


def _freesurfer(regions: Sequence[str]) -> Iterator[Parcellation | None]:
    """One for each measure, such as thickness, in each of FreeSurfer's parcellations."""
    known = {region: found for region in reversed(regions) if (found := parts(region))}
    for measure in sorted({each.measure for each in known.values()}):
        own = {region: each for region, each in known.items() if each.measure == measure}
        columns = {(each.side, each.label): region for region, each in own.items()}
        for name, title in _CORTICAL.items():
            labels, surface = _cortical(name)
            atlas = Parcellation(", ".join(filter(None, [title, measure])), [], surface)
            yield _named(atlas, [columns.get(label) for label in labels])
        # ENIGMA shortens these labels, so they go by the structure that they name.
        columns = {(each.side, each.structure): region for region, each in own.items()}
        if any(names := [columns.get(structure) for structure in _subcortical()]):
            yield Parcellation("Subcortical structures", names, None, *_aseg())


@lru_cache(maxsize=4)
def _atlas(name: str, atlas: Atlas) -> Parcellation:
    volume, affine = atlas.winners + 1, atlas.grid.affine
    voxels = np.hstack([parcel.voxels[:, ::20] for parcel in atlas.parcels])
    on_template = bool(np.mean(anatomy(atlas.grid.to_mm(voxels)) < 1) > 0.7)
    sizes_ml = np.array([region.size_ml for region in atlas.regions])
    return Parcellation(
        title=_TITLES.get(name, name),
        regions=[region.full_name for region in atlas.regions],
        surface=_on_surface(volume, affine, sizes_ml) if on_template else None,
        volume=volume,
        affine=affine,
        on_template=on_template,
    )


def _on_surface(volume: np.ndarray, affine: np.ndarray, sizes_ml: np.ndarray) -> np.ndarray | None:
    """Each vertex's region: at mid-thickness, or else the nearest above or below."""
    surface = np.zeros_like(_cortical("desikan-killiany")[1])
    for depth in (0.5, 1, 0, 1.7, -0.7):
        surface = np.where(surface, surface, values_at(volume, affine, cortex_mm(depth)))
    surface[_cortical("desikan-killiany")[1] == 0] = 0  # The medial wall is no cortex.
    vertices = np.bincount(surface, minlength=len(sizes_ml) + 1)[1:]
    surface[~np.r_[False, vertices >= LEAST_VERTICES_PER_ML * sizes_ml][surface]] = 0
    return surface if np.mean(surface > 0) > 0.1 else None


@cache
def _cortical(name: str) -> tuple[list[tuple[str, str]], np.ndarray]:
    """The side and label of each region, and each vertex's place among them."""
    labels: list[tuple[str, str]] = []
    places = []
    for side in "lr":
        image = GiftiImage.from_filename(FREESURFER / f"{name}_{side}h.label.gii.gz")
        names = image.labeltable.get_labels_as_dict()
        place_of = np.zeros(max(names) + 1, np.int16)
        for code in filter(None, names):
            labels.append((side, letters(names[code])))
            place_of[code] = len(labels)
        places.append(place_of[image.darrays[0].data])
    return labels, np.concatenate(places)


@cache
def _subcortical() -> list[tuple[str, str]]:
    """The side and structure of each of the aseg's codes, which count from 1."""
    with (FREESURFER / "aseg.tsv").open(encoding="utf-8") as file:
        found = [parts(row["name"]) for row in csv.DictReader(file, delimiter="\t")]
    return [(each.side, each.structure) if each else ("", "") for each in found]


@cache
def _aseg() -> tuple[np.ndarray, np.ndarray]:
    image = Nifti1Image.from_filename(FREESURFER / "aseg.nii.gz")
    return np.asarray(image.dataobj), image.affine
