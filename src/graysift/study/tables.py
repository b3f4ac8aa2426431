"""The one reader for every table that a user brings: its columns as labels, numbers or dates.

Only `Table.numbers` imports NumPy, so that planning a study need not.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from graysift.errors import InputError
from graysift.study.cells import (
    BLANKS,
    DATE_FORMATS,
    SERIAL,
    NumberStyle,
    as_cap,
    as_date,
    is_serial_day,
    mostly_numbers,
    settle_dates,
    way_out,
)
from graysift.study.layout import clean, folded
from graysift.study.missing_codes import codes_in_order
from graysift.study.text_table import JOINT, TextTable

if TYPE_CHECKING:
    from numpy import ndarray

EVERY_COLUMN = "*"
MissingCodes = Mapping[str, Sequence[str]]
"""The codes that mean "missing", by column name or under `EVERY_COLUMN`."""
Faults = dict[str, tuple[int, str]]
"""By column, the row and text of its first cell that is no number."""
_CELLS_AT_ONCE = 5_000
_SERIAL_ADVICE = (
    f"If it is a spreadsheet's number for one, set `date_format: {SERIAL}`. If it is an age in "
    "days, give it in years."
)


def read_table(
    path: Path, missing: MissingCodes | None = None, expected: Sequence[str] = ()
) -> "Table":
    """Open a table. Names in `expected`, the ID column's first, help to find its header."""
    return Table(Path(path), missing or {}, expected)


