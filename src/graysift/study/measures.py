"""Ready-made regional tables (FreeSurfer's, ENIGMA's, CAT12's, z-scores) in place of images."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from graysift import limits
from graysift.column_kinds import is_thickness, known_kind
from graysift.errors import InputError, Problems, counted, listing, some
from graysift.imaging.causes import Findings
from graysift.imaging.normalise import LENGTH
from graysift.imaging.summaries import SummaryColumn, helps_checks
from graysift.not_regions import HEAD_SIZE, PERSON, by_name, why_not_a_region
from graysift.study.config_inputs import Measures
from graysift.study.ids import near_misses, person_key, read_ids
from graysift.study.layout import folded
from graysift.study.sources import TableSource
from graysift.study.tables import Table

_FREESURFER_VOLUMES = re.compile(r"Measure:volume|[lr]h\..+\.volume", re.IGNORECASE)
_ENIGMA_VOLUMES = {"llatvent", "lthal", "lhippo", "rhippo"}
_MM3 = ("mm3", "mm³", "mm^3")
UNKNOWN_UNIT = "as in the table"
WORDS = "words"
UNKNOWN_NAME = "not named as a tool names a region"


@dataclass(frozen=True)
class Column:
    """A regional column. One that `regions:` passes over is not ranked, but still tells whether
    a person's segmentation failed as a whole."""

    name: str
    table: str
    unit: str
    zero_is_missing: bool
    ranked: bool


@dataclass
class Measured:
    findings: list[Findings]
    """For each person, the rows that they lack."""
    columns: list[Column] = field(default_factory=list)
    values: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """People × `columns`, with any zeros still in them."""
    summaries: list[SummaryColumn] = field(default_factory=list)
    icv_parts: dict[str, np.ndarray] = field(default_factory=dict)
    """The columns that add up to the ICV, as the tables write them."""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def to_rank(self, kept: np.ndarray) -> tuple[list[Column], np.ndarray, np.ndarray]:
        """The ranked columns; their values; and each one's count of zeros that are now NaN."""
        ranked = [column for column in self.columns if column.ranked]
        values = self.values[np.ix_(kept, np.array([c.ranked for c in self.columns]))]
        zeros = (values == 0) & [column.zero_is_missing for column in ranked]
        values[zeros] = np.nan
        return ranked, values, zeros.sum(axis=0)


@dataclass(frozen=True)
class Wanted:
    """Whom and what a study takes from its tables."""

    settings: Measures
    people: Sequence[str]
    participants: Collection[str]
    not_regions: Collection[str]
    """Columns that describe people."""
    icv_columns: Sequence[str] = ()
    mixed: Collection[str] = ()
    """The tables, as the config writes them, that are the participants table too."""


def read_measures(folder: Path, sources: Sequence[TableSource], wanted: Wanted) -> Measured:
    """Join the tables on the wanted people."""
    measured, problems, blocks = Measured([Findings() for _ in wanted.people]), Problems(), []
    for source in sources:
        with problems.collect():
            table, id_column = source.open(folder)
            rows = _rows_of(table, id_column, wanted, measured)
            measured.notes += table.notes
            is_mixed = source.path in wanted.mixed
            blocks.append(_read_table(table, id_column, rows, wanted, is_mixed, measured))
    problems.raise_any()
    measured.values = blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    files = ", ".join(source.path for source in sources)
    if lacking := [name for name in wanted.icv_columns if name not in measured.icv_parts]:
        raise InputError(
            f"{files}: there is no column `{lacking[0]}` here or in the participants table. "
            "Correct `icv.column`."
        )
    _check_regions(files, measured.columns, wanted)
    return measured


def _rows_of(table: Table, id_column: str, wanted: Wanted, measured: Measured) -> np.ndarray:
    """Each person's row, or -1. Who has no row, and whose row is nobody's, goes into `measured`."""
    ids = read_ids(table, id_column, unique=True)
    row_of = {person_key(person): row for row, person in enumerate(ids)}
    rows = np.array([row_of.get(person_key(person), -1) for person in wanted.people])
    known = set(map(person_key, wanted.participants))
    strangers = [person for person in ids if person_key(person) not in known]
    absent = {wanted.people[at]: at for at in np.flatnonzero(rows < 0).tolist()}
    near = near_misses(list(absent), strangers)
    for person, at in absent.items():
        hint = f" (nearest: {near[person]})" if person in near else ""
        text = f"no row in column `{id_column}` of {table.path.name}{hint}"
        measured.findings[at].fail("no_row", text)
    if strangers:
        measured.notes.append(
            f"{table.name}: {counted(len(strangers), 'row is', 'rows are')} not participants', "
            f"and left out: {some(strangers, 5)}."
        )
    return rows


