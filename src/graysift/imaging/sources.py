"""What to measure: which maps, of which kind, in which atlases.

The Snakefile imports this on every run, so it imports no numerical library.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

from graysift.bundled import ATLASES
from graysift.errors import InputError, some, suggestion

BUILTIN = ("aal", "brodmann")
KINDS = ("modulated", "modulated_nonlinear", "unmodulated", "native")
BUILTIN_TEMPLATE = "MNI152NLin2009cAsym"


@dataclass(frozen=True)
class AtlasSource:
    """An atlas's files. `image` is None where each `Scan` brings its own label image."""

    name: str
    image: Path | None = None
    labels: Path | None = None
    split_hemispheres: bool = False

    def __post_init__(self) -> None:
        if self.image is None and self.split_hemispheres:
            raise InputError(
                f"Atlas `{self.name}`: `split_hemispheres` cuts at x = 0, which is not the midline "
                "of a person's own label image. Give each side its own code instead."
            )

    @classmethod
    def builtin(cls, name: str) -> "AtlasSource":
        if name not in BUILTIN:
            raise InputError(
                f"There is no built-in atlas `{name}`, only {some(BUILTIN)}."
                f"{suggestion(str(name), BUILTIN)} For another, give its `image` and `labels`."
            )
        folder = ATLASES / name
        return cls(name, folder / f"{name}.nii.gz", folder / f"{name}.txt", name == "brodmann")

    @property
    def template(self) -> str | None:
        """The template that the atlas lies on, if it is one of ours or its file's name says."""
        if any(self.image == self.builtin(name).image for name in BUILTIN):
            return BUILTIN_TEMPLATE
        return template_in_name(self.image) if self.image else None


@dataclass(frozen=True)
class MapSettings:
    """How to read a map: sum it, count voxels above `threshold`, or count those of one `label`."""

    kind: str
    threshold: float | None = None
    label: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(
                f"`kind` must be one of {some(KINDS)}, not `{self.kind}`."
                + suggestion(str(self.kind), KINDS)
            )
        if self.threshold is not None:
            self._check_threshold()
        if self.label is not None:
            self._check_label()

    def _check_threshold(self) -> None:
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold < 1):
            raise InputError(
                f"`threshold` is a probability, at least 0 and under 1, not {self.threshold!r}."
            )
        if self.kind.startswith("modulated"):
            raise InputError(
                f"A `threshold` on maps of kind `{self.kind}` would discard the modulation. "
                "Remove it, or use unmodulated or native maps and set `kind` to match."
            )

    def _check_label(self) -> None:
        if not (isinstance(self.label, Real) and self.label % 1 == 0 and not self.label < 1):
            raise InputError(f"`label` is gray matter's code, 1 or more, not {self.label!r}.")
        if self.threshold is not None:
            raise InputError(
                "`label` is for hard segmentations and `threshold` for probability maps. "
                "Remove one of them."
            )
        if self.kind.startswith("modulated"):
            raise InputError(
                f"`label` is for hard segmentations, which are never `{self.kind}`. "
                "Set `kind` to `unmodulated` (MNI space) or `native`."
            )

    @property
    def keeps_volume(self) -> bool:
        """Whether a map's sum is the person's own volume, and so comparable with their ICV."""
        return self.kind in ("modulated", "native")


@dataclass(frozen=True)
class Scan:
    """One person's files. `atlas_images` holds their own label images, by atlas name."""

    participant_id: str
    gm: Path
    wm: Path | None = None
    csf: Path | None = None
    deformation: Path | None = None
    atlas_images: dict[str, Path] = field(default_factory=dict)


def files_of(path: Path) -> list[Path]:
    """The files of one image: header then data for a .hdr/.img pair, else just `path`."""
    pair = re.fullmatch(r"(.*\.)(hdr|img)(\.gz)?", path.name, re.IGNORECASE)
    if not pair:
        return [path]
    endings = ("HDR", "IMG") if pair[2].isupper() else ("hdr", "img")
    return [path.with_name(pair[1] + ending + (pair[3] or "")) for ending in endings]


# SPM and CAT12 prepend a letter for each step: smoothed, modulated, warped, class 1. With no warp
# a letter must follow, since `p101.nii` and `c1_gm.nii` are more likely a patient and a control.
_PREFIX = re.compile(
    r"(?P<smoothed>s\d*_?)?"
    r"(?:(?P<warp>mwmw|m0w|mw|w)r?|r?(?=[cp]\d[A-Za-z]))"
    r"(?P<tool>[cp])(?P<tissue>[0-3])"
)
_KIND_OF_WARP = {
    "mwmw": "modulated",
    "mw": "modulated",
    "m0w": "modulated_nonlinear",
    "w": "unmodulated",
    None: "native",
}
# SPM's Normalise prepends these to any name, whose other parts then describe its input.
_WARPED_SINCE = re.compile(r"(s\d*_?)?(m0?w|w(?=[cp]\d|r?sub-))")
_OTHER_TISSUE = re.compile(r"(?<=_)(label-WM|label-CSF|pve_0|pve_2)(?=[_.])")
_SPACE = re.compile(r"(?:^|_)(?:space|tpl)-([A-Za-z0-9]+)(?:[_+]cohort-([A-Za-z0-9]+))?")
_OWN_SPACE = re.compile(r"T[12]w|anat|native|fsnative|orig|individual|scanner|ACPC", re.IGNORECASE)
_UNLIKE_MNI152 = re.compile(
    r"pa?ediatric|infant|neonat|fetal|dhcp|nihpd|Talairach|OASIS30|^NKI$", re.IGNORECASE
)
# What FSL-VBM, FAST and BIDS tools append, and the kinds that such a map can be. First match wins.
_KINDS_OF_MARK = {
    r"(?<=[_-])GM_mod(?=(_s\d+)?\.)": ("modulated_nonlinear",),
    r"(?<=_)GM_to_template_GM(?=\.)": ("unmodulated",),
    r"(?<=_)struc_GM(?=\.)": ("native",),
    r"(?<=[_-])(modulated-off|unmod(ulated)?)(?=[_.])": ("unmodulated",),
    r"(?<=[_-])(?i:mod(ulated)?|jac(obian)?)(?![a-z])": ("modulated", "modulated_nonlinear"),
    r"(?<=_)(probseg|pve_1)(?=\.)": ("unmodulated", "native"),
}


