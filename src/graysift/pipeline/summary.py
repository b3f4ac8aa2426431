"""What the user is told when a run ends."""

from graysift.pipeline.ledger import Ledger
from graysift.pipeline.previous import Previous


def refusals(ledger: Ledger, since: float = 0) -> str:
    """Why jobs stopped after the time `since`, if any did, and where the earlier results are."""
    errors = [
        record.error
        for job, record in ledger.records().items()
        if record.error and ledger.place("records", job).stat().st_mtime >= since
    ]
    return "\n\n".join([*errors, *_moved(Previous(ledger))] if errors else [])


def _moved(previous: Previous) -> list[str]:
    if previous.outdated:
        return ["Note: some results are out of date, and only running their jobs mends that."]
    folder = previous.folder
    return [f"Note: earlier results and edited files were moved to {folder}."] * folder.exists()


def summary(ledger: Ledger) -> str:
    """The notes, each comparison's findings, and where the results are."""
    previous, outline, records = Previous(ledger), ledger.read("outline"), ledger.records()
    done = [job for job in outline["jobs"] if job in records and job not in previous.outdated]
    notes = dict.fromkeys([*outline["notes"], *(n for job in done for n in records[job].notes)])
    lines = [*(f"Note: {note}" for note in notes), *_moved(previous)]
    if "report/all" not in done:
        return "\n".join(["", *lines, f"Results: {ledger.output}"])
    findings = (ledger.output / "summary.txt").read_text(encoding="utf-8")
    return "\n".join(["", *lines, "", findings, f"Report: {ledger.output / 'report.html'}"])