def _read_table(
    table: Table, id_column: str, rows: np.ndarray, wanted: Wanted, mixed: bool, measured: Measured
) -> np.ndarray:
    """Add what one table holds to `measured`, and return its regional columns' values."""
    regions, unranked, dropped = _sort_columns(table, id_column, wanted, mixed)
    icv = [n for n in wanted.icv_columns if n not in measured.icv_parts and table.find(n)]
    summaries = list(filter(helps_checks, table.columns))
    try:
        values = table.numbers([*regions, *unranked, *summaries, *icv])
    except InputError as error:
        # A slip in a column that is not ranked must not stop the run. Any other raises again.
        values, unranked, summaries = table.numbers([*regions, *icv]), [], []
        measured.notes.append(f"The checks use only the ranked columns, because of {error}")
    names = [*regions, *unranked]
    counters = {n: why_not_a_region(n, values[:, at]) for at, n in enumerate(regions)}
    dropped |= {name: what for name, what in counters.items() if what}
    _note_dropped(table, dropped, measured)

    def take(columns: Sequence[int]) -> np.ndarray:
        taken = values[np.ix_(rows, np.array(columns, int))]
        taken[rows < 0] = np.nan
        return taken

    others = take(range(len(names), values.shape[1])).T
    measured.summaries += map(SummaryColumn, summaries, [table.name] * len(summaries), others)
    measured.icv_parts.update(zip(icv, others[len(summaries) :], strict=True))
    chosen = [at for at, name in enumerate(names) if name not in dropped]
    block = take(chosen)
    is_signed, asked = bool((block < 0).any()), wanted.settings.zero_is_missing
    # A region that failed to segment is written as 0. Among z-scores, 0 is a value like any.
    zero_is_missing = not is_signed if asked is None else asked
    usual_unit = _unit(table, id_column, wanted.settings.unit)
    for column, at in zip(block.T, chosen, strict=True):
        unit = usual_unit
        if is_thickness(names[at]) and not is_signed and unit in (*_MM3, "mL", UNKNOWN_UNIT):
            unit = LENGTH
        elif unit in _MM3:
            column /= 1000
            unit = "mL"
        ranked = at < len(regions)
        measured.columns.append(Column(names[at], table.path.name, unit, zero_is_missing, ranked))
    return block


def _sort_columns(
    table: Table, id_column: str, wanted: Wanted, mixed: bool
) -> tuple[list[str], list[str], dict[str, str]]:
    """The regions to rank; those that the pattern passes over; and what each other column is.

    Beside scores and ages, only a pattern or a tool's own name makes a column a region.
    """
    pattern = wanted.settings.regions
    described = dict.fromkeys(map(folded, wanted.not_regions), PERSON)
    described |= dict.fromkeys(map(folded, wanted.icv_columns), HEAD_SIZE)
    regions, unranked, dropped = [], [], {}
    for name in table.columns:
        if folded(name) in ("", folded(id_column)):
            continue
        what = by_name(name) or described.get(folded(name))
        if not re.search(pattern or "", name):
            unranked += [name] if known_kind(name) and not what else []
        elif what or (mixed and pattern is None and not known_kind(name)):
            dropped[name] = what or UNKNOWN_NAME
        else:
            regions.append(name)
    limits.refuse_past(limits.COLUMNS, len(regions), "regions", table.name, "Set `regions:`.")
    dropped |= dict.fromkeys(table.words_only(regions), WORDS)
    return [name for name in regions if name not in dropped], unranked[: limits.COLUMNS], dropped


def _note_dropped(table: Table, dropped: dict[str, str], measured: Measured) -> None:
    measured.dropped.update(dropped.values())
    kinds = {what: [n for n in dropped if dropped[n] == what] for what in set(dropped.values())}
    lines = [f"{what}: {some(names, 6)}" for what, names in sorted(kinds.items())]
    advice = "\nTo rank other columns, set `measures.regions`." if UNKNOWN_NAME in kinds else ""
    if lines:
        measured.notes.append(
            f"{table.name}: these columns are not regions, and are not ranked\n"
            f"{listing(lines)}{advice}"
        )


def _unit(table: Table, id_column: str, declared: str | None) -> str:
    if declared is not None:
        return "mL" if declared.casefold() in ("ml", "cm3") else declared
    is_enigma = _ENIGMA_VOLUMES.issubset(map(folded, table.columns))
    return "mm3" if is_enigma or _FREESURFER_VOLUMES.fullmatch(id_column) else UNKNOWN_UNIT


def _check_regions(files: str, columns: Sequence[Column], wanted: Wanted) -> None:
    homes: dict[str, list[str]] = {}
    for column in columns:
        if column.ranked:
            homes.setdefault(column.name, []).append(column.table)
    pattern = wanted.settings.regions
    if not homes and wanted.mixed and pattern is None:
        raise InputError(
            f"{files}: this is the participants table too, and no column is named as FreeSurfer "
            "or ENIGMA names a region. Give a pattern for its regions in `measures.regions`."
        )
    if not homes:
        raise InputError(
            f"{files}: no column is a region that matches `{pattern or '.*'}`. Correct "
            "`measures.regions`; letter case counts there, unless it starts with (?i)."
        )
    limits.refuse_past(limits.COLUMNS, len(homes), "regions", files, "Narrow `measures.regions`.")
    if repeats := [f"{region}: {', '.join(at)}" for region, at in homes.items() if len(at) > 1]:
        raise InputError(
            f"{files}: regions stand in more than one table\n{listing(repeats)}\n"
            "Rename them, or leave them out with `measures.regions`."
        )
