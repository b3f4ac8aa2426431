"""A table as a data frame, through the reader and the checks that a config's tables get."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from graysift.settings import Section, Texts
from graysift.study.cells import as_date
from graysift.study.ids import person_key, read_ids
from graysift.study.labels import read_labels
from graysift.study.sources import TableSource
from graysift.study.tables import EVERY_COLUMN, Table


class TableSettings(Section):
    id_column: str | None = None
    columns: Texts | None = None
    categorical: Texts = []
    missing: dict[str, Texts] | Texts = []
    date_format: str | None = None


def read_table(
    path: str | PathLike[str],
    *,
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    missing: Mapping[str, Iterable[str | float]] | Iterable[str | float] = (),
    date_format: str | None = None,
    long: bool = False,
) -> pd.DataFrame:
    """Read a table of people, indexed by their IDs as text.

    Parameters
    ----------
    path
        Delimited text (also gzipped), `.xlsx`, or an SPSS, Stata or SAS file.
    id_column
        By default `participant_id`, or else the first column.
    columns
        The columns to read, and so to check. By default, all that have a name.
    categorical
        Columns to keep as labels, though they hold numbers or dates.
    missing
        Codes that mean "missing", for all columns or by column. `{"n": []}` says that every
        value of `n` is real.
    date_format
        As for `strptime`, where dates could have the day or the month first.
    long
        Whether a person may have several rows, as in a table of visits.

    Returns
    -------
    pandas.DataFrame
        Numeric columns as floats, dates as datetimes, and the rest as labels.

    Raises
    ------
    InputError
        For a repeated ID, a word among numbers, an undeclared code, or anything ambiguous.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "people.csv")
    ...     _ = path.write_text("id;age;dx\\n007;71,5;MCI\\n7;-9999;mci\\n")
    ...     people = read_table(path, missing=[-9999])
    >>> people.to_dict("index")
    {'007': {'age': 71.5, 'dx': 'MCI'}, '7': {'age': nan, 'dx': 'MCI'}}
    """
    settings = TableSettings.checked(
        id_column=id_column,
        columns=columns,
        categorical=categorical,
        missing=missing,
        date_format=date_format,
    )
    codes = settings.missing
    codes = codes if isinstance(codes, dict) else {EVERY_COLUMN: codes}
    table, id_name = TableSource(str(path), codes, ["participant_id"], id_column).open(Path())
    spelling: dict[str, str] = {}
    ids = [spelling.setdefault(person_key(p), p) for p in read_ids(table, id_name, unique=not long)]

    asked = filter(None, table.columns) if settings.columns is None else settings.columns
    names = [name for name in dict.fromkeys(map(table.spelling, asked)) if name != id_name]
    as_labels = set(map(table.spelling, settings.categorical))
    for name in codes.keys() - {EVERY_COLUMN}:
        table.spelling(name)
    others = as_labels.union(table.without_numbers(names))
    tried = [name for name in names if name not in others]
    values, faults = table.numbers_and_faults(tried)
    frame = pd.DataFrame(values, columns=tried, copy=False).drop(columns=list(faults))
    rest = {
        name: read_labels(table, name) if name in as_labels else _column(table, name, date_format)
        for name in names
        if name in others or name in faults
    }
    frame = pd.concat([frame, pd.DataFrame(rest, index=frame.index)], axis=1)[names]
    return frame.set_axis(pd.Index(ids, name=id_name))


def _column(table: Table, name: str, date_format: str | None) -> Sequence[object]:
    """A column that is not plainly numbers."""
    labels = read_labels(table, name)
    if table.holds_numbers(name) or not any(labels):
        return table.floats(name)
    first = next(filter(None, labels))
    if as_date(first, [date_format]) if date_format else table.holds_dates(name):
        return table.dates([name], date_format)[0]
    return labels
