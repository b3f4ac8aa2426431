"""A file's rows as text, whether it is delimited text, a workbook or a statistics package's."""

import csv
import gzip
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from graysift import limits
from graysift.errors import InputError

Row = tuple[int, list[str]]
"""A line number and that line's cells."""

LONGEST_LINE = 20_000_000
MOST_COLUMNS = 1_000_000
_WORKBOOKS = (".xlsx", ".xlsm")
_PACKAGES = {".sav": "SPSS", ".zsav": "SPSS", ".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS"}
_MARKUP = {".json": "JSON", ".xml": "XML", ".html": "HTML", ".htm": "HTML"}
_REFUSED = _MARKUP | {
    ".xls": "Excel 97–2003",
    ".xlsb": "binary Excel",
    ".ods": "OpenDocument",
    ".numbers": "Apple Numbers",
    ".rds": "R data",
    ".rda": "R data",
    ".rdata": "R data",
    ".mat": "MATLAB",
    ".parquet": "Parquet",
    ".feather": "Feather",
    ".zip": "ZIP",
}
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class CellGrid:
    """The rows that hold something. Only text has a separator, and rows that can be too short."""

    name: str
    """What messages call it: the path, and a workbook's sheet."""
    rows: Iterable[Row]
    separator: str = ""


def read_grid(path: Path) -> CellGrid:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return _sheet(path)
    if suffix in _PACKAGES:
        return _package(path, suffix)
    if suffix in _MARKUP:
        raise _not_text(path)
    separator = _find_separator(path)
    return CellGrid(str(path), _text_rows(path, separator), separator)


def first_few(items: Iterator[Any], size: Callable[[Any], int]) -> list[Any]:
    """A hundred lines or rows, or as few as ten if `size` says that they are very long."""
    taken, total = [], 0
    for item in items:
        taken.append(item)
        total += size(item)
        if len(taken) == 100 or (len(taken) >= 10 and total > 200_000):
            break
    return taken


def _has_content(cells: Sequence[str]) -> bool:
    """False for an empty row, a comment line, and the fence round a table pasted from a page."""
    return any(map(str.strip, cells)) and not (
        len(cells) == 1 and cells[0].startswith(("#", "```"))
    )


def _not_text(path: Path) -> InputError:
    suffix = path.suffix.lower()
    cause = f"this {suffix or 'plain'} file is not UTF-8 text"
    if suffix in _REFUSED:
        cause = f"{_REFUSED[suffix]} files ({suffix}) are not read"
    return InputError(f"{path}: {cause}. Save it as CSV UTF-8 or .xlsx.")


def _lines(path: Path) -> Iterator[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise InputError(
                        f"{path}, line {number}: the line is past the limit of {LONGEST_LINE:,} "
                        "characters. Check that this is a table, with a line for each row."
                    )
                yield line
    except UnicodeDecodeError:
        raise _not_text(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: this is no whole gzip file ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path in the config.") from None


def _find_separator(path: Path) -> str:
    """The separator that splits the most lines into the same number of cells."""
    lines = [_QUOTED.sub("q", line) for line in first_few(filter(str.strip, _lines(path)), len)]

    def evenness(separator: str) -> int:
        widths = Counter(line.count(separator) for line in lines if separator in line)
        return max(widths.values(), default=0)

    best = max("\t;,", key=evenness)
    return " " if not evenness(best) and evenness(" ") == len(lines) > 1 else best


def _text_rows(path: Path, separator: str) -> Iterator[Row]:
    reader = csv.reader(_lines(path), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, separator):
                raise InputError(
                    f'{path}, line {line}: an unclosed quote (") takes the rows down to line '
                    f"{reader.line_num} into one cell. Close or remove it."
                )
            limits.refuse_past(MOST_COLUMNS, len(cells), "columns", path, "Split the table.")
            if _has_content(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for an unclosed quote.") from None


def _swallows_rows(cells: Sequence[str], separator: str) -> bool:
    """Whether the lines of one row are rows themselves, and not a note with line breaks in it."""
    lines = filter(str.strip, separator.join(cells).splitlines())
    full = [line.count(separator) >= len(cells) - 1 for line in lines]
    return len(full) > 1 and full[0] and 2 * sum(full[1:]) >= len(full) - 1


@contextmanager
def _reading(name: object, what: str) -> Iterator[None]:
    """A damaged file makes these libraries raise nearly anything, and warn of what we skip."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise InputError(
            f"{name}: cannot read this {what} ({error}). Check the path, or save it again as CSV."
        ) from None


def _sheet(path: Path) -> CellGrid:
    """The first sheet that the user can see."""
    from openpyxl import load_workbook

    with _reading(path, "workbook"):
        file = path.open("rb")
    with file:
        with _reading(path, "workbook"):
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            sheet = next((each for each in sheets if each.sheet_state == "visible"), sheets[0])
        name = f"{path}, sheet `{sheet.title}`"
        with _reading(name, "workbook"):
            # Formatting alone can stretch a sheet's stated size to billions of cells.
            sheet.reset_dimensions()
            return CellGrid(name, _as_text(sheet.values))


def _package(path: Path, suffix: str) -> CellGrid:
    """Values by their labels, where they have them. What the file calls missing is empty."""
    import pandas as pd
    import pyreadstat

    readers: dict[str, Any] = {
        ".dta": pd.read_stata,
        # For SAS, pandas gives bytes for text and 5e-79 for zero.
        ".sas7bdat": lambda name: pyreadstat.read_sas7bdat(name)[0],
        ".xpt": lambda name: pyreadstat.read_xport(name)[0],
    }
    with _reading(path, f"{_PACKAGES[suffix]} file"):
        frame = readers.get(suffix, pd.read_spss)(str(path))
    columns = (
        [name, *(None if pd.isna(value) else _as_typed(value) for value in column.to_numpy())]
        for name, column in frame.items()
    )
    return CellGrid(str(path), _as_text(zip(*columns, strict=True)))


def _as_typed(value: object) -> str:
    """These packages store whole numbers, IDs among them, as floats, and days as instants."""
    return value if isinstance(value, str) else re.sub(r"\.0$|T00:00:00[.0]*$", "", str(value))


def _as_text(rows: Iterable[Sequence[object]]) -> list[Row]:
    """Numbered rows, each cut after its last value."""
    found = []
    for line, values in enumerate(rows, 1):
        if values.count(None) < len(values):
            last = max(at for at, value in enumerate(values) if value is not None)
            cells = ["" if value is None else str(value) for value in values[: last + 1]]
            if any(map(str.strip, cells)):
                found.append((line, cells))
    return found
