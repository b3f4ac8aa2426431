"""What a cell's text means: a number, a date, or nothing."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, filterfalse, islice

BLANKS = frozenset({"", "n/a", "na", "nan", "#n/a", "null", "."})

_SPACES = str.maketrans({" ": None, "\u00a0": None, "\u202f": None, "'": None, "\u2212": "-"})
_SPACED = re.compile(r"[-+\u2212]?(\d{1,3}([ \u00a0\u202f']\d{3})+|\d*)([.,]\d+)?([eE][-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMERAL = re.compile(
    r"\s*[-+\u2212]?(\d{1,3}([ \u00a0\u202f'.,]\d{3})+|\d+|(?=[.,]\d))([.,]\d*)?([eE][-+]?\d+)?\s*"
)
_CAPPED = re.compile(r"(?P<side>[<>]=?|[≤≥])(?P<number>.+)|(?P<at_least>.+)\+")


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d*|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)"
    return re.compile(rf"[-+]?(?=.*\d){whole}(\{decimal}\d*)?([eE][-+]?\d+)?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def is_numeral(cell: str) -> bool:
    """Whether the cell is a number in any style."""
    return bool(_NUMERAL.fullmatch(cell))


@dataclass(frozen=True)
class NumberStyle:
    """How one table writes its numbers.

    `certain` is true when its cells show which mark is the decimal one. Only then is the
    other mark in `1,234` or `1.234` read as separating thousands. If `doubtful`, even the
    likelier mark may be doing so.
    """

    decimal: str
    certain: bool
    doubtful: bool = False

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], separator: str) -> "NumberStyle":
        def marked() -> Iterator[str]:
            cells = chain.from_iterable(rows)
            return (cell.strip().translate(_SPACES) for cell in cells if "," in cell or "." in cell)

        telling = Counter(islice(filterfalse(_EITHER_WAY.fullmatch, marked()), 10_000))
        votes = {
            mark: sum(times for cell, times in telling.items() if spelling.fullmatch(cell))
            for mark, spelling in _SPELLINGS.items()
        }
        grouped = map(_runs_past_a_thousand, zip(*rows, strict=False))
        if votes["."] or votes[","]:
            decimal = max(votes, key=votes.__getitem__)
            # A version such as `7.1` says little about the volumes beside it.
            doubtful = separator == ";" and decimal == "." and any(grouped)
            return cls(decimal, not all(votes.values()), doubtful)
        marks = {cell[-4] for cell in marked() if _EITHER_WAY.fullmatch(cell)}
        if separator in ("", ",") or not marks:
            return cls(".", certain=False)
        # Semicolons come from places where the comma is decimal, and the point marks thousands.
        decimal = "," if separator == ";" else "."
        return cls(decimal, certain=False, doubtful=any(grouped))

    def with_points(self, text: str) -> str:
        """`text` with decimal points for a plain parser, and spoilt where only `read` can tell."""
        if self.doubtful or self.decimal == ",":
            text = text.replace(".", "?")
        return text.replace(",", ".") if self.decimal == "," and not self.doubtful else text

    def read(self, cell: str) -> float:
        """The cell's number, or NaN for a blank. Else raises `ValueError` with the cause."""
        cell = cell.strip()
        if cell.casefold() in BLANKS:
            return math.nan
        if _SPACED.fullmatch(cell):
            cell = cell.translate(_SPACES)
        thousands = "," if self.decimal == "." else "."
        if not _SPELLINGS[self.decimal].fullmatch(cell):
            if _SPELLINGS[thousands].fullmatch(cell):
                raise ValueError(
                    f"has a decimal `{thousands}`, but other cells use `{self.decimal}`"
                )
            raise ValueError("is not a number")
        if _EITHER_WAY.fullmatch(cell) and (
            self.doubtful or (thousands in cell and not self.certain)
        ):
            raise ValueError(f"is ambiguous: `{cell[-4]}` may mark decimals or thousands")
        return float(cell.replace(thousands, "").replace(self.decimal, "."))

    def fault(self, cell: str) -> str | None:
        """Why `read` refuses the cell, if it does."""
        try:
            self.read(cell)
        except ValueError as cause:
            return str(cause)
        return None


