"""When two IDs are the same person, and when they nearly are."""

import re
from collections.abc import Collection, Iterable, Sequence

from graysift import limits
from graysift.errors import InputError, counted, listing, some
from graysift.study.tables import Table

_SUMMARY_ROWS = frozenset({"total", "totals", "sum", "mean", "average"})


def person_key(participant_id: str) -> str:
    """IDs are text, so `007` is not `7`. But `sub-01` is `01`, and an exported `12.0` is `12`."""
    key = participant_id.casefold().removeprefix("sub-")
    return key[:-2] if key.endswith(".0") and key[:-2].isdigit() else key


def _loose_key(participant_id: str) -> str:
    parts = re.findall(r"\d+|[^\W\d_]+", participant_id.casefold())
    numbers = [part.lstrip("0") for part in parts if part.isdigit()]
    return "-".join(numbers) if numbers else "".join(parts).removeprefix("sub")


def near_misses(unmatched: Sequence[str], others: Iterable[str]) -> dict[str, str]:
    """For each unmatched ID, one of `others` with the same numbers or letters, if there is one."""
    near = {_loose_key(other): other for other in others} if unmatched else {}
    return {person: near[key] for person in unmatched if (key := _loose_key(person)) in near}


def with_near_misses(unmatched: Sequence[str], others: Iterable[str]) -> list[str]:
    """Lines for a message, with those that have a near miss first."""
    near = near_misses(unmatched, others)
    hinted = [f"{person}  (nearest: {other})" for person, other in near.items()]
    return hinted + [person for person in unmatched if person not in near]


def rows_by_person(ids: Iterable[str]) -> dict[str, list[int]]:
    """The rows of each `person_key`, in order of first appearance."""
    rows_of: dict[str, list[int]] = {}
    for row, person in enumerate(ids):
        rows_of.setdefault(person_key(person), []).append(row)
    return rows_of


def drop_placeholders(table: Table, column: str, excluded: Collection[str]) -> None:
    """Drop the rows whose ID was declared missing, or repeats and is `excluded`.

    A code such as 88 that was declared for every column may well be someone's ID, and is spared.
    """
    general = (code for code in table.codes(column) if not code.isdigit())
    keys = set(map(person_key, [*general, *table.own_codes(column)]))
    ids = table.text(column) if keys or excluded else []
    rows_of = rows_by_person(ids)
    keys.update(key for key in map(person_key, excluded) if len(rows_of.get(key, ())) > 1)
    if dropped := sorted({person for person in ids if person_key(person) in keys}):
        table.keep([row for row, person in enumerate(ids) if person_key(person) not in keys])
        table.notes.append(
            f"{table.name}: {counted(len(ids) - len(table.lines), 'row is', 'rows are')} left out, "
            f"since their ID is declared missing or excluded: {some(dropped, 5)}."
        )


def read_ids(table: Table, column: str, *, unique: bool) -> list[str]:
    """A table's IDs, row by row. With `unique`, a person may have only one row."""
    ids = table.text(column)
    rows_of = rows_by_person(ids)
    for key, (row, *_) in rows_of.items():
        if not key or key.rstrip(":") in _SUMMARY_ROWS:
            cause = f"`{ids[row]}` looks like a summary row" if key else "the ID is empty"
            raise table.error(row, column, f"{cause}. Remove the line, or give it a person's ID.")
    limits.refuse_past(limits.PEOPLE, len(rows_of), "people", table.name, "Split the cohort.")
    if unique and len(rows_of) < len(ids):
        repeats = [
            f"{ids[rows[0]]}: lines {', '.join(str(table.lines[row]) for row in rows[:8])}"
            for rows in rows_of.values()
            if len(rows) > 1
        ]
        raise InputError(
            f"{table.name}: IDs repeat in column `{column}`\n{listing(repeats)}\n"
            "Keep one row a person, or name the right column under `id_column:`. To drop the rows "
            "of a placeholder, list it under `exclude:`, or under `missing:` for this column."
        )
    return ids
