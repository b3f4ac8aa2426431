"""The jobs that lead to `volumes/`: who is measured, from which files, in which batches."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from graysift.errors import Problems, listing, some
from graysift.imaging.sources import (
    AtlasSource,
    MapSettings,
    files_of,
    looks_smoothed,
    name_problem,
)
from graysift.pipeline.fingerprints import file_digest, stamps
from graysift.pipeline.jobs import Planned
from graysift.stages import inputs
from graysift.stages.job import Job
from graysift.study.config_inputs import Atlas, Images, Measures
from graysift.study.files import SUBJECT, find_files
from graysift.study.study import Study


def icv_method(study: Study) -> str:
    """The study's correction for head size: its own choice, or the one that suits its maps."""
    icv, images = study.config.icv, study.config.images
    keeps_volume = images is not None and MapSettings(images.kind).keeps_volume
    if images is None and icv.method is None:
        raise study.error(
            "icv.method",
            "with `measures` there is no default. Choose `ratio` or `residual` for volumes, and "
            "`none` for thickness or z-scores.",
        )
    method = icv.method or ("ratio" if keeps_volume else "none")
    if images and method == "ratio" and not keeps_volume:
        raise study.error(
            "icv.method",
            f"maps of kind `{images.kind}` hold no head size, so `ratio` would put it in. "
            "Use `none`.",
        )
    if icv.wm and not keeps_volume:
        raise study.error(
            "icv",
            "`wm` and `csf` add up to ICV only for `modulated` or `native` maps. Use `column`.",
        )
    if method != "none" and not icv.has_source:
        raise study.error(
            "icv",
            f"the method is `{method}`, which needs each person's ICV. Give `column`, `files`, or "
            "`wm` and `csf`; or set `method: none`.",
        )
    return method


def plan_volumes(study: Study, method: str, problems: Problems) -> list[Planned]:
    """The batches, if any, and last the job that writes `volumes/volumes.tsv`."""
    source = study.config.images or study.config.measures
    assert source is not None
    section = "images" if study.config.images else "measures"
    selected = study.selected(source.where, f"{section}.where")
    people = [
        p for p, on in zip(study.ids, selected, strict=True) if on and p not in study.excluded
    ]
    if not people:
        raise study.error("exclude", "nobody is left to measure. Exclude fewer people.")
    icv: dict[str, Any] = {}
    with problems.collect():
        icv = _icv_source(study, people)
    shared = {
        "people": people,
        "participants_table": study.config.participants,
        "on_failed_checks": study.config.on_failed_checks,
        "icv": icv | {"needed": method != "none"},
    }
    icv_files = stamps(
        study.folder, [icv["table"]] if "table" in icv else icv.get("files", {}).values()
    )
    if isinstance(source, Measures):
        return [_plan_measures(study, source, shared, icv_files)]
    return _plan_images(study, source, shared, icv_files, problems)


def _icv_source(study: Study, people: Sequence[str]) -> dict[str, Any]:
    icv = study.config.icv
    if icv.column and study.config.measures and not study.participants.find(icv.column):
        return {"column": icv.column}
    if icv.column:
        column = study.participants.numbers([icv.column])[:, 0].tolist()
        of = dict(zip(study.ids, column, strict=True))
        return {"values": [None if math.isnan(of[person]) else of[person] for person in people]}
    if isinstance(icv.files, str) and SUBJECT not in icv.files:
        return {"table": str(Path(icv.files).expanduser())}
    if icv.files:
        found = find_files(study, icv.files, people, "ICV file", "icv.files")
        return {"files": found.paths, "faults": found.faults}
    return {"summed": True} if icv.wm else {}


def _plan_measures(
    study: Study, measures: Measures, shared: dict[str, Any], icv_files: Any
) -> Planned:
    def check(job: Job) -> None:
        from graysift.stages import measures

        measures.check(job)

    itself = study.path(study.config.participants) in map(study.path, measures.tables)
    if itself and measures.regions is None:
        raise study.error(
            "measures.regions",
            "the participants table is among the measures, so give a pattern for its regions.",
        )
    described = [] if itself else study.participants.columns
    settings = shared | {
        "tables": [asdict(study.source(table)) for table in measures.tables],
        "measures": measures.model_dump(exclude={"where"}),
        "participants": study.ids,
        "not_regions": [*described, study.config.icv.column or ""],
    }
    files = [stamps(study.folder, measures.tables), icv_files]
    return Planned("measures", "all", settings, files=files, checks=[check])


