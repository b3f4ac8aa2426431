"""From a user's long or wide table to sorted, usable visits, and a list of what was left out."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like, is_numeric_dtype

from graysift import limits as size_limits
from graysift.errors import InputError, listing, some, suggestion
from graysift.settings import as_list
from graysift.trajectories.membership import design_matrix, values_by_person
from graysift.trajectories.settings import Limits

YEAR = pd.Timedelta(days=365.25)
WIDE_ENTRY = 0.25  # first visits that span more than this part of the time axis earn a note

# Why a row is left out. Where several apply, the last one counts.
REPEATED = "visit left out: an exact copy of another row"
NO_SCORE = "visit left out: no score"
NO_TIME = "visit left out: no time"
NO_VISIT = "person left out: no visit with both a time and a score"
NO_PREDICTOR = "person left out: a membership predictor is missing"
NO_ID = "visit left out: no participant ID"
REASONS = np.array(["", REPEATED, NO_SCORE, NO_TIME, NO_VISIT, NO_PREDICTOR, NO_ID], dtype=object)


@dataclass(frozen=True)
class Visits:
    """The visits that enter the fit, sorted by person and time."""

    ids: pd.Index
    person: np.ndarray  # each visit's place in `ids`
    time: np.ndarray
    score: np.ndarray
    predictors: pd.DataFrame  # people × membership terms
    time_label: str
    left_out: pd.DataFrame
    notes: list[str]


def read_visits(
    table: pd.DataFrame,
    subject: str,
    time: Any,
    score: Any,
    membership: Any,
    limits: Limits,
    align: str | None,
) -> Visits:
    """Check and tidy the table. The result does not depend on the order of its rows."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"`visits` must be a pandas DataFrame, not a {type(table).__name__}.")
    owner, ids = pd.factorize(_column(table, subject, "subject"), sort=True)
    size_limits.refuse_past(size_limits.PEOPLE, len(ids), "people", "visits", "Fit a sample.")
    columns = {name: _column(table, name, "membership") for name in membership}
    traits = values_by_person(columns, owner, ids)

    raw_times, scores = _stack(table, time, score)
    times, origin = _times(raw_times, _name(time, "time"))
    person = np.resize(owner, len(scores))
    order = np.lexsort((times, person))
    person, times, scores = person[order], times[order], scores[order]

    reason = _reasons(person, times, scores, traits.notna().all(axis=1).to_numpy())
    used = reason == 0
    if not used.any():
        raise InputError(
            "No visit has an ID, a time, a score and every membership predictor. "
            "Check the columns named by `subject`, `time`, `score` and `membership`."
        )
    _refuse_conflicts(ids, person[used], times[used], scores[used])
    _refuse_outside(limits, ids, person[used], scores[used], _name(score, "score"))

    # In a wide table, a wave without time and score is a visit that never took place.
    no_wave = np.isnan(times) & np.isnan(scores) & is_list_like(score)
    left_out = _left_out(ids, person[~used], reason[~used], ~no_wave[~used])
    notes = _left_out_notes(left_out)
    label = _name(time, "time")
    if align:
        times = times - times[np.searchsorted(person, person)]
        label = f"{label if origin is None else 'years'} since first visit"
    elif origin is not None:
        label = f"years since {origin:%Y-%m-%d}"
        notes += _entry_notes(person[used], times[used])
    kept, renumbered = np.unique(person[used], return_inverse=True)
    predictors = design_matrix(traits.iloc[kept])
    return Visits(
        ids[kept], renumbered, times[used], scores[used], predictors, label, left_out, notes
    )


def _column(table: pd.DataFrame, name: Any, option: str) -> pd.Series:
    found = list(table.columns).count(name)
    if found > 1:
        raise InputError(f"`{option}`: the visits have {found} columns `{name}`. Rename them.")
    if not found:
        names = [str(column) for column in table.columns]
        raise InputError(
            f"`{option}`: the visits have no column `{name}`.{suggestion(str(name), names)} "
            f"Their columns are {some(names)}."
        )
    column = table[name]
    return column if column.dtype.kind != "O" else column.mask(column.isin([""]))


def _name(columns: Any, otherwise: str) -> str:
    """A column's name, or the stem that wide columns share: `Age` for `Age_W1`, `Age_W2`."""
    if not is_list_like(columns):
        return str(columns)
    stems = {str(name).rstrip("0123456789.-").rsplit("_", 1)[0] for name in columns}
    stem = stems.pop() if len(stems) == 1 else ""
    return stem if len(stem) > 1 else otherwise


def _stack(table: pd.DataFrame, time: Any, score: Any) -> tuple[pd.Series, np.ndarray]:
    """Times as given and scores as numbers, one wave under another. A long table is one wave."""
    times, scores = as_list(time), as_list(score)
    if is_list_like(time) != is_list_like(score) or len(times) != len(scores) or not scores:
        raise InputError(
            "`time` and `score` must each name one column (a long table), or be lists of equal "
            f"length (a wide table). They give {len(times)} and {len(scores)}."
        )
    if is_list_like(time) and all(isinstance(each, Real) for each in times):
        waves = [pd.Series(np.full(len(table), float(each))) for each in times]
    else:
        waves = [_column(table, name, "time") for name in times]
    numbers = [
        _numbers(_column(table, name, "score"), f"`score` column `{name}`") for name in scores
    ]
    return pd.concat(waves, ignore_index=True), np.concatenate(numbers)


