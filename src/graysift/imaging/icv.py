"""Intracranial volume: reading it from each tool's files, and bringing it to mL."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from graysift.errors import InputError, counted, listing
from graysift.imaging.causes import Note
from graysift.study.ids import person_key
from graysift.study.tables import read_table

# Wide enough for infants and for the largest adults, and narrow enough that no two units overlap.
PLAUSIBLE_ML = (400.0, 3000.0)
_ML_PER_UNIT = {"litres": 1000.0, "mL": 1.0, "mm³": 0.001}


@dataclass(frozen=True)
class Icv:
    ml: np.ndarray
    """NaN where there is a fault."""
    faults: dict[str, Note]
    notes: list[str]


def to_millilitres(values: np.ndarray) -> np.ndarray:
    """Each ICV, from the one unit in which it is a human head's; NaN if there is none."""
    low, high = PLAUSIBLE_ML
    readings = [values * factor for factor in _ML_PER_UNIT.values()]
    return np.select([(low <= ml) & (ml <= high) for ml in readings], readings, np.nan)


def in_millilitres(
    people: Sequence[str], values: Sequence[float | None], faults: Mapping[str, Note] | None = None
) -> Icv:
    """Each person's ICV, or why they have none. `faults` are known already."""
    written, found = np.array(values, float), dict(faults or {})
    ml = to_millilitres(written)
    for row in np.flatnonzero(np.isnan(ml)).tolist():
        impossible = f"an ICV of {written[row]:g} is impossible in litres, mL or mm³"
        is_absent = math.isnan(written[row])
        note = Note("no_icv", "no ICV") if is_absent else Note("impossible_icv", impossible)
        found.setdefault(people[row], note)
    units = {u: n for u, f in _ML_PER_UNIT.items() if (n := np.count_nonzero(ml == written * f))}
    counts = ", ".join(
        f"{unit} for {counted(int(n), 'person', 'people')}" for unit, n in units.items()
    )
    return Icv(ml, found, [f"ICV was read as {counts}, and is used in mL."] if units else [])


def _cat12_report(path: Path) -> str | None:
    # Deeper `vol_TIV` tags hold help text or a rating.
    return ElementTree.parse(path).findtext("subjectmeasures/vol_TIV")


def _freesurfer_stats(path: Path) -> str | None:
    line = rb"# Measure (?:EstimatedTotal)?IntraCranialVol,.*,\s*([\d.eE+]+)\s*,\s*mm"
    match = re.search(line, path.read_bytes())
    return match[1].decode() if match else None


_READERS: dict[str, Callable[[Path], str | None]] = {
    ".xml": _cat12_report,
    ".stats": _freesurfer_stats,
}


def icv_in_file(path: Path) -> float:
    """The ICV in one person's CAT12 report or FreeSurfer `aseg.stats`, in that tool's unit."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError("the ICV file is neither CAT12's cat_*.xml nor FreeSurfer's aseg.stats")
    try:
        return float(reader(path) or "")
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(f"the ICV file cannot be read ({error})") from None
    except ValueError:
        raise InputError("the ICV file holds no intracranial volume") from None


def icv_in_spm_table(path: Path, people: Sequence[str]) -> list[float | None]:
    """GM + WM + CSF from SPM's Tissue Volumes CSV, whose rows have paths in place of IDs."""
    table = read_table(path, expected=["Volume1"])
    totals = table.numbers(["Volume1", "Volume2", "Volume3"]).sum(axis=1)
    keys = set(map(person_key, people))
    rows: dict[str, list[int]] = {}
    for row, written in enumerate(files := table.text("File")):
        if (key := _person_in_path(written, keys)) is not None:
            rows.setdefault(key, []).append(row)
    if several := [", ".join(files[row] for row in at) for at in rows.values() if len(at) > 1]:
        raise InputError(
            f"{path}: several rows name the same person\n{listing(several)}\n"
            "Keep one row a person, or copy the ICVs into a column of the participants table."
        )
    return [totals[rows[key][0]] if (key := person_key(p)) in rows else None for p in people]


def _person_in_path(path: str, keys: set[str]) -> str | None:
    """The longest ID that starts the file's name or, failing that, names one of its folders."""
    *folders, name = re.split(r"[/\\]", path.strip("'\""))  # SPM writes each in single quotes
    starts = [name[: edge.start()] for edge in re.finditer(r"[_.]", name)]
    candidates = map(person_key, [*reversed(starts), *reversed(folders)])
    return next((key for key in candidates if key in keys), None)
