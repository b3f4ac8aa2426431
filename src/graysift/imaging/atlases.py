"""Atlases: named regions, each a set of voxels with a weight between 0 and 1."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from nibabel.nifti1 import Nifti1Image

from graysift import limits
from graysift.digests import file_digest
from graysift.errors import InputError, some
from graysift.imaging.labels import Label, read_labels, twin_key
from graysift.imaging.parcels import Parcel, parcels_of
from graysift.imaging.reading import Grid, ImageError, read_header, read_image
from graysift.imaging.sources import AtlasSource, files_of

# A midline structure's centre can lie this far on the other side.
MIDLINE_MARGIN_MM = 3.0
BACKGROUND = re.compile(
    r"\W*|0|bg|n/?a|.*(background|unknown|unclassified|unlabell?ed|undefined|clear|none|null|"
    r"empty|outside|medial.?wall|no.?label).*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Region:
    """`centre` is in mm, and None in a person's own label image."""

    atlas: str
    label: int
    name: str
    side: str
    centre: tuple[float, ...] | None
    size_ml: float

    @property
    def full_name(self) -> str:
        return f"{self.atlas}.{self.name}"


@dataclass(frozen=True, eq=False)
class Atlas:
    """`parcels[i]` holds the voxels of `regions[i]`. `empty` are named, but have no voxels."""

    grid: Grid
    regions: list[Region]
    parcels: list[Parcel]
    empty: tuple[Label, ...] = ()

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each region's weighted sum of flat `values` on the atlas's own grid."""
        volume = values.reshape(self.grid.shape, order="F")
        return np.array([np.sum(volume[*p.voxels] * p.weights, dtype=float) for p in self.parcels])

    @cached_property
    def winners(self) -> np.ndarray:
        """For each voxel, the position of its likeliest region, or -1.

        As in FSL's summary images, a voxel under 25% of a region's peak is not in it.
        """
        nx, ny, nz = self.grid.shape
        winner = np.full(nx * ny * nz, -1, np.min_scalar_type(-len(self.parcels) - 1))
        claims = []
        for position, parcel in reversed(list(enumerate(self.parcels))):
            (x, y, z), weights = parcel.voxels.astype(np.intp), parcel.weights
            flat, whole = x + nx * (y + ny * z), weights == 1
            winner[flat[whole]] = position
            partly = np.flatnonzero(~whole & (weights >= 0.25 * weights.max()))
            claims.append((flat[partly], weights[partly], np.full(len(partly), position)))
        # Any other voxel goes to the strongest claim, and among equals to the first.
        flat, weights, positions = map(np.concatenate, zip(*claims, strict=True))
        best = np.lexsort((positions, -weights))
        best = best[np.unique(flat[best], return_index=True)[1]]
        best = best[(winner[flat[best]] < 0) | (weights[best] > 1)]
        winner[flat[best]] = positions[best]
        return winner.reshape(self.grid.shape, order="F")


def load_atlas(source: AtlasSource) -> Atlas:
    """Read and check an atlas that everyone shares."""
    if source.image is None:
        raise InputError(f"Atlas `{source.name}` has no `image` that everyone shares.")
    labels = load_labels(source)
    digests = tuple(map(file_digest, files_of(source.image)))
    named = None if labels is None else tuple(labels.items())
    atlas = _shared_atlas(source.name, source.image, named, digests)
    _check_sides(atlas.regions, source.image)
    for flag in read_header(source.image, volumes=None).flags:
        warnings.warn(f"{source.image}: {flag.text}.", stacklevel=2)
    _warn_of_empty_regions(source, atlas)
    if source.split_hemispheres:
        atlas = _split_hemispheres(atlas)
    _check_names(atlas.regions, source.image)
    return atlas


@lru_cache(maxsize=6)
def _shared_atlas(
    name: str, image: Path, labels: tuple[tuple[int, Label], ...] | None, _digests: object
) -> Atlas:
    """Most stages read the atlases, and one process may do several stages."""
    return _named_atlas(name, image, None if labels is None else dict(labels))


def load_own_atlas(name: str, path: Path, labels: dict[int, Label] | None) -> Atlas:
    """Read and check one person's label image, whose origin can be anywhere."""
    atlas = _named_atlas(name, path, labels)
    sides = [[r.centre[0] for r in atlas.regions if r.centre and r.side == side] for side in "LR"]
    if all(sides):
        left, right = map(np.median, sides)
        # The head may be turned or tilted, so only the sides as wholes are compared.
        if left > right:
            raise ImageError(
                path, f"its left regions lie on the right; {_SIDES_WAY_OUT}", "off_labels"
            )
    _check_names(atlas.regions, path)
    # Tables such as FreeSurfer's name far more than any image holds, so only lost sides are said.
    if lost := _lost_sides(atlas):
        warnings.warn(
            f"Atlas `{name}`: a person's label image has no voxels for {some(lost)}, but has for "
            "the other side. Check that the two sides were not given one code.",
            stacklevel=2,
        )
    return replace(atlas, regions=[replace(region, centre=None) for region in atlas.regions])


def load_labels(source: AtlasSource) -> dict[int, Label] | None:
    """The atlas's label table, if it has one."""
    return None if source.labels is None else read_labels(source.labels)


def paint(source: AtlasSource, values: Mapping[str, float]) -> Nifti1Image:
    """An image on the atlas's grid with each region's value in its voxels, and 0 elsewhere.

    `values` is keyed by full region name. Other atlases' regions and NaN values are left out.
    A voxel of several regions shows the likeliest; on the midline of a split atlas, the left.
    """
    atlas = load_atlas(source)
    colours = np.array([*(values.get(r.full_name, np.nan) for r in atlas.regions), 0], np.float32)
    winners = atlas.winners
    colours[np.isnan(colours)] = 0
    image = Nifti1Image(colours[winners], atlas.grid.affine)
    image.header.set_xyzt_units("mm")
    return image


