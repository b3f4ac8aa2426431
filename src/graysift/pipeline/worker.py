"""`python -m graysift.pipeline.worker ORDER THREADS` runs one job for a rule."""

import gc
import json
import os
import shutil
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any

from graysift.digests import file_digest
from graysift.errors import InputError, plain_errors, some
from graysift.pipeline.contents import stamps_of
from graysift.pipeline.ledger import LONG_AGO, Ledger, Record
from graysift.pipeline.locks import hold
from graysift.pipeline.previous import Previous
from graysift.stages.job import Job


def run(ledger: Ledger, job_id: str, threads: int) -> str | None:
    """Carry out an order. Returns why it could not be, if so."""
    stage, _, name = job_id.partition("/")
    text, drafts = ledger.place("orders", job_id).read_bytes(), ledger.place("drafts", job_id)
    fields = json.loads(text)
    Previous(ledger).move_outdated()
    shutil.rmtree(drafts, ignore_errors=True)
    job = Job(name, Path(fields["folder"]), ledger.output, drafts, threads)
    started, error = time.monotonic(), None
    try:
        kind = getattr(import_module(f"graysift.stages.{stage}"), fields["type"])
        order = kind.model_validate(fields.pop("order"))
        with _unchanged(ledger, job.folder, list(order.files()), fields["files"]):
            job.perform(order.run)
    except Exception as fault:
        error = _worded(fault, ledger.output)
        # The scan checks explain a refusal. Any other draft is half a result.
        for path in drafts.glob("*"):
            if path.name != "qc" or not isinstance(fault, InputError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    if ledger.place("orders", job_id).read_bytes() != text:
        return f"{job_id} outlived its run, and a newer run has taken its place."
    ending = error or f"{kind.doing}{'' if name == 'all' else f': {name}'}"
    ending += "" if error else f" ({time.monotonic() - started:.1f} s)"
    log = f"logs/{job_id}.log"
    job.create(log).write_text("\n".join([*job.notes, ending, ""]), encoding="utf-8")
    paths = sorted(path for path in drafts.rglob("*") if path.is_file())
    files = {path.relative_to(drafts).as_posix(): file_digest(path) for path in paths}
    record = Record(None if error else fields["fingerprint"], files, error, job.notes)
    ledger.save_record(job_id, record)  # First, so that no file is ever without one.
    publish(ledger, job_id, record, only=log if error else None)
    if not error:
        ledger.date_order(job_id, LONG_AGO)
        print(ending, flush=True)
    return error


@contextmanager
def _unchanged(
    ledger: Ledger, folder: Path, names: list[str], digests: list[str]
) -> Iterator[None]:
    """A result must come from the very files that its order's fingerprint was made of."""
    before = stamps_of(folder, names)
    now = ledger.contents().digests(folder, names) if names else []
    _refuse_change(names, digests, now)
    yield
    _refuse_change(names, before, stamps_of(folder, names))


def _refuse_change(names: list[str], before: list[Any], after: list[Any]) -> None:
    if changed := [name for name, a, b in zip(names, before, after, strict=True) if a != b]:
        raise InputError(f"{some(changed, 5)} changed while the study was running. Run it again.")


def publish(ledger: Ledger, job_id: str, record: Record, only: str | None = None) -> None:
    """Move a job's drafts into place, and aside whatever else stands there."""
    drafts, previous = ledger.place("drafts", job_id), Previous(ledger)
    for name in [only] if only else record.files:
        if (drafts / name).exists():
            target = ledger.output / name
            if file_digest(target) != record.files[name]:
                previous.move(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(drafts / name, target)
    if not only:
        shutil.rmtree(drafts, ignore_errors=True)


def _worded(fault: Exception, output: Path) -> str:
    if isinstance(fault, OSError):
        return f"{fault.filename or output}: {fault.strerror or fault}. Mend that, and run again."
    return str(fault) if isinstance(fault, InputError) else traceback.format_exc()


def prepare() -> None:
    """Once in a process, before any numerical library is imported."""
    # Stages share out fixed pieces of work themselves, so that no result depends on the cores.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # Imports make a great many objects, which the collector would walk again and again.
    gc.set_threshold(500_000)


def main(order: str, threads: str) -> int:
    """Returns the exit status."""
    path = Path(order).absolute()
    ledger, job_id = Ledger(path.parents[3]), f"{path.parent.name}/{path.stem}"
    # A job can outlive a Snakemake that was killed; its successor waits for it. Progress goes to
    # stdout, since `graysift run` hides stderr, where Snakemake writes.
    try:
        with (
            plain_errors(),
            hold(ledger.place("locks", job_id), wait=True),
            redirect_stderr(sys.stdout),
        ):
            error = run(ledger, job_id, min(int(threads), os.cpu_count() or 1))
    except SystemExit as stop:
        return int(stop.code or 0)
    except Exception:
        error = traceback.format_exc()
    if error:
        print(error, file=sys.stderr, flush=True)
    return int(bool(error))


if __name__ == "__main__":
    prepare()
    status = main(*sys.argv[1:])
    gc.freeze()
    sys.exit(status)