def _plan_images(
    study: Study, images: Images, shared: dict[str, Any], icv_files: Any, problems: Problems
) -> list[Planned]:
    maps = MapSettings(images.kind)
    with problems.collect(), study.blaming("images"):
        maps = MapSettings(images.kind, images.threshold, images.label)
    atlases: dict[str, Any] = {}
    atlas_files: list[Any] = []
    with problems.collect():
        atlases, atlas_files = _atlases(study, images)
    scans, faults = _find_scans(study, images, shared["people"], problems)
    with problems.collect():
        _check_names(study, images, maps, scans)

    reading: dict[str, Any] = {"maps": asdict(maps), "atlases": atlases}
    batches = []
    for name, batch in _batches(sorted(scans), images.batch_size):
        paths = [file for person in batch for p in scans[person].values() for file in _parts(p)]
        settings = reading | {"scans": {person: scans[person] for person in batch}}
        batches.append(
            Planned("extract", name, settings, files=[atlas_files, stamps(study.folder, paths)])
        )
    settings = shared | reading
    settings |= {
        "scans": scans,
        "faults": faults,
        "batches": [batch.name for batch in batches],
        "check_duplicates": images.check_duplicates,
    }
    checks = [inputs.check_atlases, inputs.check_volumes]
    return [
        *batches,
        Planned("volumes", "all", settings, files=icv_files, after=batches, checks=checks),
    ]


def _parts(path: str) -> list[str]:
    """An image's one or two files. Nearly all are .nii, and are spared the cost of a `Path`."""
    return [path] if path.endswith((".nii", ".nii.gz")) else list(map(str, files_of(Path(path))))


def _is_personal(atlas: Atlas | str) -> bool:
    return isinstance(atlas, Atlas) and SUBJECT in atlas.image


def _atlases(study: Study, images: Images) -> tuple[dict[str, Any], list[Any]]:
    """Each atlas as a job takes it, and the state of the files that everyone shares."""
    described: dict[str, Any] = {}
    files: list[Any] = []
    for name, atlas in study.config.atlases.items():
        with study.blaming(f"atlases.{name}"):
            if isinstance(atlas, Atlas):
                image = None if _is_personal(atlas) else atlas.image
                described[name] = atlas.model_dump() | {"image": image}
                paths = [*(_parts(image) if image else []), *filter(None, [atlas.labels])]
                files.append(stamps(study.folder, paths))
            else:
                source = AtlasSource.builtin(name)
                described[name] = atlas
                files.append([file_digest(path) for path in (source.image, source.labels) if path])
    in_mni = [name for name, atlas in study.config.atlases.items() if not _is_personal(atlas)]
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
    return described, files


def _find_scans(
    study: Study, images: Images, people: Sequence[str], problems: Problems
) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """The files, by role, of each person who has them all; and what each of the others lacks."""
    icv = study.config.icv
    wanted = {
        "gm": (images.gm, "gray-matter map", "images.gm"),
        "wm": (icv.wm, "white-matter map", "icv.wm"),
        "csf": (icv.csf, "CSF map", "icv.csf"),
        "deformation": (images.deformation, "deformation field", "images.deformation"),
    }
    for name, atlas in study.config.atlases.items():
        if isinstance(atlas, Atlas) and _is_personal(atlas):
            wanted[f"atlas {name}"] = (atlas.image, "label image", f"atlases.{name}.image")
    scans: dict[str, dict[str, str]] = {person: {} for person in people}
    lacking: dict[str, list[str]] = {}
    for role, (pattern, what, key) in wanted.items():
        if pattern is None:
            continue
        with problems.collect():
            found = find_files(study, pattern, people, what, key)
            for person, path in found.paths.items():
                scans[person][role] = path
            for person, fault in found.faults.items():
                lacking.setdefault(person, []).append(fault)
            if found.unclaimed and role == "gm":
                study.notes.append(
                    f"{len(found.unclaimed):,} files match {pattern} but no participant, and are "
                    f"not read: {some(found.unclaimed, 5)}."
                )
    complete = {p: files for p, files in scans.items() if "gm" in files and p not in lacking}
    return complete, {person: "; ".join(faults) for person, faults in lacking.items()}


def _check_names(
    study: Study, images: Images, maps: MapSettings, scans: dict[str, dict[str, str]]
) -> None:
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


def _batches(people: Sequence[str], size: int) -> Iterator[tuple[str, list[str]]]:
    """Halve by successive bits of each ID's hash until the parts are small enough.

    A new person then joins or splits one batch and leaves the rest as they were. The first halvings
    go down to 128, to fill the cores; later ones stop sooner, since each job costs a start-up.
    """
    bits = {p: int.from_bytes(hashlib.blake2b(p.encode(), digest_size=8).digest()) for p in people}

    def split(name: str, members: list[str], depth: int) -> Iterator[tuple[str, list[str]]]:
        if len(members) > min(size, max(128, 16 << depth)):
            for bit in (0, 1):
                half = [person for person in members if bits[person] >> depth & 1 == bit]
                yield from split(f"{name}{bit}", half, depth + 1)
        elif members:
            yield name, members

    return split("b", list(people), 0)
