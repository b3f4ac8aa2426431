"""A table as text: its header, and its rows without the lines around them that are no data."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path

from graysift.errors import InputError, some, suggestion
from graysift.study import layout
from graysift.study.formats import CellGrid, Row, first_few, read_grid
from graysift.study.layout import clean, folded

JOINT = "\x1f"
_MOST_REMARKS = 5


class TableHeader:
    """A table's columns, from its first rows alone. They are found whatever their letter case."""

    def __init__(self, grid: CellGrid, expected: Sequence[str]) -> None:
        self.name, rows = grid.name, iter(grid.rows)
        sample = first_few(rows, lambda row: len(row[1]))
        self._unread = chain(sample, rows)
        self._header_line, header = layout.find_header(self.name, sample, expected)
        self.columns = [clean(name) for name in header]
        while self.columns and not self.columns[-1]:
            self.columns.pop()
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            self._positions.setdefault(folded(name), []).append(position)

    def find(self, name: str) -> str | None:
        """The column's name as the file spells it, if it is there."""
        return self.spelling(name) if folded(name) in self._positions else None

    def spelling(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        return self.columns[self._place(name)]

    def _place(self, name: str) -> int:
        alike = self._positions.get(folded(name), [])
        positions = [i for i in alike if self.columns[i] == name] or alike
        if len(positions) > 1:
            raise InputError(
                f"{self.name}: {len(positions)} columns are named `{name}`. Rename one."
            )
        if not positions:
            raise InputError(
                f"{self.name}: there is no column `{name}`.{suggestion(name, self.columns)} The "
                f"header (line {self._header_line}) has: {some(self.columns)}."
            )
        return positions[0]


class TextTable(TableHeader):
    """The file is read once."""

    def __init__(self, path: Path, expected: Sequence[str]) -> None:
        grid = read_grid(path)
        super().__init__(grid, expected)
        self.path, self._separator = path, grid.separator
        self.notes: list[str] = []
        """The lines that were skipped, for the user to know."""
        self.lines: list[int] = []
        """Each row's line number in the file."""
        self._records: list[str] = []
        """One string a row. One a cell would take many times the file's size in memory."""
        for line, cells in self._unread:
            if line > self._header_line:
                self.lines.append(line)
                self._records.append(JOINT.join(cells))
        if not self._records or not self.columns:
            raise InputError(f"{self.name}: there is a header but no rows. Export the table again.")
        named = (self._positions.get(folded(name)) for name in expected)
        self._skip_remarks(id_at=next(filter(None, named), [0])[0])
        self._square_up()

    def rows(self) -> Iterator[Row]:
        """Each row below the header, unparsed."""
        return zip(self.lines, (record.split(JOINT) for record in self._records), strict=True)

    def text(self, column: str) -> list[str]:
        """The column as written, less padding. Nothing counts as missing: `NA` can be an ID."""
        pick = self._picker([column])
        return [clean(pick(record)[0]) for record in self._records]

    def keep(self, rows: Sequence[int]) -> None:
        """Forget all but these rows."""
        if not rows:
            raise InputError(f"{self.name}: every row's ID is missing or excluded. Keep some.")
        self.lines = [self.lines[row] for row in rows]
        self._records = [self._records[row] for row in rows]

    def error(self, row: int, column: str, cause: str) -> InputError:
        return InputError(f"{self.name}, line {self.lines[row]}, column `{column}`: {cause}")

    def _picker(self, columns: Sequence[str]) -> Callable[[str], Sequence[str]]:
        """From a row's record to these columns' cells, splitting no further than it must."""
        places, width = [self._position(column) for column in columns], len(self.columns)
        split, splits = str.split, max(places) + 1
        if width - min(places) < splits:
            split, splits = str.rsplit, width - min(places)
            places = [place - width for place in places]
        # The extra place makes `itemgetter` give a tuple even for one column.
        take = itemgetter(*places, 0)
        return lambda record: take(split(record, JOINT, splits))[:-1]

    def _position(self, name: str) -> int:
        """Where a column is, for reading its values."""
        return self._place(name)

    def _split(self, records: Sequence[str]) -> list[list[str]]:
        return first_few((record.split(JOINT) for record in records), len)

    def _skip_remarks(self, id_at: int) -> None:
        """Drop descriptions under the header, and footnotes."""
        first = self._split(self._records[:100])
        for row, cells in enumerate(first[:_MOST_REMARKS]):
            # Surveys export two such lines, so the next is no evidence of what an ID is like.
            if not layout.describes_columns(cells, first[row + 2 :] or first[row + 1 :], id_at):
                break
            self._skip(0, "describes the columns")
        for _ in range(_MOST_REMARKS):
            cells, width = self._records[-1].split(JOINT), len(self.columns)
            if not self._separator:
                cells += [""] * (width - len(cells))
            above = self._split(self._records[:-_MOST_REMARKS][-100:] or self._records[:1])
            if len(self._records) == 1 or not layout.is_footnote(cells, above, id_at, width):
                break
            self._skip(-1, "is a remark under the table")

    def _skip(self, row: int, why: str) -> None:
        del self._records[row]
        self.notes.append(f"{self.name}: line {self.lines.pop(row)} {why}, and is skipped.")

    def _square_up(self) -> None:
        """Give every row the header's width, or say why it cannot have it."""
        width = len(self.columns)
        for row, record in enumerate(self._records):
            if record.count(JOINT) + 1 == width:
                continue
            cells = record.split(JOINT)
            if (len(cells) < width and self._separator) or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{self.name}, line {self.lines[row]}: {len(cells)} cells, but the header "
                    f"(line {self._header_line}) has {width}. Complete or remove the line, and "
                    "quote any cell that holds the separator."
                )
            self._records[row] = JOINT.join([*cells, *[""] * (width - len(cells))][:width])
