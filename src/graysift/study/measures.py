"""Ready-made regional tables (FreeSurfer's, ENIGMA's, CAT12's, z-scores) in place of images."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from graysift import limits
from graysift.errors import InputError, Problems, listing, some
from graysift.study.config_inputs import Measures
from graysift.study.ids import near_misses, person_key, read_ids
from graysift.study.layout import folded
from graysift.study.sources import TableSource
from graysift.study.tables import Table

_SUMMARY = re.compile(
    r"BrainSegVol.*|(lh|rh)?(Cortex|(Cerebral|Cortical)WhiteMatter)Vol|(SubCort|Total)GrayVol"
    r"|SupraTentorialVol.*|MaskVol.*|(lh|rh)?SurfaceHoles|VentricleChoroidVol"
    r"|(EstimatedTotal)?IntraCranialVol|[es]?TIV|ICV|[lr]h_(MeanThickness|WhiteSurfArea)_.*"
    r"|[LR](Thickness|SurfArea)",
    re.IGNORECASE,
)
_FREESURFER_VOLUMES = re.compile(r"Measure:volume|[lr]h\..+\.volume", re.IGNORECASE)
_ENIGMA_VOLUMES = {"llatvent", "lthal", "lhippo", "rhippo"}
_MM3 = ("mm3", "mm³", "mm^3")
UNKNOWN_UNIT = "as in the table"


@dataclass
class RegionalTable:
    """One file's regions, for the study's people."""

    name: str
    regions: list[str]
    values: np.ndarray
    unit: str


@dataclass
class Measured:
    brain_ml: np.ndarray
    """NaN where no table gives it."""
    tables: list[RegionalTable] = field(default_factory=list)
    icv: np.ndarray | None = None
    """As the table writes it."""
    faults: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_measures(
    folder: Path,
    sources: Sequence[TableSource],
    settings: Measures,
    people: Sequence[str],
    participants: Collection[str],
    not_regions: Collection[str],
    icv_column: str | None,
) -> Measured:
    """Join the tables on `people`. Columns named in `not_regions` describe people, not regions."""
    measured, problems = Measured(np.full(len(people), np.nan)), Problems()
    for source in sources:
        with problems.collect():
            table, id_column = source.open(folder)
            rows = _rows_of(table, id_column, people, participants, measured)
            regions = _region_columns(table, id_column, settings.regions, not_regions)
            if words := table.words_only(regions):
                regions = [column for column in regions if column not in words]
                measured.notes.append(
                    f"{table.path}: columns of words are not regions: {some(words)}."
                )
            if regions:
                unit = _unit(table, id_column, settings.unit)
                values = _take(table, regions, rows)
                if unit in _MM3:
                    values, unit = np.divide(values, 1000, out=values), "mL"
                _blank_zeros(table, regions, values, settings.zero_is_missing, measured.notes)
                measured.tables.append(RegionalTable(table.path.name, regions, values, unit))
            if measured.icv is None and icv_column and table.find(icv_column):
                measured.icv = _take(table, [icv_column], rows)[:, 0]
            if np.isnan(measured.brain_ml).all() and table.find("BrainSegVolNotVent"):
                measured.brain_ml = _take(table, ["BrainSegVolNotVent"], rows)[:, 0] / 1000
    problems.raise_any()

    files = ", ".join(source.path for source in sources)
    if icv_column and measured.icv is None:
        raise InputError(
            f"{files}: there is no column `{icv_column}` here or in the participants table. "
            "Correct `icv.column`."
        )
    _check_regions(files, measured.tables, settings.regions)
    return measured


def _rows_of(
    table: Table,
    id_column: str,
    people: Sequence[str],
    participants: Collection[str],
    measured: Measured,
) -> np.ndarray:
    """Each person's row, or -1. Who has no row, and whose row is nobody's, goes into `measured`."""
    ids = read_ids(table, id_column, unique=True)
    row_of = {person_key(person): row for row, person in enumerate(ids)}
    rows = np.array([row_of.get(person_key(person), -1) for person in people])
    known = set(map(person_key, participants))
    strangers = [person for person in ids if person_key(person) not in known]
    absent = [person for person, row in zip(people, rows, strict=True) if row < 0]
    near = near_misses(absent, strangers)
    for person in absent:
        hint = f" (nearest: {near[person]})" if person in near else ""
        measured.faults.setdefault(
            person, f"no row in column `{id_column}` of {table.path.name}{hint}"
        )
    if strangers:
        measured.notes.append(
            f"{table.path}: {len(strangers):,} rows are not participants', and are left out: "
            f"{some(strangers, 5)}."
        )
    return rows


def _take(table: Table, columns: Sequence[str], rows: np.ndarray) -> np.ndarray:
    values = table.numbers(columns)[rows]
    values[rows < 0] = np.nan
    return values


def _region_columns(
    table: Table, id_column: str, pattern: str | None, not_regions: Collection[str]
) -> list[str]:
    others = {"", *map(folded, [id_column, *not_regions])}
    regions = [
        column
        for column in table.columns
        if folded(column) not in others
        and not _SUMMARY.fullmatch(column)
        and re.search(pattern or "", column)
    ]
    limits.refuse_past(limits.REGIONS, len(regions), "regions", table.path, "Set `regions:`.")
    return regions


def _unit(table: Table, id_column: str, declared: str | None) -> str:
    if declared is not None:
        return "mL" if declared.casefold() in ("ml", "cm3") else declared
    is_enigma = _ENIGMA_VOLUMES.issubset(map(folded, table.columns))
    return "mm3" if is_enigma or _FREESURFER_VOLUMES.fullmatch(id_column) else UNKNOWN_UNIT


def _blank_zeros(
    table: Table, regions: Sequence[str], values: np.ndarray, asked: bool | None, notes: list[str]
) -> None:
    """A region that failed to segment is written as 0. Among z-scores, 0 is a value like any."""
    zeros = values == 0
    if zeros.any() and (not (values < 0).any() if asked is None else asked):
        values[zeros] = np.nan
        affected = [region for region, any_ in zip(regions, zeros.any(axis=0), strict=True) if any_]
        notes.append(
            f"{table.path}: {zeros.sum():,} zeros are taken as failed measurements, and so as "
            f"missing, in {some(affected, 5)}. If they are real, set `zero_is_missing: false`."
        )


def _check_regions(files: str, tables: Sequence[RegionalTable], pattern: str | None) -> None:
    homes: dict[str, list[str]] = {}
    for table in tables:
        for region in table.regions:
            homes.setdefault(region, []).append(table.name)
    if not homes:
        raise InputError(
            f"{files}: no column is a region that matches `{pattern or '.*'}`. Correct "
            "`measures.regions`; letter case counts there, unless it starts with (?i)."
        )
    limits.refuse_past(limits.REGIONS, len(homes), "regions", files, "Narrow `measures.regions`.")
    if repeats := [f"{region}: {', '.join(at)}" for region, at in homes.items() if len(at) > 1]:
        raise InputError(
            f"{files}: regions stand in more than one table\n{listing(repeats)}\n"
            "Rename them, or leave them out with `measures.regions`."
        )