def _numbers(values: pd.Series, source: str) -> np.ndarray:
    numbers = values
    if not is_numeric_dtype(values):
        numbers = pd.to_numeric(values.astype(str), errors="coerce")
    floats = numbers.to_numpy(dtype=float, na_value=np.nan)
    bad = ~np.isfinite(floats) & values.notna().to_numpy()
    if bad.any():
        raise InputError(
            f"{source} holds values that are not finite numbers: "
            f"{some(list(values[bad].unique()), 5)}. Correct them, or leave them empty."
        )
    return floats


def _times(values: pd.Series, name: str) -> tuple[np.ndarray, pd.Timestamp | None]:
    """Numbers as they are, or dates as years from the earliest, which is returned too."""
    source = f"`time` column `{name}`"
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


def _reasons(
    person: np.ndarray, times: np.ndarray, scores: np.ndarray, has_traits: np.ndarray
) -> np.ndarray:
    """Each row's place in REASONS. Rows without an ID have `person` −1."""
    complete = ~np.isnan(times) & ~np.isnan(scores)
    rows = np.flatnonzero(complete)
    repeated = np.zeros(len(person), dtype=bool)
    repeated[rows[1:]] = _same_visit(person[rows], times[rows]) & (np.diff(scores[rows]) == 0)
    faults = [
        repeated,
        np.isnan(scores),
        np.isnan(times),
        ~np.isin(person, person[complete]),
        ~np.append(has_traits, True)[person],
        person < 0,
    ]
    reason = np.zeros(len(person), dtype=int)
    for number, fault in enumerate(faults, start=1):
        reason[fault] = number
    return reason


def _same_visit(person: np.ndarray, times: np.ndarray) -> np.ndarray:
    return (np.diff(person) == 0) & (np.diff(times) == 0)


def _refuse_conflicts(
    ids: pd.Index, person: np.ndarray, times: np.ndarray, scores: np.ndarray
) -> None:
    rows = np.flatnonzero(_same_visit(person, times))
    if len(rows):
        lines = [f"{ids[person[row]]}: {scores[row]:g} and {scores[row + 1]:g}" for row in rows]
        raise InputError(
            f"Some people have different scores at the same time:\n{listing(lines, 10)}\n"
            "Keep one row a visit (one test, or the mean of repeats), or give finer times."
        )


def _refuse_outside(
    limits: Limits, ids: pd.Index, person: np.ndarray, scores: np.ndarray, name: str
) -> None:
    rows = np.flatnonzero((scores < limits[0]) | (scores > limits[1]))
    if len(rows):
        lines = [
            f"{who}: {value:g}" for who, value in zip(ids[person[rows]], scores[rows], strict=True)
        ]
        raise InputError(
            f"`{name}` has scores outside its `limits` of {limits[0]:g} to {limits[1]:g}:\n"
            f"{listing(lines, 10)}\nCorrect the limits, or empty any codes for a missing score."
        )


def _left_out(
    ids: pd.Index, person: np.ndarray, reason: np.ndarray, took_place: np.ndarray
) -> pd.DataFrame:
    """One row for each person and reason, with the number of visits concerned."""
    keys, key = np.unique((person + 1) * len(REASONS) + reason, return_inverse=True)
    who, why = np.divmod(keys, len(REASONS))
    visits = np.bincount(key, took_place, len(keys)).astype(int)
    listed = (visits > 0) | np.isin(REASONS[why], [NO_VISIT, NO_PREDICTOR])
    names = np.concatenate([[None], ids.to_numpy(dtype=object)])
    return pd.DataFrame(
        {
            "participant_id": pd.Series(names[who[listed]], dtype=object),
            "reason": REASONS[why[listed]],
            "visits": visits[listed],
        }
    )


def _left_out_notes(left_out: pd.DataFrame) -> list[str]:
    notes = []
    for reason in sorted(set(left_out["reason"])):
        unit, cause = reason.split(" left out: ")
        visits = left_out["visits"][left_out["reason"] == reason]
        count, units = (len(visits), "people") if unit == "person" else (visits.sum(), "visits")
        subject = f"1 {unit} was" if count == 1 else f"{count:,} {units} were"
        notes.append(f"{subject} left out: {cause}.")
    return notes


def _entry_notes(person: np.ndarray, years: np.ndarray) -> list[str]:
    first = years[np.unique(person, return_index=True)[1]]
    spread = np.diff(np.quantile(first, [0.05, 0.95]))[0]
    if spread <= WIDE_ENTRY * np.ptp(years):
        return []
    return [
        f"Time is the calendar date, and most first visits are spread over {spread:.1f} years. "
        "If the course runs from each person's own first visit, set `align: first_visit`."
    ]
