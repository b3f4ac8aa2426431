"""Finding the table among a file's rows: its header, and the lines around it that are no data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from graysift.errors import InputError
from graysift.study.cells import BLANKS, is_numeral
from graysift.study.formats import Row

_FRACTION = re.compile(r"-?\d+[.,]\d+")


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\0"))


def folded(name: str) -> str:
    """A column's name without what people vary: letter case, and spaces for underscores."""
    return re.sub(r"[\s_]+", "_", clean(name).casefold())


def find_header(name: str, sample: Sequence[Row], expected: Sequence[str]) -> Row:
    """The first row with an `expected` name, else the first that spans the columns in use."""
    if not sample:
        raise InputError(f"{name}: the file is empty. Export the table again.")
    filled = [{i for i, cell in enumerate(cells) if cell.strip()} for _, cells in sample]
    least = min(2, max(map(len, filled)))
    candidates = [(row, at) for row, at in zip(sample, filled, strict=True) if len(at) >= least]
    names = set(map(folded, expected))
    for row, _ in candidates[:20]:
        if names.intersection(map(folded, row[1])):
            return row
    counts = Counter(i for columns in filled for i in columns)
    # R and pandas leave the first column's name empty.
    in_use = {i for i, count in counts.items() if count > len(sample) / 2} - {0}
    line, cells = next((row for row, at in candidates if in_use <= at), sample[0])
    if any(_FRACTION.fullmatch(cell.strip()) for cell in cells):
        raise InputError(
            f"{name}: line {line} holds values, and no line above it names every column. "
            "Add a header row with a name for each column."
        )
    return line, cells


def _shape(cell: str) -> str:
    """`sub-007` and `sub-12` have one shape, and `Subject ID` has another."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell.strip()))


def _is_like(cell: str, others: Sequence[str]) -> bool:
    return _shape(cell) in set(map(_shape, others))


def _column(rows: Sequence[list[str]], position: int) -> list[str]:
    cells = (row[position].strip() for row in rows if position < len(row))
    return [cell for cell in cells if cell.casefold() not in BLANKS]


def describes_columns(cells: list[str], below: Sequence[list[str]], id_at: int) -> bool:
    """Whether a row has no ID like those `below`, and words over each of their numeric columns."""
    if id_at >= len(cells) or _is_like(cells[id_at], _column(below, id_at)):
        return False
    worded = False
    for position, cell in enumerate(cells):
        if is_numeral(cell):
            return False
        if not worded and cell.strip().casefold() not in BLANKS:
            column = _column(below, position)
            worded = 2 * sum(map(is_numeral, column)) > len(column)
    return worded


def is_footnote(cells: list[str], above: Sequence[list[str]], id_at: int, width: int) -> bool:
    """Whether a last line is a remark, such as `(120 rows)`. A row that was cut short is not."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    # Padded to the table's width, one word may be a person of whom nothing else is known.
    remark = len(filled) == 1 and not re.fullmatch(r"[\w.-]*\w[\w.-]*", filled[0])
    if width == 1 or not above or not (remark or len(cells) < width):
        return False
    if any(map(is_numeral, filled[1:])) and len(filled) > 2:
        return False
    starts = _column(above, 0)
    if _is_like(cells[0], starts) or any(start.startswith(filled[0]) for start in starts):
        return False
    return id_at >= len(cells) or not _is_like(cells[id_at], _column(above, id_at))
