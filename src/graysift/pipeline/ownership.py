"""One output folder belongs to one study, and holds none of its inputs among graysift's files."""

import os
import shutil
from collections.abc import Collection, Iterable

from graysift.errors import InputError
from graysift.pipeline.ledger import Ledger
from graysift.study.study import Study

FORMAT = 2
"""The version of what is kept under `.graysift/`."""


def claim(study: Study, ledger: Ledger) -> None:
    """Record the config by its path from the output, which holds when the two move together."""
    # The file's own name is not resolved: under git-annex it is a link to each new version.
    config = os.path.relpath(study.folder.resolve() / study.config_path.name, ledger.output)
    ledger.write("study", {"format": FORMAT, "config": config})
    # Format 1's markers. Its records read as outdated ones, so its results are moved aside.
    shutil.rmtree(ledger.private / "done", ignore_errors=True)


def check_owner(study: Study, ledger: Ledger) -> None:
    if ledger.output.exists() and not ledger.output.is_dir():
        raise study.error("output", f"{ledger.output} is a file. Name a folder.")
    if not (stored := ledger.read("study")):
        return
    if stored["format"] > FORMAT:
        raise study.error("output", "a newer graysift wrote this folder. Upgrade, or name another.")
    # A config that is gone was renamed or moved, and this one takes its place.
    owner = (ledger.output / stored["config"]).resolve()
    if owner.exists() and owner != study.config_path.resolve():
        raise InputError(
            f"{ledger.output} holds the results of another study, {owner}. Set another `output:` "
            f"in {study.config_path}."
        )


def check_inputs_apart(study: Study, inputs: Iterable[str], outputs: Collection[str]) -> None:
    """`inputs` start at the study's folder, and `outputs` at its output folder."""
    endings = {name.rpartition("/")[2] for name in outputs}
    suspects = [*study.tables(), *(name for name in inputs if name.rpartition("/")[2] in endings)]
    for written in suspects:
        if os.path.relpath(study.path(written).resolve(), study.output) in outputs:
            raise study.error(
                "output",
                f"{written} is both an input and an output of this study, and would be replaced. "
                "Use a copy of it, or name another folder.",
            )
