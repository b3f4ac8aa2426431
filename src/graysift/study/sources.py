"""What a job needs to read one of a study's tables, without the rest of the config."""

from dataclasses import dataclass, field
from pathlib import Path

from graysift.study.formats import read_grid
from graysift.study.ids import drop_placeholders
from graysift.study.tables import Table, read_table
from graysift.study.text_table import TableHeader


@dataclass(frozen=True)
class TableSource:
    path: str
    """As the config writes it."""
    missing: dict[str, list[str]]
    usual_id_columns: list[str]
    """The first of these that the table has holds the IDs; failing all, its first column does."""
    id_column: str | None = None
    """A column that the config names for this table, and that must be there."""
    dropped_ids: list[str] = field(default_factory=list)
    """These IDs are placeholders if they repeat, and their rows are then not read."""

    @property
    def _id_columns(self) -> list[str]:
        return [self.id_column] if self.id_column else self.usual_id_columns

    def header(self, folder: Path) -> TableHeader:
        """The table's columns, without reading a large text file to its end."""
        return TableHeader(read_grid(folder / Path(self.path).expanduser()), self._id_columns)

    def open(self, folder: Path) -> tuple[Table, str]:
        """The table, and the name of its ID column."""
        names = self._id_columns
        table = read_table(folder / Path(self.path).expanduser(), self.missing, names)
        found = next(filter(None, map(table.find, names)), None)
        id_column = found or self.id_column or table.columns[0]
        drop_placeholders(table, id_column, self.dropped_ids)
        return table, id_column