class Table(TextTable):
    """Errors name the line and the column."""

    def __init__(self, path: Path, missing: MissingCodes, expected: Sequence[str]) -> None:
        super().__init__(path, expected)
        self._missing: dict[str, list[str]] = {}
        for column, codes in missing.items():
            self._missing.setdefault(folded(column), []).extend(codes)
        self._varying: dict[int, str] = {}

    def codes(self, column: str) -> list[str]:
        """What was declared to mean "missing" in this column, or in every column."""
        return [*self._missing.get(EVERY_COLUMN, ()), *self.own_codes(column)]

    def own_codes(self, column: str) -> list[str]:
        return self._missing.get(folded(column), [])

    def categories(self, column: str) -> list[str | None]:
        """The column as labels, with `None` where missing and one spelling for each number."""
        cells = self.text(column)
        labels = self._labels(column, set(cells))
        return [labels[cell] for cell in cells]

    def _labels(self, column: str, cells: Iterable[str]) -> dict[str, str | None]:
        codes = {self.label(code).casefold() for code in self.codes(column)} | BLANKS
        labels = {cell: self.label(cell) for cell in cells}
        return {cell: None if name.casefold() in codes else name for cell, name in labels.items()}

    def label(self, cell: str) -> str:
        """`1`, `1.0` and `1,0` are one label. `01` stays as it is."""
        number = self._number_or_none(cell)
        padded = len(cell) > 1 and cell[0] == "0" and cell[1].isdigit()
        return cell if number is None or padded else f"{number:.15g}"

    def without_numbers(self, columns: Sequence[str]) -> dict[str, set[str]]:
        """Those of `columns` in which no cell is a number, each with its different cells."""
        seen: dict[str, set[str]] = {column: set() for column in columns}
        pick = None
        for record in self._records:
            if not seen:
                break
            pick = pick or self._picker(list(seen))
            for column, cell in zip(list(seen), map(clean, pick(record)), strict=True):
                if cell in seen[column] or self._number_or_none(cell) is None:
                    seen[column].add(cell)
                else:
                    del seen[column]
                    pick = None
        return seen

    def words_only(self, columns: Sequence[str]) -> list[str]:
        """Those of `columns` that hold words, and nothing like a number, such as `4.1 mL`."""
        seen = self.without_numbers(columns)
        written = {c: list(filter(None, self._labels(c, seen[c]).values())) for c in seen}
        return [c for c, each in written.items() if each and all(map(_is_word, each))]

    def holds_numbers(self, column: str) -> bool:
        """Whether the column is numeric, so that its words are slips and not labels."""
        return mostly_numbers(filter(None, self.categories(column)), self._style)

    def numbers(self, columns: Sequence[str]) -> "ndarray":
        """Rows × `columns` as floats, NaN where missing."""
        values, faults = self.numbers_and_faults(columns)
        for column, (row, cell) in faults.items():
            raise self._not_a_number(row, column, cell)
        return values

    def numbers_and_faults(self, columns: Sequence[str]) -> tuple["ndarray", Faults]:
        """As `numbers`, but a cell that is no number is NaN and reported."""
        import numpy as np

        values, faults = self._parse(columns)
        for column, cells in zip(columns, values.T, strict=True):
            for code in self._numeric_codes(column):
                cells[cells == code] = np.nan
            if column not in faults:
                ordered = np.sort(cells)
                self._judge(column, cells, ordered[: ordered.searchsorted(np.nan)].data, True)
        return values, faults

    def floats(
        self, column: str, *, cuts: Sequence[float] | None = None, zero_is_real: bool = True
    ) -> list[float]:
        """One column, NaN where missing.

        If all that matters is a value's side of each of `cuts`, a capped value such as `89+` is
        given as its cap, unless that side is in doubt.
        """
        cells = self.text(column)
        caps = {} if cuts is None else self._caps(column, cuts)
        declared, read = self._numeric_codes(column), {}
        for cell in dict.fromkeys(cells):
            number = math.nan if cell in caps else self._read(column, cell)
            if number is None:
                raise self._not_a_number(cells.index(cell), column, cell)
            read[cell] = math.nan if number in declared else number
        values = [read[cell] for cell in cells]
        self._judge(column, values, sorted(v for v in values if v == v), zero_is_real)
        return list(map(caps.get, cells, values))

    def _caps(self, column: str, cuts: Sequence[float]) -> dict[str, float]:
        cells = set(self.text(column)).difference(self.codes(column))
        return {
            cell: min(cap, key=abs)
            for cell in cells
            if (cap := as_cap(cell, self._style))
            and bisect_right(cuts, cap[0]) == bisect_right(cuts, cap[1])
        }

    def holds_dates(self, column: str, date_format: str | None = None) -> bool:
        cells = list(filter(None, self.categories(column)))
        dated = sum(bool(as_date(cell)) for cell in cells[:20]) > len(cells[:20]) / 2
        return date_format is not None or dated or (bool(cells) and all(map(is_serial_day, cells)))

    def dates(
        self, columns: Sequence[str], date_format: str | None = None
    ) -> list[list[datetime | None]]:
        """Each column as days. All the cells together must settle which part is the month."""
        labels = [self.categories(column) for column in columns]
        formats = DATE_FORMATS if date_format is None else (date_format,)
        readings: dict[str, dict[str, datetime]] = {}
        for column, cells in zip(columns, labels, strict=True):
            for row, cell in enumerate(cells):
                if cell is not None and cell not in readings:
                    readings[cell] = as_date(cell, formats)
                    if not readings[cell]:
                        advice = "Write it like 2024-01-31, or set `date_format:`."
                        if is_serial_day(cell):
                            advice = _SERIAL_ADVICE
                        raise self.error(row, column, f"`{cell}` is not a date. {advice}")
        try:
            days = settle_dates(readings)
        except ValueError as cell:
            raise InputError(
                f"{self.name}: the date `{cell}` may have the day or the month first. Write "
                'dates like 2024-01-31, or set `date_format: "%d/%m/%Y"` (or "%m/%d/%Y").'
            ) from None
        return [[None if cell is None else days[cell] for cell in cells] for cells in labels]

    def merge_rows(self, people: Mapping[str, Sequence[int]], id_column: str) -> None:
        """Make one row of each person's visits. A column that varies among them cannot be read."""
        id_at, firsts = self._position(id_column), []
        for person, rows in people.items():
            visits = [self._records[row].split(JOINT) for row in rows]
            merged = list(visits[0])
            for at, cells in enumerate(zip(*visits, strict=True)):
                if at != id_at and at not in self._varying and len(set(cells)) > 1:
                    labels = self._labels(self.columns[at], map(clean, cells))
                    given = {n.casefold(): cell for cell, n in sorted(labels.items())[::-1] if n}
                    merged[at] = min(given.values(), default="")
                    if len(given) > 1:
                        self._varying[at] = person
            self._records[rows[0]] = JOINT.join(merged)
            firsts.append(rows[0])
        self.keep(firsts)

    def _position(self, name: str) -> int:
        position = super()._position(name)
        if position in self._varying:
            raise InputError(
                f"{self.name}: column `{name}` differs between the visits of "
                f"{self._varying[position]}, and one value a person is needed. Add a column with "
                "the value to use, such as that at the scan, on one or all of each person's rows."
            )
        return position

    @cached_property
    def _style(self) -> NumberStyle:
        if not self._separator:
            return NumberStyle(".", certain=False)
        marked = [record for record in self._records if "." in record or "," in record]
        # From all through the table, since a sorted one may show its marks only at one end.
        sample = [*marked[:: len(marked) * len(self.columns) // 20_000 + 1], *self._records[:1]]
        unmarked = (r for r in self._records if "." not in r and "," not in r)
        sample += islice(unmarked, 20_000 // len(self.columns))
        return NumberStyle.of([record.split(JOINT) for record in sample], self._separator)

    def _number_or_none(self, cell: str) -> float | None:
        try:
            number = self._style.read(cell)
        except ValueError:
            return None
        return None if math.isnan(number) else number

    def _numeric_codes(self, column: str) -> list[float]:
        return [float(code) for code in self.codes(column) if _is_float(code)]

    def _read(self, column: str, cell: str) -> float | None:
        """NaN for a blank or a declared word, and `None` for any other cell that is no number."""
        try:
            return self._style.read(cell)
        except ValueError:
            return math.nan if cell.casefold() in map(str.casefold, self.codes(column)) else None

    def _parse(self, columns: Sequence[str]) -> tuple["ndarray", Faults]:
        import numpy as np
        from fastnumbers import try_array

        values, faults = np.empty((len(self.lines), len(columns))), Faults()
        if not columns:
            return values, faults
        pick, rows = self._picker(columns), max(1, _CELLS_AT_ONCE // len(columns))
        for first in range(0, len(values), rows):
            records, some = self._records[first : first + rows], values[first : first + rows]
            cells = list(chain.from_iterable(map(pick, map(self._style.with_points, records))))
            try_array(cells, some.ravel(), on_fail=math.inf)
            for row in np.flatnonzero(np.isinf(some).any(axis=1)).tolist():
                written = pick(records[row])
                for at in np.flatnonzero(np.isinf(some[row])).tolist():
                    cell = clean(written[at])
                    some[row, at] = number = self._read(columns[at], cell)
                    if number is None:
                        faults.setdefault(columns[at], (first + row, cell))
        return values, faults

    def _not_a_number(self, row: int, column: str, cell: str) -> InputError:
        advice = way_out(cell, self._style, "declare the cell's text under `missing:`")
        return self.error(row, column, f"`{cell[:80]}` {self._style.fault(cell)}. {advice}")

    def _judge(
        self, column: str, values: Iterable[float], ordered: Sequence[float], zero_is_real: bool
    ) -> None:
        """Refuse infinities and undeclared codes. `ordered` is `values`, sorted and with no NaN."""
        for end in (*ordered[:1], *ordered[-1:]):
            if math.isinf(end):
                cause = "the value is infinite. Correct it or empty the cell."
                raise self.error(list(values).index(end), column, cause)
        codes = codes_in_order(ordered, zero_is_real=zero_is_real)
        if codes and self._missing.get(folded(column)) != []:
            raise self.error(
                list(values).index(codes.values[0]),
                column,
                f"{codes}. Declare it with `missing: {{{column}: [{codes.listed}]}}`, or with "
                f"`{column}: []` say that it is real.",
            )


def _is_word(text: str) -> bool:
    return text[0].isalpha() and text.casefold() not in ("inf", "infinity")


def _is_float(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
