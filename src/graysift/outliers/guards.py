"""The checks that the config's tables get as they are read, for tables that come from Python."""

from collections.abc import Collection, Hashable, Iterator

import numpy as np
import pandas as pd

from graysift.errors import InputError, some
from graysift.not_regions import why_not_a_region
from graysift.study.guards import as_labels, as_numbers
from graysift.study.missing_codes import codes_in_order

AsGiven = bool | Collection[Hashable]
"""The columns that the caller vouches for; True for all."""

FEW_VALUES = 10
_WAY_OUT = "name the column in `as_given`"


def guarded_values(values: pd.DataFrame, as_given: AsGiven) -> tuple[pd.DataFrame, list[str]]:
    """The regions of `values`, with failed measurements blank, and notes on what was changed."""
    dropped, blanked, mended = {}, [], {}
    as_text = {name for name, dtype in values.dtypes.items() if dtype.kind not in "fiu"}
    for name, numbers, ordered in _numeric_columns(values, _doubted(values, as_given)):
        if what := why_not_a_region(name, ordered):
            dropped[name] = f"`{name}` ({what})"
            continue
        _refuse_codes(ordered, "values", name, zero_is_real=True)
        if _zeros_lie_apart(ordered):
            blanked.append(name)
            mended[name] = np.where(numbers == 0, np.nan, numbers)
        elif name in as_text:
            mended[name] = numbers
    notes = []
    if len(dropped) == values.shape[1]:  # Then these are what the caller means to rank.
        dropped = {}
    if dropped:
        notes.append(f"values: not ranked: {some([*dropped.values()])}. To rank one, {_WAY_OUT}.")
    if blanked:
        notes.append(
            f"values: zeros are taken as failed measurements, and so as missing, in "
            f"{some(blanked, 5)}. If they are real, {_WAY_OUT}."
        )
    return _with(values.drop(columns=list(dropped)) if dropped else values, mended), notes


def guarded_covariates(covariates: pd.DataFrame, as_given: AsGiven) -> pd.DataFrame:
    """Numbers as text become numbers, and a label gets one spelling, but not in a `category`."""
    mended = {}
    for name in _doubted(covariates, as_given):
        column = covariates[name]
        if column.dtype.kind not in "fiuO" or column.dtype == "category":
            continue
        if (numbers := _numbers(column, "covariates")) is None:
            mended[name] = np.array(as_labels(_plain(column), str(name)), dtype=object)
        else:
            ordered = np.sort(numbers[np.isfinite(numbers)])
            _refuse_codes(ordered, "covariates", name, zero_is_real=False)
            mended[name] = numbers
    return _with(covariates, mended)


def _doubted(table: pd.DataFrame, as_given: AsGiven) -> pd.Index:
    if isinstance(as_given, bool):
        return table.columns[:0] if as_given else table.columns
    return table.columns[~table.columns.isin([as_given] if isinstance(as_given, str) else as_given)]


def _numeric_columns(
    values: pd.DataFrame, names: pd.Index
) -> Iterator[tuple[Hashable, np.ndarray, np.ndarray]]:
    """Each one's name, numbers and sorted numbers. A Series for each would slow a wide table."""
    for some_names in np.array_split(names, 1 + len(names) * len(values) // 1_000_000):
        part = values[some_names]
        if all(dtype.kind in "fiu" for dtype in part.dtypes):
            columns = list(part.to_numpy(dtype=float, na_value=np.nan).T)
        else:
            columns = [_numbers(column, "values") for _, column in part.items()]
        for name, numbers in zip(some_names, columns, strict=True):
            if numbers is not None:
                yield name, numbers, np.sort(numbers[~np.isnan(numbers)])


def _plain(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), None)


def _numbers(column: pd.Series, argument: str) -> np.ndarray | None:
    """None for a column of labels."""
    if column.dtype.kind in "fiu":
        return column.to_numpy(dtype=float, na_value=np.nan)
    try:
        numbers = as_numbers(_plain(column), str(column.name))
    except InputError as error:
        raise InputError(f"{argument}: {error}") from None
    return None if numbers is None else np.array(numbers)


def _refuse_codes(ordered: np.ndarray, argument: str, name: Hashable, zero_is_real: bool) -> None:
    if codes := codes_in_order(ordered, zero_is_real=zero_is_real):  # type: ignore[arg-type]
        raise InputError(
            f"{argument}: in `{name}`, {codes}. Replace it with NaN or, if it is real, {_WAY_OUT}."
        )


def _zeros_lie_apart(ordered: np.ndarray) -> bool:
    """As in a volume, where nobody else is near zero; not as in a count, or a lesion's size."""
    if not len(ordered) or ordered[0] != 0:
        return False
    others = np.unique(ordered)[1:]
    return len(others) > FEW_VALUES and bool(others[0] > np.median(others) / 3)


def _with(table: pd.DataFrame, columns: dict[Hashable, np.ndarray]) -> pd.DataFrame:
    if not columns:
        return table
    parts = [table.drop(columns=list(columns)), pd.DataFrame(columns, index=table.index)]
    return pd.concat(parts, axis=1).reindex(columns=table.columns)
