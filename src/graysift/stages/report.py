"""What the report is told of a study, beyond the tables of the other stages."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError
from graysift.stages.job import Job, Order
from graysift.stages.maps import Atlases
from graysift.study.labels import predictor

if TYPE_CHECKING:
    from graysift.study.study import Study

_USUAL_CHARACTERISTICS = re.compile(r"age|sex|gender|educ(ation)?(_\w+)?", re.IGNORECASE)


class WriteReport(Order):
    doing = "Wrote the report"
    config: dict[str, Any]
    groups: dict[str, list[str]]
    atlases: Atlases
    participants: list[str]
    excluded: list[str]
    characteristics: dict[str, list[float | str | None]]

    def files(self) -> Iterable[str]:
        return self.atlases.files()

    def run(self, job: Job) -> None:
        from graysift.stages.report_files import write

        write(job, self)


def plan(study: "Study", groups: dict[str, list[str]]) -> WriteReport:
    config = study.config
    return WriteReport(
        config=config.model_dump(mode="json"),
        groups=groups,
        atlases=Atlases(named=config.atlases if config.images else {}),
        participants=study.ids,
        excluded=sorted(study.excluded),
        characteristics=_characteristics(study),
    )


def _characteristics(study: "Study") -> dict[str, list[Any]]:
    """The columns that the report describes each group by."""
    table, comparisons = study.participants, study.config.comparisons.values()
    labels = {table.find(c) for each in comparisons for c in [*each.categorical, each.blocks] if c}
    asked = study.config.report.characteristics
    if asked is not None:
        return {name: predictor(table, name, table.find(name) in labels) for name in asked}
    used = {table.find(column) for each in comparisons for column in each.covariates} | labels
    columns = {}
    for name in table.columns:
        if name in used or _USUAL_CHARACTERISTICS.fullmatch(name):
            try:
                columns[name] = predictor(table, name, name in labels)
            except InputError as error:
                if name not in used:
                    study.notes.append(
                        f"the report will not describe the groups by `{name}`. {error}"
                    )
    return columns
