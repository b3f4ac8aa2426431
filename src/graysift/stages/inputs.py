"""A job's outside inputs, read from its settings.

The study check calls the same readers before any job starts, so they import what they need late.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError, Problems, listing
from graysift.imaging.sources import AtlasSource, Scan
from graysift.stages.job import Job
from graysift.study.sources import TableSource

if TYPE_CHECKING:
    from graysift.imaging.icv import Icv
    from graysift.study.measures import Measured
    from graysift.study.visits import Visits


def _path(job: Job, written: str | None) -> Path | None:
    return None if written is None else job.folder / Path(written).expanduser()


def atlas_sources(job: Job) -> list[AtlasSource]:
    return [
        AtlasSource.builtin(name)
        if atlas == "builtin"
        else AtlasSource(
            name,
            _path(job, atlas["image"]),
            _path(job, atlas["labels"]),
            atlas["split_hemispheres"],
        )
        for name, atlas in job.settings["atlases"].items()
    ]


def scan(job: Job, person: str) -> Scan:
    """A person's files. In the settings, each one's role is a field of `Scan` or `atlas <name>`."""
    paths: dict[str, Any] = {
        role: job.folder / path for role, path in job.settings["scans"][person].items()
    }
    own = {r.removeprefix("atlas "): paths.pop(r) for r in list(paths) if r.startswith("atlas ")}
    return Scan(person, **paths, atlas_images=own)


def visits(job: Job) -> "Visits":
    from graysift.study.config import Trajectory
    from graysift.study.visits import read_visits

    settings = job.settings
    return read_visits(
        job.folder,
        TableSource(**settings["table"]),
        Trajectory(**settings["trajectory"]),
        settings["participants"],
        settings["predictors"],
    )


def measures(job: Job) -> "Measured":
    from graysift.study.config_inputs import Measures
    from graysift.study.measures import read_measures

    settings = job.settings
    return read_measures(
        job.folder,
        [TableSource(**table) for table in settings["tables"]],
        Measures(**settings["measures"]),
        settings["people"],
        settings["participants"],
        settings["not_regions"],
        settings["icv"].get("column"),
    )


def icv(job: Job, measured: Any = None) -> "Icv | None":
    """Each person's ICV from the study's source, or from `measured` if it came with the volumes."""
    from graysift.imaging.icv import icv_in_file, icv_in_spm_table, in_millilitres

    source, people = job.settings["icv"], job.settings["people"]
    faults = dict(source.get("faults", {}))
    if "values" in source:
        measured = source["values"]
    elif "table" in source:
        measured = icv_in_spm_table(job.folder / source["table"], people)
    elif "files" in source:
        found = {}
        for person, path in source["files"].items():
            try:
                found[person] = icv_in_file(job.folder / path)
            except InputError as cause:
                faults[person] = f"{path}: {cause}"
        measured = [found.get(person) for person in people]
    return None if measured is None else in_millilitres(people, measured, faults)


def stop_for(job: Job, *fault_lists: Mapping[str, str], see: str = "") -> None:
    """Stop the run for people with faults, unless the study leaves such people out."""
    causes: dict[str, list[str]] = {}
    for faults in fault_lists:
        for person, cause in faults.items():
            causes.setdefault(person, []).append(cause)
    people = job.settings["people"]
    if not causes or (job.settings["on_failed_checks"] == "exclude" and len(causes) < len(people)):
        return
    lines = [f"{person}: {'; '.join(causes[person])}" for person in people if person in causes]
    raise InputError(
        f"{job.settings['participants_table']}: {len(causes):,} of {len(people):,} people cannot "
        f"be measured\n{listing(lines, 200)}\n{see}Mend the files, or list these people under "
        "`exclude:` in the config. `on_failed_checks: exclude` leaves out all who fail."
    )


def check_volumes(job: Job) -> None:
    """All that can be known before a map is read."""
    found = icv(job)
    icv_faults = found.faults if found and job.settings["icv"]["needed"] else {}
    job.notes += found.notes if found else []
    stop_for(job, job.settings["faults"], icv_faults)


def check_atlases(job: Job) -> None:
    """Load the user's own atlases; the built-in ones are tested."""
    own = [s for s in atlas_sources(job) if job.settings["atlases"][s.name] != "builtin"]
    if own:
        from graysift.imaging.atlases import load_atlas, load_labels

        problems = Problems()
        for source in own:
            with problems.collect():
                load_labels(source) if source.image is None else load_atlas(source)
        problems.raise_any()


def check_visits(job: Job) -> None:
    job.notes += visits(job).notes


def review_notes(failed: int, flagged: int) -> list[str]:
    counts = {"failed a check and are left out": failed, "are flagged and kept": flagged}
    return [f"{n:,} people {what}: see qc/scans.tsv." for what, n in counts.items() if n]
