"""The start and the end of a run: issuing each job's order, and keeping what may be lost."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from graysift.pipeline.contents import Contents
from graysift.pipeline.fingerprints import code_digest, digest
from graysift.pipeline.ledger import Ledger, Record
from graysift.pipeline.locks import hold
from graysift.pipeline.ownership import check_inputs_apart, check_owner, claim
from graysift.pipeline.plan import Plan, Planned
from graysift.pipeline.previous import Previous
from graysift.pipeline.worker import publish


@contextmanager
def issued(
    plan: Plan, declared: Collection[str] = (), forced: Collection[str] = ()
) -> Iterator[list[Planned]]:
    """Check the study and hold its output folder for the block, which gets the jobs to be done.

    `declared` are the files that Snakemake may replace. The stages in `forced` are done again.
    """
    study, ledger = plan.study, Ledger(plan.study.output)
    with study.problems.collect():
        check_owner(study, ledger)
    if study.problems.messages:
        plan.check(plan.jobs)
        study.problems.raise_any()
    with hold(ledger.private / "lock", wait=False):
        _end(ledger)  # of a run that was killed
        contents, records = ledger.contents(), ledger.records()
        ours = {*declared, *(name for record in records.values() for name in record.files)}
        check_inputs_apart(study, (name for job in plan.jobs for name in job.order.files()), ours)
        orders, safe, due = _orders(plan, contents), set[str](), []
        for job, (fingerprint, _) in orders.items():
            record = None if job.stage in forced else records.get(job.id)
            intact = _intact(ledger, contents, record, fingerprint)
            safe |= intact or set()
            due += [job] if intact is None else []
        contents.save()
        plan.check(due)
        study.problems.raise_any()

        claim(study, ledger)
        current = {job.id for job in plan.jobs} - {job.id for job in due}
        Previous(ledger).begin(at_risk=ours - safe, outdated=records.keys() - current)
        newest = max((_modified(ledger, name) for name in ours - safe), default=0)
        for job, (_, fields) in orders.items():
            ledger.issue(job.id, fields, after=None if job.id in current else newest)
        ledger.write("outline", plan.outline())
        try:
            yield due
        finally:
            _end(ledger)


def _orders(plan: Plan, contents: Contents) -> dict[Planned, tuple[str, str]]:
    """Each job's fingerprint, of its order, outside files, code and earlier jobs; and its fields.

    The study's folder is no part of a fingerprint, so a study can move.
    """
    orders: dict[Planned, tuple[str, str]] = {}
    for job in plan.jobs:
        order, folder = job.order.model_dump_json(), plan.study.folder
        files = contents.digests(folder, job.order.files())
        earlier = [orders[each][0] for each in job.after]
        fingerprint = digest([job.id, order, files, earlier, code_digest(job.stage)])
        head = {"fingerprint": fingerprint, "folder": str(folder), "files": files}
        head["type"] = type(job.order).__name__
        orders[job] = fingerprint, f'{json.dumps(head)[1:-1]}, "order": {order}'
    return orders


def _intact(
    ledger: Ledger, contents: Contents, record: Record | None, fingerprint: str
) -> set[str] | None:
    """The files that are as the job wrote them; None if it must run. A log is no result."""
    if record is None or record.fingerprint != fingerprint:
        return None
    now = zip(record.files.items(), contents.digests(ledger.output, [*record.files]), strict=True)
    intact = {name for (name, written), found in now if written == found}
    return (
        intact if all(name.startswith("logs/") for name in record.files.keys() - intact) else None
    )


def _modified(ledger: Ledger, name: str) -> float:
    with suppress(OSError):
        return (ledger.output / name).stat().st_mtime
    return 0


def _end(ledger: Ledger) -> None:
    """A refusal's explanation is put in place only now, or Snakemake would delete it."""
    Previous(ledger).end()
    for job, record in ledger.records().items():
        if record.error:
            publish(ledger, job, record)
