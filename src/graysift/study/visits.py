"""A table of visits, long or wide, as the columns that a trajectory fit takes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graysift.errors import InputError, counted, listing, some
from graysift.study.config_trajectories import Trajectory
from graysift.study.ids import near_misses, person_key, read_ids, with_near_misses
from graysift.study.labels import predictor
from graysift.study.sources import TableSource
from graysift.study.tables import Table

Waves = dict[int | str, Any]


@dataclass(frozen=True)
class VisitColumns:
    columns: dict[str, Any]
    subject: str
    time: str | list[str] | list[float]
    scores: dict[str, Any]
    """By name, a column; of a wide table, a column or None for each wave."""
    notes: list[str]


def read_visits(
    folder: Path,
    source: TableSource,
    model: Trajectory,
    participants: Sequence[str],
    predictors: Mapping[str, Sequence[Any]],
) -> VisitColumns:
    """Everyone with visits, each ID spelt as in `participants` if it is there.

    `predictors` holds, for each participant, the membership predictors that the table lacks.
    """
    table, id_column = source.open(folder)
    time, scores = _paired(
        table,
        _fixed_times(model.time) or _waves(table, model.time),
        {name: _waves(table, columns) for name, columns in model.columns.items()},
    )
    score = [column for waves in scores.values() for column in waves if column is not None]

    spelling = {person_key(person): person for person in participants}
    written = read_ids(table, id_column, unique=len(time) > 1)
    ids = [spelling.setdefault(person_key(person), person) for person in written]
    columns: dict[str, Any] = {id_column: ids}
    columns |= zip(score, table.numbers(score).T, strict=True)
    notes = [*table.notes, *_unmatched(table, id_column, ids, participants)]
    if isinstance(time[0], str):
        dated = table.holds_dates(time[0], model.date_format)
        values = table.dates(time, model.date_format) if dated else table.numbers(time).T
        columns |= zip(time, values, strict=True)
        if not dated and any(30_000 < value < 60_000 for value in columns[time[0]][:20]):
            notes.append(
                f"{table.name}: `{time[0]}` may hold a spreadsheet's serial dates. It is read as a "
                "number, so slopes are per day; save it as dates to have them per year."
            )
    for name in model.membership:
        if name in predictors:
            by_person = dict(zip(participants, predictors[name], strict=True))
            columns[name] = [by_person.get(person) for person in ids]
        else:
            columns[name] = predictor(table, name)
    if len(time) == 1:
        return VisitColumns(
            columns, id_column, time[0], {n: c[0] for n, c in scores.items()}, notes
        )
    return VisitColumns(columns, id_column, time, dict(scores), notes)


def _waves(table: Table, names: Sequence[Any]) -> Waves:
    """Columns by position or, for a pattern such as `MMSE_W*`, by what its star stands for."""
    if len(names) != 1 or "*" not in (names[0] or "") or table.find(names[0]):
        return dict(enumerate(names))
    pattern = re.compile("(.+)".join(map(re.escape, names[0].split("*", 1))), re.IGNORECASE)
    matches = filter(None, map(pattern.fullmatch, table.columns))
    waves: Waves = {match[1].casefold(): match[0] for match in matches}
    if not waves:
        raise InputError(
            f"{table.name}: no column matches `{names[0]}`. The header has: {some(table.columns)}."
        )
    return waves


def _fixed_times(names: Sequence[str]) -> Waves:
    """The times themselves, where the config lists numbers in place of columns."""
    try:
        return {} if len(names) == 1 else dict(enumerate(map(float, names)))
    except ValueError:
        return {}


def _paired(
    table: Table, times: Waves, scores: Mapping[str, Waves]
) -> tuple[list[Any], dict[str, list[Any]]]:
    """Patterns pair by wave, and one of several scores may lack some waves.

    Against a list, a pattern's waves go in numerical order.
    """
    patterns = [waves for waves in scores.values() if 0 not in waves]
    every = {wave: column for waves in patterns for wave, column in waves.items()}
    if patterns and 0 not in times:
        if every.keys() - times.keys() or (
            len(patterns) == len(scores) and len(every) < len(times)
        ):
            raise InputError(
                f"{table.name}: the waves of {some(list(times.values()))} and "
                f"{some(list(every.values()))} do not pair up. List the columns in full, in order."
            )
        every = times

    def in_order(waves: Waves) -> list[Any]:
        keys = waves if 0 in waves else every or waves
        padded = {w: re.sub(r"\d+", lambda m: m[0].zfill(9), str(w)) for w in keys}
        return [waves.get(wave) for wave in sorted(keys, key=padded.__getitem__)]

    time = in_order(times)
    columns = {name: in_order(waves) for name, waves in scores.items()}
    for name, score in columns.items():
        if len(score) != len(time):
            raise InputError(
                f"{table.name}: `time` names {len(time)} ({some(time)}) but the score `{name}` "
                f"names {len(score)} ({some(score)}). Give one time for each wave. Different tests "
                "go under `scores`."
            )
    return time, columns


def _unmatched(
    table: Table, id_column: str, ids: Sequence[str], participants: Sequence[str]
) -> list[str]:
    visited, known = set(ids), set(participants)
    unvisited = [person for person in participants if person not in visited]
    strangers = sorted(visited - known)
    lines = listing(with_near_misses(unvisited, strangers), most=10)
    if len(unvisited) == len(participants):
        raise InputError(
            f"{table.name}: no ID in column `{id_column}` ({some(strangers, 3)}) is a "
            f"participant's\n{lines}\nSpell IDs alike in both tables, or name the ID column "
            "under `subject:`."
        )
    notes = []
    if unvisited:
        advice = "\nIf a near miss is the same person, spell the ID alike in both tables."
        notes.append(
            f"{table.name}: {counted(len(unvisited), 'participant has', 'participants have')} "
            "no visits, so no group\n"
            f"{lines}{advice if near_misses(unvisited, strangers) else ''}"
        )
    if strangers:
        notes.append(
            f"{table.name}: {counted(len(strangers), 'person is', 'people are')} not among the "
            f"participants; they count in the fit alone: {some(strangers, 5)}."
        )
    return notes
