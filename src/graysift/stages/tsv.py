"""The format of every table that graysift writes: UTF-8, tabs, and `n/a` for missing."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from fastnumbers import try_array

if TYPE_CHECKING:
    from pandas import DataFrame

MISSING = "n/a"
_CELLS_AT_A_TIME = 40_000
# A spreadsheet would run such a cell as a formula. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"(?![-+][\d.]+$)'*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[\t\r\n"]')
_TEXT_COLUMNS = ("participant_id", "group", "region", "atlas", "name", "term", "most_influential")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        text = f"'{value}" if _FORMULA.match(value) else value
        return (
            '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text or MISSING
        )
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    # pandas' own missing value is none of these types.
    is_number = isinstance(value, int | float | np.number)
    return f"{value:.10g}" if is_number and value == value else MISSING


def _as_written(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _chunks(column: Any, rows: int) -> Iterator[list[str]]:
    """A column's cells, `rows` at a time. Labels are worded once, however often they repeat."""
    labels = None
    if hasattr(column, "cat"):
        labels = np.array([*map(_cell, column.cat.categories), MISSING], dtype=object)
        column = column.cat.codes
    column = getattr(column, "array", column)
    for start in range(0, len(column), rows):
        part = column[start : start + rows]
        if labels is not None:
            yield labels[np.asarray(part)].tolist()
        elif getattr(part, "dtype", None) is not None and part.dtype.kind == "f":
            yield [f"{v:.10g}" if v == v else MISSING for v in np.asarray(part, float).tolist()]
        else:
            yield list(map(_cell, part.tolist() if hasattr(part, "tolist") else part))


def write_tsv(path: Path, table: "Mapping[str, Any] | DataFrame") -> None:
    """Write a data frame, or columns by name."""
    write_parts(path, [table])


def write_parts(path: Path, parts: "Iterable[Mapping[str, Any] | DataFrame]") -> None:
    """Write tables with the same columns as one, a little at a time."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, table in enumerate(parts):
            names = list(table)
            rows = max(1, _CELLS_AT_A_TIME // len(names))
            if number == 0:
                file.write("\t".join(map(_cell, names)) + "\n")
            for columns in zip(*(_chunks(table[name], rows) for name in names), strict=True):
                file.write("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n")


def read_tsv(path: Path, text: Collection[str] = (), **options: Any) -> "DataFrame":
    """Read a table back. IDs, names and the columns in `text` stay text, as first written."""
    import pandas as pd

    def label(cell: str) -> str | None:
        return None if cell == MISSING else _as_written(cell)

    converters = dict.fromkeys([*_TEXT_COLUMNS, *text], label) | {"participant_id": _as_written}
    table = pd.read_csv(
        path, sep="\t", converters=converters, na_values=MISSING, keep_default_na=False, **options
    )
    return table.rename(columns=_as_written)


@dataclass(frozen=True)
class Matrix:
    """A people × regions table."""

    ids: Sequence[str]
    regions: Sequence[str]
    values: np.ndarray

    @classmethod
    def read(cls, path: Path, only: Sequence[str] | None = None) -> "Matrix":
        """Read every column after the IDs, or `only` some, without the cost of importing pandas."""
        ids = []
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file, delimiter="\t")
            header = [_as_written(name) for name in next(rows)]
            names, places = only or header[1:], [header.index(name) for name in only or ()]

            def numbers(cells: list[str]) -> np.ndarray:
                ids.append(_as_written(cells[0]))
                return try_array([cells[i] for i in places] or cells[1:], on_fail=np.nan)

            values = np.fromiter(map(numbers, rows), dtype=np.dtype((float, (len(names),))))
        return cls(ids, names, values)

    def write(self, path: Path) -> None:
        numbers = "\t%.10g" * len(self.regions) + "\n"
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write("\t".join(map(_cell, ["participant_id", *self.regions])) + "\n")
            for person, row in zip(self.ids, self.values, strict=True):
                file.write(_cell(person) + (numbers % tuple(row.tolist())).replace("nan", MISSING))

    def frame(self) -> "DataFrame":
        import pandas as pd

        index = pd.Index(self.ids, name="participant_id")
        return pd.DataFrame(self.values, index=index, columns=list(self.regions), copy=False)
