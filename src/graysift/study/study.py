"""A study: its settings, the folder that its paths start from, and its participants."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from graysift.errors import InputError, Problems, listing, suggestion
from graysift.study.config import Config
from graysift.study.config_file import read_config
from graysift.study.ids import (
    person_key,
    read_ids,
    rows_by_person,
    with_near_misses,
)
from graysift.study.labels import match_label, read_labels
from graysift.study.sources import TableSource
from graysift.study.tables import EVERY_COLUMN, Table
from graysift.study.text_table import TableHeader
from graysift.study.where import IsNot, Range, Where


class Study:
    def __init__(
        self, config_path: Path, overrides: Mapping[str, Any] | None = None, text: str | None = None
    ) -> None:
        self.config_path = config_path.absolute()
        self.config: Config = read_config(config_path, overrides, text)
        self.folder = self.config_path.parent
        self.output = self.path(self.config.output).resolve()
        self.notes: list[str] = []
        """What the user should know, though it does not stop the run."""
        self.problems = Problems()
        """All that planning finds wrong, so that the user learns of it in one go."""

    def path(self, written: str) -> Path:
        return self.folder / Path(written).expanduser()

    def error(self, key: str, cause: str) -> InputError:
        """An error in the config, at the dotted `key`."""
        return InputError(f"{self.config_path}: {key}: {cause}")

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        """Word a library's error in the block as one in the config, at `key`."""
        try:
            yield
        except InputError as error:
            raise self.error(key, str(error)) from None

    def tables(self) -> list[str]:
        """The participants, measures and visits tables, as the config writes them."""
        config = self.config
        measures = config.measures.tables if config.measures else []
        return [config.participants, *measures, *self._visits_tables]

    @property
    def _visits_tables(self) -> dict[str, str | None]:
        """Each with the ID column that the config names for it."""
        models = filter(None, (each.trajectory for each in self.config.groupings.values()))
        return {model.table: model.subject for model in models}

    def source(self, written: str, id_column: str | None = None) -> TableSource:
        """How to read one of the study's tables."""
        names = [self.config.id_column or "participant_id"]
        if written != self.config.participants:
            names.append(self.id_column)
        # An excluded participant's visits still count in a trajectory fit.
        dropped = self._strangers if self._holds_visits(written) else self.config.exclude
        return TableSource(written, self._missing_codes(written), names, id_column, dropped)

    def _holds_visits(self, written: str) -> bool:
        return self.path(written) in map(self.path, self._visits_tables)

    @cached_property
    def _strangers(self) -> list[str]:
        """The excluded IDs that are no participant's, such as a placeholder on many rows."""
        known = set(map(person_key, self.ids)) if self.config.exclude else set()
        return [person for person in self.config.exclude if person_key(person) not in known]

    @cached_property
    def _participants(self) -> tuple[Table, str]:
        written, named = self.config.participants, self.config.id_column
        is_long = self._holds_visits(written)
        dropped = [] if is_long else self.config.exclude
        codes = self._missing_codes(written)
        source = TableSource(written, codes, ["participant_id"], named, dropped)
        table, id_column = source.open(self.folder)
        if is_long:
            ids = read_ids(table, id_column, unique=False)
            people = {ids[rows[0]]: rows for rows in rows_by_person(ids).values()}
            table.merge_rows(people, id_column)
        self.notes += table.notes
        return table, id_column

    @property
    def participants(self) -> Table:
        return self._participants[0]

    @property
    def id_column(self) -> str:
        return self._participants[1]

    @cached_property
    def ids(self) -> list[str]:
        """Everyone in the participants table, in its order and spelling."""
        return read_ids(self.participants, self.id_column, unique=True)

    @cached_property
    def excluded(self) -> set[str]:
        if not self.config.exclude:
            return set()
        unknown = {person_key(person): person for person in self._strangers}
        for written in self.tables():
            if unknown:
                own = written == self.config.participants
                named = self.config.id_column if own else self._visits_tables.get(written)
                source = replace(self.source(written, named), dropped_ids=[])
                table, id_column = source.open(self.folder)
                for key, rows in rows_by_person(table.text(id_column)).items():
                    # On one row it is a misspelt participant, who would stay in unnoticed.
                    if len(rows) > 1:
                        unknown.pop(key, None)
        if unknown:
            raise self.error(
                "exclude",
                f"these are not in {self.config.participants}\n"
                f"{listing(with_near_misses(list(unknown.values()), self.ids))}\n"
                "Correct or remove them.",
            )
        keys = set(map(person_key, self.config.exclude))
        return {person for person in self.ids if person_key(person) in keys}

    def selected(self, where: Where, key: str) -> list[bool]:
        """For each participant, whether every condition holds. A missing value fails it."""
        keep = [True] * len(self.ids)
        for column, condition in where.items():
            passed = self._passes(column, condition, f"{key}.{column}")
            keep = [kept and passes for kept, passes in zip(keep, passed, strict=True)]
        if not any(keep):
            raise self.error(key, f"nobody in {self.config.participants} meets it. Widen it.")
        return keep

    def _passes(
        self, column: str, condition: Range | IsNot | Sequence[str], key: str
    ) -> list[bool]:
        if isinstance(condition, Range):
            low = -math.inf if condition.min is None else condition.min
            high = math.inf if condition.max is None else condition.max
            cuts = [low, math.nextafter(high, math.inf)]
            values = self.participants.floats(column, cuts=list(filter(math.isfinite, cuts)))
            return [low <= value <= high for value in values]
        labels = read_labels(self.participants, column)
        present = set(labels) - {None}
        wanted = set()
        for value in condition.values if isinstance(condition, IsNot) else condition:
            found = match_label(value, present)
            if not found:
                raise self.error(
                    key,
                    f"nobody has the value `{value}`. The column holds: "
                    f"{', '.join(sorted(map(str, present))[:20])}.",
                )
            wanted |= found
        if isinstance(condition, IsNot):
            return [label is not None and label not in wanted for label in labels]
        return [label in wanted for label in labels]

    def _missing_codes(self, written: str) -> dict[str, list[str]]:
        """`missing:` is a list for every table, or has keys that name a table or a column."""
        missing = self.config.missing
        if isinstance(missing, list):
            return {EVERY_COLUMN: missing}
        codes: dict[str, list[str]] = {}
        for key, entry in missing.items():
            if self.names_table(key, written):
                for_table = entry if isinstance(entry, dict) else {EVERY_COLUMN: entry}
            else:
                for_table = {} if isinstance(entry, dict) else {key: entry}
            for column, values in for_table.items():
                codes.setdefault(column, []).extend(values)
        return codes

    def check_missing_keys(self) -> None:
        """A misspelt key under `missing:` would leave its codes in the data."""
        if isinstance(self.config.missing, list):
            return

        @cache
        def opened(written: str) -> TableHeader:
            return self.source(written).header(self.folder)

        tables = self.tables()
        for key, entry in self.config.missing.items():
            named = [written for written in tables if self.names_table(key, written)]
            by_column = isinstance(entry, dict)
            among = named or ([] if by_column else tables)
            for column in (entry if by_column else []) if named else [key]:
                if not any(opened(written).find(column) for written in among):
                    known = [*tables, *(c for written in among for c in opened(written).columns)]
                    raise self.error(
                        "missing",
                        f"`{column}` is no table or column of this study."
                        f"{suggestion(column, known)}",
                    )

    def names_table(self, key: str, written: str) -> bool:
        is_participants = key == "participants" and written == self.config.participants
        return is_participants or key in (written, Path(written).name)
