"""The one door through which a study's results enter an anonymous report.

Numbers pass. Text passes only where it is named here, as one of three kinds:

- graysift's own words, such as a method or a verdict, pass as they are.
- Names, of regions, columns, groups and the like, pass with any ID in them replaced.
- A table's labels pass if their column holds categories (see `identifiers.judge_column`).

People become numbers, and all other text is dropped. What comes out is all that the page and the
methods text are given, so neither can print an ID or a path.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import pandas as pd

from graysift.imaging.steps import Steps
from graysift.outliers.methods import NAMES
from graysift.report.identifiers import KnownIds, NamedColumn
from graysift.report.results import (
    ComparisonResults,
    GroupingResults,
    Part,
    Results,
    TrajectoryResults,
)
from graysift.study.labels import match_label

_OWN_COLUMNS = {
    *("method", "verdict", "direction", "status", "causes", "part"),
    *("kind", "measure"),
}
_NAME_COLUMNS = {
    *("region", "regions", "most_extreme_region", "agreed", "atlas", "covariate", "score", "trait"),
    *("pattern", "definition", "reason", *NAMES),
}
_GROUP_COLUMNS = {"group", "verdict_group"}
_STUDY_SETTINGS = ("seed", "images", "measures", "quality", "atlases", "icv", "report")
_OWN_SETTINGS = {"kind", "method", "methods", "order_by", "align"}
_NAME_SETTINGS = {
    *("title", "grouping", "covariates", "categorical", "blocks", "column", "membership"),
    *("score", "scores", "time_label", "notes"),
}
_UNKNOWN = NamedColumn(numeric=False, holds_ids=True, shared_labels=[])
_UNTESTABLE = "a group is too small, or the values do not vary"


def anonymous(results: Results, columns: Mapping[str, NamedColumn]) -> Results:
    """`results` with nothing that identifies anyone. `columns` are those that the config names."""
    visitors = (
        person
        for grouping in results.groupings.values()
        for person in (*grouping.members.index, *grouping.left_out["participant_id"].dropna())
    )
    door = _Door(KnownIds({*results.participants, *visitors}), columns)
    passed = door.results(results)
    if not door.renamed:
        return passed
    # The figures were drawn with the names as they were.
    door.with_figures = False
    return door.results(results)


def _holds_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and any(isinstance(cell, str) for cell in column.unique())


class _Door:
    def __init__(self, known: KnownIds, columns: Mapping[str, NamedColumn]) -> None:
        self._known, self._columns = known, columns
        self._people: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self.renamed = False
        self.with_figures = True

    def results(self, results: Results) -> Results:
        groups = {name: self._group_names(each) for name, each in results.groupings.items()}
        characteristics = {
            self._name(name): column.set_axis(self._numbers(column.index))
            for name, column in results.characteristics.rename(columns=str).items()
            if self._may_describe(str(name), column)
        }
        return Results(
            config=self._settings({key: results.config[key] for key in _STUDY_SETTINGS})
            | {"missing": bool(results.config["missing"])},
            participants=self._numbers(results.participants),
            excluded=self._numbers(results.excluded),
            characteristics=pd.DataFrame(characteristics),
            scans=None if results.scans is None else self._table(results.scans),
            regions=None if results.regions is None else self._table(results.regions),
            steps=results.steps and self._steps(results.steps),
            groupings={
                self._name(name): self._grouping(each, groups[name])
                for name, each in results.groupings.items()
            },
            comparisons={
                self._name(name): self._comparison(each, groups[each.settings["grouping"]])
                for name, each in results.comparisons.items()
            },
            checksums={self._name(atlas): sums for atlas, sums in results.checksums.items()},
            figures_withheld=not self.with_figures,
        )

    def _grouping(self, grouping: GroupingResults, groups: dict[str, str]) -> GroupingResults:
        column, fit = grouping.settings["column"], grouping.fit
        settings = self._settings(grouping.settings | {"levels": None})
        if levels := grouping.settings["levels"]:
            settings["levels"] = {groups[g]: self._labels(column, levels[g]) for g in levels}
        # Only that of a range holds no labels.
        by_range = not fit and (grouping.settings["cuts"] or grouping.settings["quantiles"])
        hidden = [] if by_range and not self._column(column).holds_ids else ["definition"]
        return GroupingResults(
            name=self._name(grouping.name),
            settings=settings,
            order=list(groups.values()),
            members=grouping.members.map(groups).set_axis(self._numbers(grouping.members.index)),
            groups=self._table(grouping.groups.drop(columns=hidden, errors="ignore"), groups),
            left_out=self._table(grouping.left_out),
            fit=fit and self._fit(fit, grouping.settings["trajectory"]["membership"], groups),
        )

    def _fit(
        self, fit: TrajectoryResults, predictors: list[str], groups: dict[str, str]
    ) -> TrajectoryResults:
        """A predictor's term is `name` or `name[label]`."""
        places = count(1)
        terms = {term: self._name(term) for term in fit.coefficients["term"] if "[" not in term}
        for term in fit.coefficients["term"].unique():
            for name in (name for name in predictors if term.startswith(f"{name}[")):
                (label,) = self._labels(name, [term[len(name) + 1 : -1]])
                terms[term] = f"{self._name(name)}[{label or f'level {next(places)}'}]"
        coefficients = self._table(fit.coefficients, groups)
        return TrajectoryResults(
            models=self._table(fit.models),
            coefficients=coefficients.assign(term=fit.coefficients["term"].map(terms)),
            about=self._settings(fit.about),
            figures=fit.figures if self.with_figures else {},
        )

    def _comparison(self, found: ComparisonResults, groups: dict[str, str]) -> ComparisonResults:
        def table(each: pd.DataFrame) -> pd.DataFrame:
            return self._table(each, groups)

        settings, sample = found.settings, found.sample
        # Where these two columns name a group, they do so in a sentence.
        regions = table(found.regions.drop(columns="direction"))
        if any(groups[group] != group for group in sample.groups):
            self.renamed = True
            regions["reason"] = regions["reason"].mask(regions["reason"].notna(), _UNTESTABLE)
        return ComparisonResults(
            name=self._name(found.name),
            settings=self._settings(settings | {"directions": None})
            | {
                "reference": groups[settings["reference"]],
                "directions": {groups[g]: way for g, way in settings["directions"].items()},
            },
            colours={groups[group]: colour for group, colour in found.colours.items()},
            sample=replace(
                sample,
                ids=self._numbers(sample.ids),
                regions=list(map(self._name, sample.regions)),
                groups=[groups[group] for group in sample.groups],
            ),
            flagged=found.flagged,
            units={self._name(region): self._name(unit) for region, unit in found.units.items()},
            regions=regions,
            ranking=table(found.ranking.drop(columns="reason")),
            effects=table(found.effects),
            shift_functions=table(found.shift_functions),
            top=table(found.top),
            top_raw=table(found.top_raw),
            screening=table(found.screening),
            people=table(found.people),
            left_out=table(found.left_out),
            outside_reference=table(found.outside_reference.drop(columns=["value", "reason"])),
            deviations=table(found.deviations).rename(columns=self._name),
            places=[list(map(self._name, place)) for place in found.places],
            figures=found.figures if self.with_figures else {},
            finding_figures=found.finding_figures if self.with_figures else {},
            parts={
                stage: Part(
                    tables={name: table(each) for name, each in part.tables.items()},
                    figures=part.figures if self.with_figures else {},
                    about=self._settings(part.about),
                )
                for stage, part in found.parts.items()
            },
        )

    def _steps(self, steps: Steps) -> Steps:
        return replace(
            steps,
            map_template=steps.map_template and self._name(steps.map_template),
            atlas_templates={
                self._name(atlas): template and self._name(template)
                for atlas, template in steps.atlas_templates.items()
            },
        )

    def _table(self, table: pd.DataFrame, groups: Mapping[str, str] = {}) -> pd.DataFrame:
        """Its numbers, and those of its text columns that are known."""
        ways: dict[Any, Callable[[str], str]] = {
            "participant_id": self._number,
            **dict.fromkeys(_OWN_COLUMNS, str),
            **dict.fromkeys(_NAME_COLUMNS, self._name),
            **dict.fromkeys(_GROUP_COLUMNS, groups.__getitem__),
        }
        kept = {}
        if "trait" in table:
            table, ways["level"] = self._traits(table), str
        for name, column in table.items():
            if not _holds_text(column):
                kept[name] = column
            elif name in ways:
                kept[name] = column.map(ways[name], na_action="ignore")
        index = table.index.map(ways[table.index.name]) if table.index.name else None
        passed = pd.DataFrame(kept, table.index)
        return passed.reset_index(drop=True) if index is None else passed.set_axis(index)

    def _traits(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without any category that is not a shared one, or any median of IDs."""
        levels = [
            self._labels(trait, [level])[0] if isinstance(level, str) else None
            for trait, level in zip(table["trait"], table["level"], strict=True)
        ]
        of_ids = {name for name, column in self._columns.items() if column.holds_ids}
        hidden = table["trait"].isin(of_ids) & (table["measure"] == "median")
        return table.assign(level=pd.Series(levels, table.index, object))[~hidden]

    def _settings(self, value: Any, key: str = "") -> Any:
        """Settings in the same shape, with `…` for any text that is not known."""
        if key in ("where", "pass_if"):
            return {self._name(name): self._condition(name, each) for name, each in value.items()}
        if key == "atlases":
            return {self._name(name): self._settings(each, "kind") for name, each in value.items()}
        if isinstance(value, dict):
            return {self._name(k): self._settings(each, k) for k, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._settings(each, key) for each in value]
        if not isinstance(value, str) or key in _OWN_SETTINGS:
            return value
        return self._name(value) if key in _NAME_SETTINGS else "…"

    def _condition(self, column: str, condition: Any) -> Any:
        if isinstance(condition, list):
            return self._labels(column, condition)
        if "not" in condition:
            return {"not": self._labels(column, condition["not"])}
        return None if self._column(column).holds_ids else condition

    def _labels(self, column: str, written: Iterable[str]) -> list[str | None]:
        """The column's own label for each word of the config; None if it is not a category."""
        shared = self._column(column).shared_labels
        return [min(match_label(word, shared), default=None) for word in written]

    def _group_names(self, grouping: GroupingResults) -> dict[str, str]:
        """Groups have the names that the config gives them, or else are a column's labels."""
        settings = grouping.settings
        if any(settings[rule] for rule in ("trajectory", "levels", "cuts", "quantiles")):
            return {group: self._name(group) for group in grouping.order}
        if self._column(settings["column"]).shared_labels:
            return {group: group for group in grouping.order}
        return {group: f"group {place}" for place, group in enumerate(grouping.order, 1)}

    def _may_describe(self, name: str, values: pd.Series) -> bool:
        column = self._column(name)
        measured = pd.api.types.is_numeric_dtype(values) and not column.holds_ids
        return measured or bool(column.shared_labels)

    def _column(self, name: str) -> NamedColumn:
        return self._columns.get(name, _UNKNOWN)

    def _name(self, text: str) -> str:
        if text not in self._names:
            name = text
            for start, end in reversed(self._known.spans(text)):
                new = f"[ID {len(self._stand_ins) + 1}]"
                name = name[:start] + self._stand_ins.setdefault(text[start:end], new) + name[end:]
                self.renamed = True
            self._names[text] = name
        return self._names[text]

    def _number(self, person: str) -> str:
        return self._people.setdefault(person, str(len(self._people)))

    def _numbers(self, people: Iterable[str]) -> list[str]:
        return list(map(self._number, people))
