"""A user's columns as numbers, times and labels, with the checks that a study's tables get."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from graysift.errors import InputError, some, suggestion
from graysift.settings import as_list
from graysift.study.guards import as_labels, as_numbers
from graysift.study.missing_codes import codes_in_order
from graysift.trajectories.settings import Limits

YEAR = pd.Timedelta(days=365.25)


class Columns:
    """The table of visits. `as_given` names the columns that its owner vouches for."""

    def __init__(self, table: pd.DataFrame, as_given: bool | Collection[Hashable]) -> None:
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"`visits` must be a pandas DataFrame, not a {type(table).__name__}.")
        self.rows, self._table = len(table), table
        self._trusted = list(table) * as_given if isinstance(as_given, bool) else as_list(as_given)

    def get(self, name: Any, option: str) -> pd.Series:
        found = list(self._table.columns).count(name)
        if found > 1:
            raise InputError(f"`{option}`: the visits have {found} columns `{name}`. Rename them.")
        if not found:
            names = [str(column) for column in self._table.columns]
            raise InputError(
                f"`{option}`: the visits have no column `{name}`.{suggestion(str(name), names)} "
                f"Their columns are {some(names)}."
            )
        column = self._table[name]
        return column if column.dtype.kind != "O" else column.mask(column.isin([""]))

    def score(self, name: Any, option: str, limits: Limits) -> np.ndarray:
        """A score at one of its limits is real, however far it lies from the rest."""
        if name is None:  # The test was not given at this wave.
            return np.full(self.rows, np.nan)
        scores = _numbers(self.get(name, option), f"`{option}` column `{name}`")
        self._refuse_codes(scores[(scores != limits[0]) & (scores != limits[1])], name)
        return scores

    def time(self, name: Any) -> pd.Series:
        column = self.get(name, "time")
        if column.dtype.kind in "fiu":
            self._refuse_codes(column.to_numpy(dtype=float, na_value=np.nan), name)
        return column

    def predictor(self, name: Any, person: np.ndarray) -> pd.Series:
        """Numbers as text become numbers, and a label gets one spelling, but not in a category."""
        column = self.get(name, "membership")
        if name in self._trusted or column.dtype.kind not in "fiuO" or column.dtype == "category":
            return column
        if column.dtype.kind == "O":
            cells = _plain(column)
            column = pd.Series(as_numbers(cells, str(name)) or as_labels(cells, str(name)))
        if is_numeric_dtype(column):
            values = column.to_numpy(dtype=float, na_value=np.nan)
            # A value that repeats at each of one person's visits is still one value.
            once = pd.DataFrame({"person": person, "value": values}).drop_duplicates()
            self._refuse_codes(once["value"].to_numpy(), name, zero_is_real=False)
        return column

    def _refuse_codes(self, values: np.ndarray, name: Any, zero_is_real: bool = True) -> None:
        if name in self._trusted:
            return
        ordered: Any = np.sort(values[np.isfinite(values)])
        if codes := codes_in_order(ordered, zero_is_real=zero_is_real):
            raise InputError(
                f"In `{name}`, {codes}. Replace it with NaN or, if it is real, name the column in "
                "`as_given`."
            )


def _plain(column: pd.Series) -> list[Any]:
    return list(column.astype(object).where(column.notna(), None))


def _numbers(values: pd.Series, source: str) -> np.ndarray:
    if is_numeric_dtype(values):
        floats = values.to_numpy(dtype=float, na_value=np.nan)
        bad = np.isinf(floats)
    elif (read := as_numbers(_plain(values), str(values.name))) is not None:
        floats = np.array(read)
        bad = np.isinf(floats)
    else:
        floats = pd.to_numeric(values.astype(str), errors="coerce").to_numpy(dtype=float)
        bad = ~np.isfinite(floats) & values.notna().to_numpy()
    if bad.any():
        raise InputError(
            f"{source} holds values that are not finite numbers: "
            f"{some(list(values[bad].unique()), 5)}. Correct them, or leave them empty."
        )
    return floats


def as_times(values: pd.Series, name: str) -> tuple[np.ndarray, pd.Timestamp | None]:
    """Numbers as they are, or dates as years from the earliest, which is returned too."""
    source, values = f"`time` column `{name}`", values.rename(name)
    kind = infer_dtype(values, skipna=True)
    if kind.startswith("timedelta"):
        return (pd.to_timedelta(values) / YEAR).to_numpy(dtype=float), None
    if is_numeric_dtype(values) or not (kind.startswith("date") or _has_iso_dates(values)):
        numbers = _numbers(values, f"{source}, which needs numbers or dates as in 2021-03-28,")
        _refuse_packed_dates(numbers[~np.isnan(numbers)], source)
        return numbers, None
    dates = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
    bad = dates.isna() & values.notna()
    if not kind.startswith("date"):
        bad |= values.notna() & ~_is_iso_date(values)
    if bad.any():
        raise InputError(
            f"{source} holds dates, but also {some(list(values[bad].unique()), 5)}. "
            "Write every date as in 2021-03-28, or leave it empty."
        )
    origin = dates.min()
    return ((dates - origin) / YEAR).to_numpy(dtype=float), origin


def _is_iso_date(values: pd.Series) -> pd.Series:
    return values.astype(str).str.match(r"\s*\d{4}-\d\d")


def _has_iso_dates(values: pd.Series) -> bool:
    return bool(_is_iso_date(values).any())


def _refuse_packed_dates(numbers: np.ndarray, source: str) -> None:
    """20210328 reads as a number, on an axis that leaps at the end of each month and year."""
    if len(numbers) and numbers.min() > 19000100 and numbers.max() < 21001232:
        month, day = numbers // 100 % 100, numbers % 100
        if np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all():
            raise InputError(
                f"{source} seems to hold dates written as numbers, such as {numbers[0]:.0f}. "
                "Write them as in 2021-03-28."
            )