def _runs_past_a_thousand(column: Sequence[str]) -> bool:
    """Whether a column has the like of `1.005` beside the like of `881`."""
    cells = [cell.strip().lstrip("+-") for cell in column]
    hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)
    marked = [cell for cell in cells if is_numeral(cell) and not cell.isdigit()]
    either_way = all(map(_EITHER_WAY.fullmatch, marked))
    return hundreds and either_way and any(len(cell) < len("123.456") for cell in marked)


def as_cap(cell: str, style: NumberStyle) -> tuple[float, float] | None:
    """The least and the most that a capped value, such as `89+`, `>1700` or `<8`, can be."""
    match = _CAPPED.fullmatch(cell.strip())
    try:
        cap = style.read(match["number"] or match["at_least"]) if match else math.nan
    except ValueError:
        return None
    if not match or math.isnan(cap):
        return None
    side = match["side"] or "≥"
    way = math.inf if side[0] in ">≥" else -math.inf
    nearest = math.nextafter(cap, way) if side in "<>" else cap
    return min(nearest, way), max(nearest, way)


def way_out(cell: str, style: NumberStyle, otherwise: str) -> str:
    """What to do with a cell that is no number. To call a capped one missing biases the rest."""
    if is_numeral(cell):
        return "Use one decimal mark and no thousands marks, or save true numbers in an .xlsx."
    if as_cap(cell, style) is None:
        return f"Write a plain number such as 1234.5, or {otherwise}."
    return (
        f"It is a capped value: write the cap itself ({cell.strip('<>=≤≥+ ')}) in its place. To "
        "take it as missing would drop exactly the most extreme people."
    )


def mostly_numbers(cells: Iterable[str], style: NumberStyle) -> bool:
    """Whether a column is numeric, so that its words are slips and not labels.

    It is if most cells are numbers, or if many different numbers stand beside a few words.
    """
    counts = Counter(cell for cell in cells if cell.strip().casefold() not in BLANKS)
    numbers = [cell for cell in counts if is_numeral(cell) or as_cap(cell, style)]
    varied = len(numbers) >= max(10, 3 * (len(counts) - len(numbers)))
    return varied or sum(counts[cell] for cell in numbers) > counts.total() / 2


_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
_NAMED_DAYS = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y")
DATE_FORMATS = (*_DAYS, *_NAMED_DAYS)
SERIAL = "spreadsheet"
_DAY_ZERO = datetime(1899, 12, 30)
_CLOCK = re.compile(r"[T ]\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AP]M|Z|[-+]\d\d:?\d\d)?$")
_COMPACT_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")


def is_serial_day(cell: str) -> bool:
    """Whether the cell is like a spreadsheet's number for a day between 1982 and 2064."""
    return len(cell) == 5 and cell.isdecimal() and 30_000 < int(cell) < 60_000


def as_date(cell: str, formats: Sequence[str] = DATE_FORMATS) -> dict[str, datetime]:
    """The cell's day under each of `formats` that fits it. A time of day is ignored."""
    if SERIAL in formats:
        return {SERIAL: _DAY_ZERO + timedelta(int(cell))} if is_serial_day(cell) else {}
    if _COMPACT_DAY.fullmatch(cell) and formats is DATE_FORMATS:
        formats = ("%Y%m%d",)
    days = {}
    for spelling in formats:
        try:
            days[spelling] = datetime.strptime(_CLOCK.sub("", cell), spelling)
        except ValueError:
            continue
    return days


def settle_dates(readings: Mapping[str, Mapping[str, datetime]]) -> dict[str, datetime]:
    """Each cell's day, from its `as_date`. Raises `ValueError` with a cell that stays in doubt."""
    proven = {spelling for days in readings.values() if len(days) == 1 for spelling in days}
    settled = {}
    for cell, days in readings.items():
        choices = {days[spelling] for spelling in proven & days.keys()} or set(days.values())
        if len(choices) > 1:
            raise ValueError(cell)
        settled[cell] = choices.pop()
    return settled
