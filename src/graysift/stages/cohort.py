"""What the two ways of measuring share: who is measured, their ICV, and when a fault stops it."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError, listing
from graysift.stages.job import Job, Order

if TYPE_CHECKING:
    from graysift.imaging.icv import Icv
    from graysift.study.study import Study


class IcvSource(Order):
    """At most one source is given."""

    needed: bool = False
    values: list[float | None] | None = None
    column: str | None = None
    """Of a measures table."""
    spm_table: str | None = None
    paths: dict[str, str] | None = None
    faults: dict[str, str] = {}
    summed: bool = False

    def files(self) -> list[str]:
        return [self.spm_table] if self.spm_table else list((self.paths or {}).values())


class Cohort(Order):
    people: list[str]
    participants_table: str
    on_failed_checks: str
    icv: IcvSource

    def read_icv(self, job: Job, measured: Any = None) -> "Icv | None":
        """Each person's ICV from its source, or from `measured` if it came with the volumes."""
        from graysift.imaging.icv import icv_in_file, icv_in_spm_table, in_millilitres

        source, faults = self.icv, dict(self.icv.faults)
        if source.values is not None:
            measured = source.values
        elif source.spm_table:
            measured = icv_in_spm_table(job.outside(source.spm_table), self.people)
        elif source.paths is not None:
            found = {}
            for person, path in source.paths.items():
                try:
                    found[person] = icv_in_file(job.folder / path)
                except InputError as cause:
                    faults[person] = f"{path}: {cause}"
            measured = [found.get(person) for person in self.people]
        return None if measured is None else in_millilitres(self.people, measured, faults)

    def stop_for(self, *fault_lists: Mapping[str, str], see: str = "") -> None:
        """Stop the run for people with faults, unless the study leaves such people out."""
        causes: dict[str, list[str]] = {}
        for faults in fault_lists:
            for person, cause in faults.items():
                causes.setdefault(person, []).append(cause)
        people = self.people
        if not causes or (self.on_failed_checks == "exclude" and len(causes) < len(people)):
            return
        lines = [f"{person}: {'; '.join(causes[person])}" for person in people if person in causes]
        raise InputError(
            f"{self.participants_table}: {len(causes):,} of {len(people):,} people cannot be "
            f"measured\n{listing(lines, 200)}\n{see}Mend the files, or list these people under "
            "`exclude:` in the config. `on_failed_checks: exclude` leaves out all who fail."
        )


def review_notes(failed: int, flagged: int) -> list[str]:
    counts = {"failed a check and are left out": failed, "are flagged and kept": flagged}
    return [f"{n:,} people {what}: see qc/scans.tsv." for what, n in counts.items() if n]


def plan(study: "Study") -> Cohort:
    config = study.config
    source = config.images or config.measures
    assert source is not None
    selected = study.selected(source.where, f"{'images' if config.images else 'measures'}.where")
    people = [
        p for p, on in zip(study.ids, selected, strict=True) if on and p not in study.excluded
    ]
    if not people:
        raise study.error("exclude", "nobody is left to measure. Exclude fewer people.")
    icv = IcvSource()
    with study.problems.collect():
        icv = IcvSource(needed=config.icv.method != "none", **_icv_source(study, people))
    return Cohort(
        people=people,
        participants_table=config.participants,
        on_failed_checks=config.on_failed_checks,
        icv=icv,
    )


def _icv_source(study: "Study", people: Sequence[str]) -> dict[str, Any]:
    from graysift.study.files import SUBJECT, find_files

    icv = study.config.icv
    if icv.column and study.config.measures and not study.participants.find(icv.column):
        return {"column": icv.column}
    if icv.column:
        column = study.participants.floats(icv.column)
        of = dict(zip(study.ids, column, strict=True))
        return {"values": [None if math.isnan(of[person]) else of[person] for person in people]}
    if isinstance(icv.files, str) and SUBJECT not in icv.files:
        return {"spm_table": icv.files}
    if icv.files:
        found = find_files(study, icv.files, people, "ICV file", "icv.files")
        return {"paths": found.paths, "faults": found.faults}
    return {"summed": bool(icv.wm)}