def template_in_name(path: Path) -> str | None:
    """The template in a BIDS name's `space-` or `tpl-`, with its `cohort-` if it has one.

    >>> template_in_name(Path("sub-01_space-MNI152NLin6Asym_res-2_label-GM_probseg.nii.gz"))
    'MNI152NLin6Asym'
    """
    space = _space(path.name)
    if not space or _OWN_SPACE.fullmatch(space[1]):
        return None
    return f"{space[1]}:cohort-{space[2]}" if space[2] else space[1]


def _space(name: str) -> re.Match[str] | None:
    return None if _WARPED_SINCE.match(name) else _SPACE.search(name)


def template_problem(maps: Iterable[Path], atlases: Iterable[AtlasSource]) -> str | None:
    """What the templates in a cohort's file names say against each other, or against an atlas."""
    shared = [atlas for atlas in atlases if atlas.image is not None]
    examples = {template: path for path in maps if (template := template_in_name(path))}
    if not shared or not examples:
        return None
    if len(examples) > 1:
        named = [f"{template} ({examples[template].name})" for template in sorted(examples)]
        return (
            f"the maps' names give {len(examples)} templates, whose regions differ in size and "
            f"place: {some(named, 4)}; use maps of one `space-` for everyone"
        )
    ((template, path),) = examples.items()
    for atlas in shared:
        if atlas.template and not _serves(atlas.template, template):
            return (
                f"by its name, {path.name} is on the template {template}, but the atlas "
                f"`{atlas.name}` is on {atlas.template}; use maps and atlases of one template"
            )
    return None


def _serves(atlas_template: str, map_template: str) -> bool:
    """MNI152's versions and a study's own template lie close enough to share an atlas.

    Atlases drawn on Colin27 are commonly laid on them too, so a user who names one may do so.
    """
    if atlas_template == map_template:
        return True
    if "colin" in map_template.lower():
        return "colin" in atlas_template.lower()
    return not any(map(_UNLIKE_MNI152.search, (atlas_template, map_template)))


def name_problem(path: Path, settings: MapSettings) -> str | None:
    """What a gray-matter map's file name says against `settings`, if anything."""
    if other := _OTHER_TISSUE.search(path.name):
        return f"`{other[0]}` in the file name marks white matter or CSF; use the gray-matter map"
    prefix = _PREFIX.match(path.name)
    if prefix and prefix["tissue"] in "23":
        tissue = "white matter" if prefix["tissue"] == "2" else "CSF"
        return f"the prefix `{prefix[0]}` marks {tissue}; use the gray-matter map, class 1"
    if prefix and (prefix["tool"], prefix["tissue"]) == ("c", "0"):
        prefix = None
    for mark, kinds in _marks(path.name, prefix):
        if settings.kind not in kinds:
            return (
                f"{mark} marks a map of kind `{'` or `'.join(kinds)}`, but `kind` is "
                f"`{settings.kind}`; correct `kind`, or use the other maps"
            )
    if prefix and prefix["tissue"] == "0" and settings.label != 2:
        return f"the prefix `{prefix[0]}` marks CAT12's label map; set `label: 2` for gray matter"
    return None


def _marks(name: str, prefix: re.Match[str] | None) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each part of a name that limits the map's kind, with the kinds that it allows."""
    if prefix:
        yield f"the prefix `{prefix[0]}`", (_KIND_OF_WARP[prefix["warp"]],)
    if prefix or _WARPED_SINCE.match(name):
        return
    in_space: tuple[str, ...] = KINDS
    if space := _space(name):
        if _OWN_SPACE.fullmatch(space[1]):
            in_space = ("native",)
        elif space[1].startswith("MNI"):
            in_space = tuple(kind for kind in KINDS if kind != "native")
    for pattern, kinds in _KINDS_OF_MARK.items():
        if mark := re.search(pattern, name):
            yield f"`{mark[0]}` in the name", tuple(k for k in kinds if k in in_space) or kinds
            break
    if space:
        yield f"`space-{space[1]}` in the name", in_space


def looks_smoothed(path: Path) -> bool:
    """Whether the name is that of a map smoothed by SPM, CAT12 or FSL-VBM."""
    prefix = _PREFIX.match(path.name)
    return bool((prefix and prefix["smoothed"]) or re.search(r"_GM_mod\w*_s\d", path.name))
