"""What the report is told of a study, beyond the tables of the other stages."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError
from graysift.report.identifiers import KnownIds, NamedColumn, judge_column
from graysift.stages.job import Job, Order
from graysift.stages.maps import Atlases
from graysift.stages.quality import site_column
from graysift.study.labels import predictor, read_labels

if TYPE_CHECKING:
    from graysift.study.study import Study
    from graysift.study.tables import Table

_USUAL_CHARACTERISTICS = re.compile(r"age|sex|gender|educ(ation)?(_\w+)?", re.IGNORECASE)


class WriteReport(Order):
    doing = "Wrote the report"
    config: dict[str, Any]
    atlases: Atlases
    participants: list[str]
    excluded: list[str]
    characteristics: dict[str, list[float | str | None]]
    columns: dict[str, NamedColumn]
    """Each column that the report speaks of, under the config's name for it."""

    def files(self) -> Iterable[str]:
        return self.atlases.files()

    def run(self, job: Job) -> None:
        from graysift.stages.report_files import write

        write(job, self)


def plan(study: "Study") -> WriteReport:
    config, characteristics = study.config, _characteristics(study)
    return WriteReport(
        config=config.model_dump(mode="json"),
        atlases=Atlases(named=config.atlases),
        participants=study.ids,
        excluded=sorted(study.excluded),
        characteristics=characteristics,
        columns=_judge_columns(study, characteristics),
    )


def _characteristics(study: "Study") -> dict[str, list[Any]]:
    """The columns that the report describes each group by. It takes the ICV from the checks."""
    table, comparisons = study.participants, study.config.comparisons.values()
    labels = {table.find(c) for each in comparisons for c in [*each.categorical, each.blocks] if c}
    used = {table.find(column) for each in comparisons for column in each.covariates} | labels
    usual = [n for n in table.columns if n in used or _USUAL_CHARACTERISTICS.fullmatch(n)]
    asked, icv = study.config.report.characteristics, study.config.icv.column
    columns = {}
    for name in usual if asked is None else asked:
        if len(icv) == 1 and table.find(name) and table.find(name) == table.find(icv[0]):
            continue
        try:
            columns[name] = predictor(table, name, table.find(name) in labels)
        except InputError as error:
            if asked is not None:
                raise
            if name not in used:
                study.notes.append(f"the report will not describe the groups by `{name}`. {error}")
    return columns


def _judge_columns(study: "Study", characteristics: Iterable[str]) -> dict[str, NamedColumn]:
    """A column of one name in two tables is judged on the rows of both."""
    rows: dict[str, tuple[list[str], list[str | None]]] = {}
    for table, ids, names in _tables_and_columns(study, characteristics):
        for name in filter(table.find, dict.fromkeys(names)):
            people, labels = rows.setdefault(name, ([], []))
            people += ids
            labels += read_labels(table, name)
    known = KnownIds(set(study.ids).union(*(people for people, _ in rows.values())))
    return {name: judge_column(*each, known) for name, each in rows.items()}


def _tables_and_columns(
    study: "Study", characteristics: Iterable[str]
) -> Iterator[tuple["Table", list[str], list[str]]]:
    """Each table, its rows' IDs, and the columns that the config may mean to find in it."""
    config, source = study.config, study.config.images or study.config.measures
    names = [*characteristics, *config.quality.pass_if, *(source.where if source else ())]
    for comparison in config.comparisons.values():
        names += [*comparison.where, *comparison.covariates, *comparison.pattern_options.traits]
        names += filter(None, [comparison.blocks, site_column(study)])
    for grouping in config.groupings.values():
        model = grouping.trajectory
        names += model.membership if model else [str(grouping.column)]
        if model and model.membership:
            visits, id_column = study.source(model.table, model.subject).open(study.folder)
            yield visits, visits.text(id_column), model.membership
    yield study.participants, study.ids, names
