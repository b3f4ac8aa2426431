"""From a user's long or wide table to sorted, usable visits, and a list of what was left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from graysift import limits as size_limits
from graysift.errors import InputError, listing, some
from graysift.settings import as_list
from graysift.trajectories.columns import Columns, as_times
from graysift.trajectories.membership import design_matrix, values_by_person
from graysift.trajectories.settings import Limits, TrajectorySettings, stem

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
    scores: np.ndarray  # scores × visits; NaN where a visit lacks one
    names: list[str]  # of the scores
    limits: list[Limits]
    predictors: pd.DataFrame  # people × membership terms
    time_label: str
    left_out: pd.DataFrame
    notes: list[str]

    def each_score(self) -> Iterator[tuple[str, np.ndarray, np.ndarray, Limits]]:
        """Its name, which visits have it, its values there, and its limits."""
        for name, values, limits in zip(self.names, self.scores, self.limits, strict=True):
            seen = ~np.isnan(values)
            yield name, seen, values[seen], limits


def read_visits(table: Columns, subject: str, time: Any, settings: TrajectorySettings) -> Visits:
    """Check and tidy the table. The result does not depend on the order of its rows."""
    owner, ids = pd.factorize(table.get(subject, "subject"), sort=True)
    size_limits.refuse_past(size_limits.PEOPLE, len(ids), "people", "visits", "Fit a sample.")
    columns = {name: table.predictor(name, owner) for name in settings.membership}
    traits = values_by_person(columns, owner, ids)

    names, label = list(settings.columns), stem(time, "time")
    raw_times, scores = _stack(table, time, settings)
    times, origin = as_times(raw_times, label)
    person = np.resize(owner, len(times))
    order = np.lexsort((times, person))
    person, times, scores = person[order], times[order], np.take(scores, order, axis=1)

    reason = _reasons(person, times, scores, traits.notna().all(axis=1).to_numpy())
    used = np.flatnonzero(reason == 0)
    if not len(used):
        needed = {label: times, **dict(zip(names, scores, strict=True)), **traits}
        empty = [f"`{name}`" for name, values in needed.items() if pd.isna(values).all()]
        raise InputError(
            "No visit has an ID, a time, a score and every membership predictor. "
            f"Check {some(empty) + ', where all is missing' if empty else 'those columns'}."
        )
    firsts, merged, copies = _one_row_a_visit(
        ids, person[used], times[used], scores[:, used], names
    )
    reason[used[copies]] = 1
    used = used[firsts]
    for name, values, limits in zip(names, merged, settings.bounds, strict=True):
        _refuse_outside(limits, ids, person[used], values, name)

    # In a wide table, a wave without time and score is a visit that never took place.
    out = np.flatnonzero(reason)
    no_wave = np.isnan(times[out]) & np.isnan(scores[:, out]).all(axis=0) & is_list_like(time)
    left_out = _left_out(ids, person[out], reason[out], ~no_wave)
    notes = [*_left_out_notes(left_out), *_lacking_notes(person[used], merged, names)]
    if settings.align:
        times = times - times[np.searchsorted(person, person)]
        label = f"{label if origin is None else 'years'} since first visit"
    elif origin is not None:
        label = f"years since {origin:%Y-%m-%d}"
        notes += _entry_notes(person[used], times[used])
    is_first = np.r_[True, np.diff(person[used]) > 0]
    kept = person[used][is_first]
    return Visits(
        ids=ids[kept],
        person=np.cumsum(is_first) - 1,
        time=times[used],
        scores=merged,
        names=names,
        limits=settings.bounds,
        predictors=design_matrix(traits.iloc[kept]),
        time_label=label,
        left_out=left_out,
        notes=notes,
    )


def _stack(table: Columns, time: Any, settings: TrajectorySettings) -> tuple[pd.Series, np.ndarray]:
    """Times as given and scores as numbers, one wave under another. A long table is one wave."""
    times, option, scores = as_list(time), "scores" if settings.scores else "score", []
    for (name, columns), limits in zip(settings.columns.items(), settings.bounds, strict=True):
        waves = as_list(columns)
        if is_list_like(time) != is_list_like(columns) or len(times) != len(waves) or not waves:
            raise InputError(
                f"`time` and the score `{name}` must each name one column (a long table), or be "
                f"lists of equal length (a wide table). They give {len(times)} and {len(waves)}. "
                "Different tests go under `scores`."
            )
        scores.append(np.concatenate([table.score(wave, option, limits) for wave in waves]))
    if is_list_like(time) and all(isinstance(each, Real) for each in times):
        return pd.Series(np.repeat(np.array(times, dtype=float), table.rows)), np.array(scores)
    return pd.concat([table.time(name) for name in times], ignore_index=True), np.array(scores)


def _reasons(
    person: np.ndarray, times: np.ndarray, scores: np.ndarray, has_traits: np.ndarray
) -> np.ndarray:
    """Each row's place in REASONS, copies aside. Rows without an ID have `person` −1."""
    no_score, no_time = np.isnan(scores).all(axis=0), np.isnan(times)
    has_visit = np.zeros(len(has_traits) + 1, dtype=bool)
    has_visit[person[~no_score & ~no_time]] = True
    no_traits = ~np.append(has_traits, True)[person]
    reason = np.zeros(len(person), dtype=int)
    for number, fault in enumerate([no_score, no_time, ~has_visit[person], no_traits, person < 0]):
        reason[fault] = number + 2
    return reason


def _one_row_a_visit(
    ids: pd.Index, person: np.ndarray, times: np.ndarray, scores: np.ndarray, names: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each visit's first row and its scores, which may be on several; and rows that are copies."""
    is_first = np.r_[True, (np.diff(person) != 0) | (np.diff(times) != 0)]
    firsts, visit = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    merged = np.take(scores, firsts, axis=1)
    later = np.flatnonzero(~is_first)
    for name, values, of_visit in zip(names, scores, merged, strict=True):
        np.fmin.at(of_visit, visit[later], values[later])
        if len(rows := np.flatnonzero(values > of_visit[visit])):
            lines = [f"{ids[person[r]]}: {of_visit[visit[r]]:g} and {values[r]:g}" for r in rows]
            raise InputError(
                f"In `{name}`, some people have different scores at the same time:\n"
                f"{listing(lines, 10)}\nKeep one row a visit (one test, or the mean of repeats), "
                "or give finer times."
            )
    whole = np.flatnonzero((np.isnan(scores) == np.isnan(merged)[:, visit]).all(axis=0))
    return firsts, merged, whole[1:][np.diff(visit[whole]) == 0]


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


def _lacking_notes(person: np.ndarray, scores: np.ndarray, names: list[str]) -> list[str]:
    firsts = np.flatnonzero(np.r_[True, np.diff(person) > 0])
    lacking = np.logical_and.reduceat(np.isnan(scores), firsts, axis=1).sum(axis=1)
    return [
        f"{count:,} of {len(firsts):,} people never had `{name}`, so their group rests on the "
        "other scores."
        for name, count in zip(names, lacking, strict=True)
        if count
    ]


def _entry_notes(person: np.ndarray, years: np.ndarray) -> list[str]:
    first = years[np.unique(person, return_index=True)[1]]
    spread = np.diff(np.quantile(first, [0.05, 0.95]))[0]
    if spread <= WIDE_ENTRY * np.ptp(years):
        return []
    return [
        f"Time is the calendar date, and most first visits are spread over {spread:.1f} years. "
        "If the course runs from each person's own first visit, set `align: first_visit`."
    ]
