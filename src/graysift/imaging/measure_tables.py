"""Tables of regional measures from Python: the checks of each person, and the step for ICV."""

import warnings

import numpy as np
import pandas as pd

from graysift.column_kinds import is_thickness
from graysift.errors import InputError, counted, some
from graysift.imaging.icv import Icv, in_millilitres
from graysift.imaging.normalise import normalise
from graysift.imaging.review import Review
from graysift.imaging.summaries import SummaryColumn, helps_checks
from graysift.imaging.table_checks import TableRows, check_rows, find_failures
from graysift.not_regions import by_name, why_not_a_region
from graysift.study import config_inputs
from graysift.study.guards import as_numbers
from graysift.study.missing_codes import codes_in_order


def correct_for_icv(volumes: pd.DataFrame, icv: pd.Series, method: str = "ratio") -> pd.DataFrame:
    """Take head size out of regional volumes: people × regions, in and out.

    Args:
        volumes: One row a person. Summary columns, such as `BrainSegVol`, help to check the ICV,
            and are dropped. A 0 is taken as a failed measurement, and becomes NaN.
        icv: Each person's intracranial volume in litres, mL or mm³, matched by index.
        method: `ratio` is volume / ICV in mL (Pugh 2013), and leaves thicknesses as they are.
            `residual` is volume − b·(ICV − mean ICV), with b fitted on everyone.

    Raises:
        InputError: Listing everyone whose ICV is missing, impossible or below their brain's volume.

    >>> volumes = pd.DataFrame({"Hippocampus": [4.2, 4.0]}, index=["ann", "bob"])
    >>> correct_for_icv(volumes, pd.Series({"bob": 1.6, "ann": 1.4}))  # litres
         Hippocampus
    ann       0.0030
    bob       0.0025
    """
    method = config_inputs.IcvConfig.checked(method=method).method or "ratio"
    rows = _rows(volumes, "volumes", hold_volumes=True)
    review, icv_ml = _review(volumes, icv, None, icv_is_used=method != "none")
    find_failures(review, rows, icv_ml)
    review.raise_and_warn("people", "Correct their values, or leave them out of `volumes`.")
    values = rows.values
    if (zeros := values == 0).any() and not (values < 0).any():
        warnings.warn(
            f"{counted(zeros.sum(), 'zero is', 'zeros are')} taken as missing.", stacklevel=2
        )
        values = np.where(zeros, np.nan, values)
    lengths = np.array(list(map(is_thickness, rows.regions)), bool)
    corrected = normalise(values, icv_ml, method, lengths)
    return pd.DataFrame(corrected, volumes.index, list(rows.regions), copy=False)


def check_measures(
    measures: pd.DataFrame, icv: pd.Series | None = None, sites: pd.Series | None = None
) -> pd.DataFrame:
    """Check each person's row as a study does. Returns qc/scans.tsv, indexed like `measures`.

    Args:
        measures: People × regions, before any correction, with any summary and quality columns.
        icv: Each person's intracranial volume, if the measures are volumes.
        sites: Each person's site or scanner. People are then judged against their own site.

    >>> rng = np.random.default_rng(0)
    >>> thickness = pd.DataFrame(rng.normal(2.5, 0.1, (40, 30)))
    >>> thickness.iloc[7] /= 2
    >>> check_measures(thickness).query("status != 'ok'")["status"].to_dict()
    {7: 'flagged'}
    """
    rows = _rows(measures, "measures", hold_volumes=icv is not None)
    review, icv_ml = _review(measures, icv, sites, icv_is_used=True)
    table = check_rows(review, rows, icv_ml)
    return table.drop(columns="participant_id").set_axis(measures.index)


def _rows(table: pd.DataFrame, argument: str, hold_volumes: bool) -> TableRows:
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError(f"`{argument}` must be a data frame of people × regions.")
    for what, labels in (("IDs", table.index), ("columns", table.columns)):
        if labels.has_duplicates:
            repeats = some(list(labels[labels.duplicated()].unique()))
            raise InputError(f"`{argument}`: {what} repeat ({repeats}). Keep one of each.")
    wanted = [name for name in table if not by_name(name) or helps_checks(str(name))]
    numbers = {name: v for name in wanted if (v := _numbers(table[name], name)) is not None}
    regions = [name for name, values in numbers.items() if not why_not_a_region(name, values)]
    if not regions:
        raise InputError(f"`{argument}` has no column of numbers that is a region.")
    if others := list(table.columns.difference(regions, sort=False)):
        warnings.warn(f"These columns are not regions: {some(others)}.", stacklevel=3)
    summaries = [
        SummaryColumn(n, f"`{argument}`", v) for n, v in numbers.items() if helps_checks(n)
    ]
    return TableRows(
        regions, np.column_stack([numbers[n] for n in regions]), summaries, hold_volumes
    )


def _numbers(column: pd.Series, name: object) -> np.ndarray | None:
    """The column as floats, or `None` if it holds words."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
    elif (read := as_numbers(column.astype(object).where(column.notna(), None), str(name))) is None:
        return None
    else:
        values = np.array(read)
    if np.isinf(values).any():
        raise InputError(f"Column `{name}` holds an infinite value. Replace it with NaN.")
    if codes := codes_in_order(np.sort(values[~np.isnan(values)]).data, zero_is_real=True):
        raise InputError(f"Column `{name}`: {codes}. Replace it with NaN.")
    return values


def _review(
    table: pd.DataFrame, icv: pd.Series | None, sites: pd.Series | None, icv_is_used: bool
) -> tuple[Review, np.ndarray]:
    labels = None if sites is None else _aligned(sites, table.index, "sites").tolist()
    review = Review(list(map(str, table.index)), sites=labels, icv_is_used=icv_is_used)
    if icv is None:
        return review, np.full(len(table), np.nan)
    found = _in_millilitres(icv, table.index)
    review.add_icv_faults(found.faults)
    return review, found.ml


def _in_millilitres(icv: pd.Series, people: pd.Index) -> Icv:
    values = as_numbers(_aligned(icv, people, "icv"), "icv")
    return in_millilitres(list(map(str, people)), values or [None] * len(people))


def _aligned(column: pd.Series, people: pd.Index, argument: str) -> pd.Series:
    """In the order of `people`, with `None` for missing."""
    if not isinstance(column, pd.Series) or column.index.has_duplicates:
        raise InputError(f"`{argument}` must be a series with one value a person, indexed by ID.")
    if not people.isin(column.index).any():
        raise InputError(
            f"`{argument}` is indexed by {some(list(column.index), 3)}, but the people are "
            f"{some(list(people), 3)}. Index both by the same IDs."
        )
    aligned = column.reindex(people).astype(object)
    return aligned.where(aligned.notna(), None)
