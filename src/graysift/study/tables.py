"""The one reader for every table that a user brings.

A `Table` streams its file each time that it is asked for columns, so a biobank's table never
sits in memory as text.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from graysift.errors import InputError, some, suggestion
from graysift.study import layout
from graysift.study.cells import (
    BLANKS,
    DATE_FORMATS,
    NumberStyle,
    as_date,
    mostly_numbers,
    way_out,
)
from graysift.study.layout import Row, clean, folded
from graysift.study.missing_codes import find_codes

if TYPE_CHECKING:
    from numpy import ndarray

EVERY_COLUMN = "*"
MissingCodes = Mapping[str, Sequence[str]]
"""The codes that mean "missing", by column name or under `EVERY_COLUMN`."""


def read_table(
    path: Path, missing: MissingCodes | None = None, expected: Sequence[str] = ()
) -> "Table":
    """Open a CSV, TSV or .xlsx table. Names in `expected` help to find its header."""
    return Table(Path(path), missing or {}, expected)


class Table:
    """Columns are found whatever their letter case; errors name the line and the column."""

    def __init__(self, path: Path, missing: MissingCodes, expected: Sequence[str]) -> None:
        self.path = path
        self._missing = {folded(column): codes for column, codes in missing.items()}
        is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
        self._sheet = layout.sheet_rows(path) if is_workbook else None
        self._separator = "" if is_workbook else layout.find_separator(path)
        sample = list(islice(self._all_rows(), 100))
        self._header_line, header = layout.find_header(path, sample, expected)
        self.columns = [clean(name) for name in header]
        while not self.columns[-1]:
            self.columns.pop()
        if sample[-1][0] == self._header_line:
            raise InputError(f"{path}: there is a header but no rows. Export the table again.")
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            self._positions.setdefault(folded(name), []).append(position)

    def find(self, name: str) -> str | None:
        """The column's name as the file spells it, if it is there."""
        return self.columns[self._position(name)] if folded(name) in self._positions else None

    def rows(self) -> Iterator[Row]:
        """Each row below the header, unparsed."""
        width = len(self.columns)
        for line, cells in self._all_rows():
            if line <= self._header_line:
                continue
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells, but the header (line "
                    f"{self._header_line}) has {width}. Complete or remove the line, and quote "
                    "any cell that holds the separator."
                )
            yield line, cells

    @cached_property
    def lines(self) -> list[int]:
        """Each row's line number in the file."""
        return [line for line, _ in self.rows()]

    def text(self, column: str) -> list[str]:
        """The column as written, less padding. Nothing counts as missing: `NA` can be an ID."""
        position = self._position(column)
        return [clean(cells[position]) for _, cells in self.rows()]

    def categories(self, column: str) -> list[str | None]:
        """The column as labels, with `None` where missing and one spelling for each number."""
        cells = self.text(column)
        labels = self._labels(column, set(cells))
        return [labels[cell] for cell in cells]

    def _labels(self, column: str, cells: set[str]) -> dict[str, str | None]:
        codes = {self.label(code).casefold() for code in self._codes(column)} | BLANKS
        labels = {cell: self.label(cell) for cell in cells}
        return {cell: None if name.casefold() in codes else name for cell, name in labels.items()}

    def label(self, cell: str) -> str:
        """`1`, `1.0` and `1,0` are one label. `01` stays as it is."""
        number = self._number_or_none(cell)
        padded = len(cell) > 1 and cell[0] == "0" and cell[1].isdigit()
        return cell if number is None or padded else f"{number:.15g}"

    def words_only(self, columns: Sequence[str]) -> list[str]:
        """Those of `columns` that hold words, and nothing like a number, such as `4.1 mL`."""
        positions = {column: self._position(column) for column in columns}
        seen: dict[str, set[str]] = {column: set() for column in columns}
        for _, cells in self.rows():
            for column in list(seen):
                seen[column].add(cell := clean(cells[positions[column]]))
                if self._number_or_none(cell) is not None:
                    del seen[column]
            if not seen:
                break
        written = {c: list(filter(None, self._labels(c, seen[c]).values())) for c in seen}
        return [c for c, each in written.items() if each and all(map(_is_word, each))]

    def holds_numbers(self, column: str) -> bool:
        """Whether most of the column is numbers, so that the rest are slips and not labels."""
        return mostly_numbers(filter(None, self.categories(column)), self._style)

    def numbers(self, columns: Sequence[str]) -> "ndarray":
        """Rows × `columns` as floats, NaN where missing."""
        import numpy as np

        positions = [self._position(column) for column in columns]
        values = np.fromiter(
            (self._row_of_numbers(row, positions) for row in self.rows()),
            dtype=np.dtype((float, (len(positions),))),
        )
        for column, column_values in zip(columns, values.T, strict=True):
            self._blank_codes(column, column_values)
        return values

    def holds_dates(self, column: str, date_format: str | None = None) -> bool:
        cells = list(islice(filter(None, self.categories(column)), 20))
        dated = sum(bool(as_date(cell)) for cell in cells)
        return date_format is not None or dated > len(cells) / 2

    def dates(
        self, columns: Sequence[str], date_format: str | None = None
    ) -> list[list[datetime | None]]:
        """Each column as days. All the cells together must settle which part is the month."""
        labels = [self.categories(column) for column in columns]
        formats = DATE_FORMATS if date_format is None else (date_format,)
        readings: dict[str, dict[str, datetime]] = {}
        for column, cells in zip(columns, labels, strict=True):
            for line, cell in zip(self.lines, cells, strict=True):
                if cell is not None and cell not in readings:
                    readings[cell] = as_date(cell, formats)
                    if not readings[cell]:
                        raise InputError(
                            f"{self.path}, line {line}, column `{column}`: `{cell}` is not a "
                            "date. Write it like 2024-01-31, or set `date_format:`."
                        )
        days = self._settle_dates(readings)
        return [[None if cell is None else days[cell] for cell in cells] for cells in labels]

    def _settle_dates(self, readings: dict[str, dict[str, datetime]]) -> dict[str, datetime]:
        proven = {spelling for days in readings.values() if len(days) == 1 for spelling in days}
        settled = {}
        for cell, days in readings.items():
            choices = {days[spelling] for spelling in proven & days.keys()} or set(days.values())
            if len(choices) > 1:
                raise InputError(
                    f"{self.path}: the date `{cell}` may have the day or the month first. Write "
                    'dates like 2024-01-31, or set `date_format: "%d/%m/%Y"` (or "%m/%d/%Y").'
                )
            settled[cell] = choices.pop()
        return settled

    def _all_rows(self) -> Iterator[Row]:
        if self._sheet is not None:
            return iter(self._sheet)
        return layout.text_rows(self.path, self._separator)

    def _position(self, name: str) -> int:
        alike = self._positions.get(folded(name), [])
        positions = [i for i in alike if self.columns[i] == name] or alike
        if len(positions) > 1:
            raise InputError(
                f"{self.path}: {len(positions)} columns are named `{name}`. Rename one."
            )
        if not positions:
            raise InputError(
                f"{self.path}: there is no column `{name}`.{suggestion(name, self.columns)} The "
                f"header (line {self._header_line}) has: {some(self.columns)}."
            )
        return positions[0]

    @cached_property
    def _style(self) -> NumberStyle:
        if self._sheet is not None:
            return NumberStyle(".", certain=False)
        cells = (cell for _, cells in self.rows() for cell in cells)
        return NumberStyle.of(islice(cells, 10_000), self._separator)

    def _number_or_none(self, cell: str) -> float | None:
        try:
            number = self._style.read(cell)
        except ValueError:
            return None
        return None if math.isnan(number) else number

    def _codes(self, column: str) -> list[str]:
        return [*self._missing.get(EVERY_COLUMN, ()), *self._missing.get(folded(column), ())]

    def _row_of_numbers(self, row: Row, positions: Sequence[int]) -> list[float]:
        line, cells = row
        plain = float if self._style.decimal == "." else self._style.read
        numbers = []
        for position in positions:
            try:
                numbers.append(plain(cells[position]))
            except ValueError:
                numbers.append(self._odd_number(line, self.columns[position], cells[position]))
        return numbers

    def _odd_number(self, line: int, column: str, cell: str) -> float:
        try:
            return self._style.read(cell)
        except ValueError as cause:
            if cell.strip() in self._codes(column):
                return math.nan
            raise InputError(
                f"{self.path}, line {line}, column `{column}`: `{cell.strip()}` {cause}. "
                + way_out(cell, self._style, "declare the cell's text under `missing:`")
            ) from None

    def _blank_codes(self, column: str, values: "ndarray") -> None:
        """Turn declared missing codes into NaN, in place, and refuse what is left and suspect."""
        import numpy as np

        declared = [float(code) for code in self._codes(column) if _is_float(code)]
        values[np.isin(values, declared)] = np.nan
        if np.isinf(values).any():
            line = self.lines[int(np.isinf(values).argmax())]
            raise InputError(
                f"{self.path}, line {line}, column `{column}`: the value is infinite. "
                "Correct it or empty the cell."
            )
        if folded(column) in self._missing and not self._missing[folded(column)]:
            return
        if codes := find_codes(values.tolist()):
            raise InputError(
                f"{self.path}, line {self.lines[int((values == codes.values[0]).argmax())]}, "
                f"column `{column}`: {codes}. Declare it with `missing: "
                f"{{{column}: [{codes.listed}]}}`, or with `{column}: []` say that it is real."
            )


def _is_word(text: str) -> bool:
    return text[0].isalpha() and text.casefold() not in ("inf", "infinity")


def _is_float(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