def _named_atlas(name: str, path: Path, labels: dict[int, Label] | None) -> Atlas:
    image = read_image(path, volumes=None)
    parcels = parcels_of(image, path)
    if labels is None:
        labels = {code: Label(str(code) if len(parcels) > 1 else "mask", "") for code in parcels}
    elif image.header.volumes > 1:
        labels = _labels_of_volumes(labels, image.header.volumes, path)
    _check_codes(list(parcels), labels, path)
    repeats = Counter(labels[code].name for code in parcels)
    regions = []
    for code, parcel in parcels.items():
        label = labels[code]
        # BIDS tables may tell two regions of one name apart in a `hemisphere` column.
        suffix = f"_{label.side}" if label.side and repeats[label.name] > 1 else ""
        region = Region(name, code, label.name + suffix, label.side, None, 0.0)
        regions.append(_located(region, parcel, image.grid))
    empty = tuple(
        label
        for code, label in labels.items()
        if code > 0 and code not in parcels and label.name and not BACKGROUND.fullmatch(label.name)
    )
    return Atlas(image.grid, regions, list(parcels.values()), empty)


def _located(region: Region, parcel: Parcel, grid: Grid) -> Region:
    centre = tuple(grid.to_mm(parcel.centre[:, None])[:, 0].tolist())
    return replace(region, centre=centre, size_ml=parcel.size * grid.voxel_ml)


def _labels_of_volumes(labels: dict[int, Label], volumes: int, path: Path) -> dict[int, Label]:
    """The labels of a 4D atlas, numbered from 1 whether its table starts at 0 or 1."""
    if sorted(labels) == list(range(volumes)):
        return {code + 1: label for code, label in labels.items()}
    if sorted(labels.keys() - {0}) != list(range(1, volumes + 1)):
        raise ImageError(
            path,
            f"it has {volumes} volumes, but its label table has {len(labels)} rows with codes "
            f"{min(labels)} to {max(labels)}; number the rows by volume, one for each",
        )
    return labels


def _check_codes(codes: list[int], labels: dict[int, Label], path: Path) -> None:
    if 0 in labels and not BACKGROUND.fullmatch(labels[0].name):
        raise ImageError(
            path,
            f"its label table calls code 0 `{labels[0].name}`, but 0 is the background; "
            "add 1 to each code if the table counts from 0, or else delete that row",
        )
    if unnamed := [code for code in codes if code not in labels or not labels[code].name]:
        raise ImageError(
            path,
            f"its label table has no name for the voxel codes {some(unnamed)}; "
            "check that the table belongs to this image, or add them",
        )


_SIDES_WAY_OUT = "check the image's orientation, and that the label table belongs to it"


def _check_sides(regions: list[Region], path: Path) -> None:
    towards = {"L": -1, "R": 1, "": 0}
    wrong = [
        region.name
        for region in regions
        if region.centre and towards[region.side] * region.centre[0] < -MIDLINE_MARGIN_MM
    ]
    if wrong:
        raise ImageError(
            path,
            f"left regions lie on the right, or right ones on the left ({some(wrong, 6)}); "
            + _SIDES_WAY_OUT,
        )


def _check_names(regions: list[Region], path: Path) -> None:
    limits.refuse_past(limits.REGIONS, len(regions), "regions", path, "Use a coarser atlas.")
    counts = Counter(region.name for region in regions)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ImageError(
            path, f"its label table has repeated names ({some(repeated)}); make each one unique"
        )


def _lost_sides(atlas: Atlas) -> list[str]:
    """The empty regions whose twins on the other side have voxels."""
    present = {twin_key(region.name) for region in atlas.regions if region.side}
    return [label.name for label in atlas.empty if label.side and twin_key(label.name) in present]


def _warn_of_empty_regions(source: AtlasSource, atlas: Atlas) -> None:
    """They may be the only sign of a wrong table: AAL3's has a name for each of AAL's codes."""
    if atlas.empty:
        names = list(dict.fromkeys([*_lost_sides(atlas), *(label.name for label in atlas.empty)]))
        warnings.warn(
            f"{source.labels} names regions that have no voxels in {source.image}, so they are "
            f"not measured: {some(names)}. Check that the table is for this version of the atlas.",
            stacklevel=3,
        )


@lru_cache(maxsize=6)
def _split_hemispheres(atlas: Atlas) -> Atlas:
    halves = [
        half
        for region, parcel in zip(atlas.regions, atlas.parcels, strict=True)
        for half in _halves(region, parcel, atlas.grid)
    ]
    return Atlas(atlas.grid, [region for region, _ in halves], [parcel for _, parcel in halves])


def _halves(region: Region, parcel: Parcel, grid: Grid) -> Iterator[tuple[Region, Parcel]]:
    """A region cut at x = 0, unless it has a side. A voxel across the cut is shared by width."""
    if region.side:
        yield region, parcel
        return
    to_x = grid.affine[0].astype(np.float32)
    x = to_x[:3] @ parcel.voxels.astype(np.float32) + to_x[3]
    on_right = np.clip(x / np.abs(to_x[:3]).sum() + 0.5, 0, 1).round(4)
    for side, share in (("L", 1 - on_right), ("R", on_right)):
        if len(kept := np.flatnonzero(share > 0)):
            half = Parcel(parcel.voxels.take(kept, axis=1), (parcel.weights * share)[kept])
            sided = replace(region, name=f"{region.name}_{side}", side=side)
            yield _located(sided, half, grid), half
