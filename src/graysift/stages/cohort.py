"""What the two ways of measuring share: who is measured, their ICV, and how a review ends."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError, counted, listing
from graysift.imaging.causes import Findings, Note
from graysift.stages.job import Job, Order
from graysift.stages.quality import Ratings, plan_quality

if TYPE_CHECKING:
    from numpy import ndarray

    from graysift.imaging.review import Review
    from graysift.study.study import Study


class IcvSource(Order):
    """At most one source is given."""

    needed: bool = False
    values: list[float | None] | None = None
    columns: list[str] = []
    """Of the measures tables, to be added up."""
    spm_table: str | None = None
    paths: dict[str, str] | None = None
    faults: dict[str, str] = {}
    summed: bool = False

    def files(self) -> list[str]:
        return [self.spm_table] if self.spm_table else list((self.paths or {}).values())


class Measuring(Order):
    people: list[str]
    participants_table: str
    on_failed_checks: str
    icv: IcvSource
    quality: Ratings

    def start_review(
        self, job: Job, findings: Iterable[Findings], measured_icv: Any = None
    ) -> tuple["Review", "ndarray"]:
        """A review that knows of `findings` and of faulty ICVs; and each ICV in mL, or NaN.

        The ICV is from its source, or is `measured_icv` if it came with the volumes.
        """
        import numpy as np

        from graysift.imaging.icv import in_millilitres
        from graysift.imaging.review import Review

        review = Review(self.people, findings, self.quality.sites, self.icv.needed)
        written, faults = self._read_icv(job)
        if (written := measured_icv if written is None else written) is None:
            return review, np.full(len(self.people), np.nan)
        icv = in_millilitres(self.people, written, faults)
        job.notes += [] if self.icv.summed else icv.notes
        review.add_icv_faults(icv.faults)
        return review, icv.ml

    def _read_icv(self, job: Job) -> tuple[list[float | None] | None, dict[str, Note]]:
        from graysift.imaging.icv import icv_in_file, icv_in_spm_table

        source = self.icv
        if source.spm_table:
            return icv_in_spm_table(job.outside(source.spm_table), self.people), {}
        if source.paths is None:
            return source.values, {}
        found, faults = {}, {person: Note("no_icv", text) for person, text in source.faults.items()}
        for person, path in source.paths.items():
            try:
                found[person] = icv_in_file(job.folder / path)
            except InputError as cause:
                faults[person] = Note("unreadable_icv", f"{path}: {cause}")
        return [found.get(person) for person in self.people], faults

    def stop_for(self, faults: Mapping[str, str], see: str = "") -> None:
        """Stop the run for people with faults, unless the study leaves such people out."""
        people = self.people
        if not faults or (self.on_failed_checks == "exclude" and len(faults) < len(people)):
            return
        lines = [f"{person}: {text}" for person, text in faults.items()]
        raise InputError(
            f"{self.participants_table}: {len(faults):,} of {len(people):,} people cannot be "
            f"measured\n{listing(lines, 200)}\n{see}Mend the files, or list these people under "
            "`exclude:` in the config. `on_failed_checks: exclude` leaves out all who fail."
        )


def review_notes(review: "Review") -> list[str]:
    statuses = [each.status for each in review.findings]
    fates = {"failed": "left out for failing a check", "flagged": "flagged and kept"}
    return [
        f"{counted(statuses.count(status), 'person is', 'people are')} {fate}: see qc/scans.tsv."
        for status, fate in fates.items()
        if status in statuses
    ]


def plan(study: "Study") -> Measuring:
    config = study.config
    source = config.images or config.measures
    assert source is not None
    selected = study.selected(source.where, f"{'images' if config.images else 'measures'}.where")
    people = [
        p for p, on in zip(study.ids, selected, strict=True) if on and p not in study.excluded
    ]
    if not people:
        raise study.error("exclude", "nobody is left to measure. Exclude fewer people.")
    icv, known = IcvSource(), Ratings()
    with study.problems.collect():
        known = plan_quality(study, people)
    with study.problems.collect():
        icv = IcvSource(needed=config.icv.method != "none", **_icv_source(study, people))
    return Measuring(
        people=people,
        participants_table=config.participants,
        on_failed_checks=config.on_failed_checks,
        icv=icv,
        quality=known,
    )


def _icv_source(study: "Study", people: Sequence[str]) -> dict[str, Any]:
    from graysift.study.config_inputs import SUBJECT
    from graysift.study.files import find_files

    icv = study.config.icv
    if icv.column and study.config.measures and not all(map(study.participants.find, icv.column)):
        return {"columns": icv.column}
    if icv.column:
        totals = map(sum, zip(*map(study.participants.floats, icv.column), strict=True))
        of = dict(zip(study.ids, totals, strict=True))
        return {"values": [None if math.isnan(of[person]) else of[person] for person in people]}
    if isinstance(icv.files, str) and SUBJECT not in icv.files:
        return {"spm_table": icv.files}
    if icv.files:
        found = find_files(study, icv.files, people, "ICV file", "icv.files")
        return {"paths": found.paths, "faults": found.faults}
    return {"summed": bool(icv.wm)}
