"""A study's maps and atlases: finding their files, and opening them in a job."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from graysift.errors import listing, some
from graysift.imaging.causes import Findings
from graysift.imaging.sources import (
    AtlasSource,
    MapSettings,
    Scan,
    files_of,
    looks_smoothed,
    name_problem,
    template_problem,
)
from graysift.stages.job import Job, Order
from graysift.study.config_inputs import SUBJECT, AtlasConfig, Images

if TYPE_CHECKING:
    from graysift.study.study import Study


class Atlases(Order):
    named: dict[str, AtlasConfig | Literal["builtin"]] = {}

    def files(self) -> Iterator[str]:
        """Those that everyone shares. The built-in ones count as code, as they move with it."""
        for atlas in self.named.values():
            if isinstance(atlas, AtlasConfig):
                yield from () if _is_personal(atlas) else _parts(atlas.image)
                yield from filter(None, [atlas.labels])

    def sources(self, job: Job) -> list[AtlasSource]:
        return [
            AtlasSource(
                name,
                None if _is_personal(atlas) else job.outside(atlas.image),
                job.outside(atlas.labels) if atlas.labels else None,
                atlas.split_hemispheres,
            )
            if isinstance(atlas, AtlasConfig)
            else AtlasSource.builtin(name)
            for name, atlas in self.named.items()
        ]


class Maps(Order):
    settings: MapSettings
    atlases: Atlases
    scans: dict[str, dict[str, str]]
    """Each person's files. A file's role is a field of `Scan`, or `atlas <name>`."""

    def files(self) -> Iterator[str]:
        yield from self.atlases.files()
        yield from (f for roles in self.scans.values() for p in roles.values() for f in _parts(p))

    def scan(self, job: Job, person: str) -> Scan:
        paths: dict[str, Any] = {role: job.folder / p for role, p in self.scans[person].items()}
        own = {r[len("atlas ") :]: paths.pop(r) for r in list(paths) if r.startswith("atlas ")}
        return Scan(person, **paths, atlas_images=own)


def _parts(path: str) -> list[str]:
    """An image's one or two files. Nearly all are .nii, and are spared the cost of a `Path`."""
    return [path] if path.endswith((".nii", ".nii.gz")) else list(map(str, files_of(Path(path))))


def _is_personal(atlas: AtlasConfig | str) -> bool:
    return isinstance(atlas, AtlasConfig) and SUBJECT in atlas.image


def plan(study: "Study", images: Images, people: Sequence[str]) -> tuple[Maps, dict[str, Findings]]:
    """The maps of those who have all their files, and what each of the others lacks."""
    settings, atlases = MapSettings(images.kind), Atlases()
    with study.problems.collect(), study.blaming("images"):
        settings = MapSettings(images.kind, images.threshold, images.label)
    with study.problems.collect():
        atlases = _atlases(study, images)
    scans, faults = _find_scans(study, images, people)
    with study.problems.collect():
        _check_names(study, settings, scans)
        sources = atlases.sources(Job("all", study.folder, study.output, Path()))
        if problem := template_problem((Path(files["gm"]) for files in scans.values()), sources):
            raise study.error("images", f"{problem}.")
    return Maps(settings=settings, atlases=atlases, scans=scans), faults


def _atlases(study: "Study", images: Images) -> Atlases:
    named = study.config.atlases
    for name, atlas in named.items():
        with study.blaming(f"atlases.{name}"):
            Atlases(named={name: atlas}).sources(Job(name, study.folder, study.output, Path()))
    in_mni = [name for name, atlas in named.items() if not _is_personal(atlas)]
    if images.kind == "native" and in_mni and not images.deformation:
        raise study.error(
            "images",
            f"native maps are not where the atlases ({some(in_mni)}) are. Give `deformation:` "
            f"(SPM's or CAT12's iy_*.nii), or only atlases with {SUBJECT} in their `image`.",
        )
    if images.kind != "native" and images.deformation:
        raise study.error(
            "images.deformation", "this goes with `kind: native`. Remove one of them."
        )
    return Atlases(named=named)


def _find_scans(
    study: "Study", images: Images, people: Sequence[str]
) -> tuple[dict[str, dict[str, str]], dict[str, Findings]]:
    """The files, by role, of each person who has them all; and what each of the others lacks."""
    from graysift.study.files import find_files

    icv = study.config.icv
    wanted = {
        "gm": (images.gm, "gray-matter map", "images.gm"),
        "wm": (icv.wm, "white-matter map", "icv.wm"),
        "csf": (icv.csf, "CSF map", "icv.csf"),
        "deformation": (images.deformation, "deformation field", "images.deformation"),
    }
    for name, atlas in study.config.atlases.items():
        if isinstance(atlas, AtlasConfig) and _is_personal(atlas):
            wanted[f"atlas {name}"] = (atlas.image, "label image", f"atlases.{name}.image")
    scans: dict[str, dict[str, str]] = {person: {} for person in people}
    lacking: dict[str, Findings] = {}
    for role, (pattern, what, key) in wanted.items():
        if pattern is None:
            continue
        with study.problems.collect():
            found = find_files(study, pattern, people, what, key)
            for person, path in found.paths.items():
                scans[person][role] = path
            for person, fault in found.faults.items():
                cause = "no_map" if role == "gm" else "no_other_file"
                lacking.setdefault(person, Findings()).fail(cause, fault)
            if found.unclaimed and role == "gm":
                study.notes.append(
                    f"files that match {pattern} but no participant ({len(found.unclaimed):,}) are "
                    f"not read: {some(found.unclaimed, 5)}."
                )
    complete = {p: files for p, files in scans.items() if "gm" in files and p not in lacking}
    return complete, lacking


def _check_names(study: "Study", maps: MapSettings, scans: dict[str, dict[str, str]]) -> None:
    """What SPM's and CAT12's prefixes say of the maps. An ID at a name's start is no prefix."""
    names = {
        name[len(person) :] if name.startswith(person) else name.replace(person, "x"): files["gm"]
        for person, files in scans.items()
        for name in [files["gm"].rpartition("/")[2]]
    }
    causes = {path: name_problem(Path(name), maps) for name, path in names.items()}
    if wrong := [f"{path}: {cause}" for path, cause in causes.items() if cause]:
        raise study.error(
            "images", f"the files' names contradict the settings\n{listing(wrong, 5)}"
        )
    if smoothed := [path for name, path in names.items() if looks_smoothed(Path(name))]:
        study.notes.append(
            f"by its name, {smoothed[0]} is smoothed. Smoothing moves gray matter between regions; "
            "use the unsmoothed maps if you have them."
        )
