"""Who takes part in a comparison, for every stage that compares groups."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from graysift.errors import InputError, some, suggestion
from graysift.stages.job import Job, Order
from graysift.study.labels import match_label, predictor
from graysift.study.layout import folded

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

    from graysift.study.config import ComparisonConfig
    from graysift.study.study import Study


class Compared(Order):
    """The columns are those of `people`, the whole participants table."""

    grouping: str
    groups: list[str]
    """All that the grouping may have. With `groups: auto`, only the fit tells which it has."""
    named: list[str]
    """Those that the comparison names."""
    people: list[str]
    covariates: dict[str, list[float | str | None]]
    icv_covariate: bool
    blocks: dict[str, list[float | str | None]]
    where: list[bool]

    def assignments(self, job: Job) -> "DataFrame":
        from graysift.stages.tsv import read_tsv

        path = job.output / f"groups/{self.grouping}/assignments.tsv"
        return read_tsv(path).set_index("participant_id")

    def arguments(self, job: Job, measured: "Index") -> dict[str, Any]:
        """What a comparing function takes beside its values, for those who were `measured`."""
        import pandas as pd

        from graysift.stages.tsv import read_tsv

        def by_person(columns: dict[str, list[Any]]) -> pd.DataFrame:
            return pd.DataFrame(columns, index=self.people).reindex(measured)

        scans = read_tsv(job.output / "qc/scans.tsv").set_index("participant_id").reindex(measured)
        covariates = by_person(self.covariates)
        if self.icv_covariate:
            covariates["icv_ml"] = scans["icv_ml"]
        return {
            "groups": self._groups(job).reindex(measured),
            "covariates": covariates if len(covariates.columns) else None,
            "blocks": by_person(self.blocks).iloc[:, 0] if self.blocks else None,
            "where": by_person({"where": self.where})["where"],
            "flagged": scans["status"] == "flagged",
            "as_given": True,  # The config's readers have checked them, and know its `missing`.
        }

    def _groups(self, job: Job) -> "Series":
        import pandas as pd

        assignments = self.assignments(job)
        names = [
            name.removeprefix("posterior_") for name in assignments.filter(regex="^posterior_")
        ]
        if names and (absent := [name for name in self.named if name not in names]):
            raise InputError(
                f"`groups: auto` gave `{self.grouping}` the groups {some(names)}, so it has no "
                f"`{absent[0]}`. Name the groups that it has, or set `groups` to a number. "
                f"groups/{self.grouping}/models.tsv compares the models."
            )
        return assignments["group"].astype(pd.CategoricalDtype(names or self.groups))


@contextmanager
def naming_the_comparison(job: Job) -> Iterator[None]:
    """The library's errors and warnings do not know which comparison they are about."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    except InputError as error:
        raise InputError(f"Comparison `{job.name}`: {error}") from None
    job.notes += dict.fromkeys(f"{job.name}: {warning.message}" for warning in caught)


def plan(study: "Study", name: str, groups: Sequence[str]) -> Compared:
    """Also spells the comparison's groups as its grouping does. Each fault is one more problem."""
    key, comparison, problems = (
        f"comparisons.{name}",
        study.config.comparisons[name],
        study.problems,
    )
    with problems.collect():
        _spell_groups(study, key, comparison, groups)
    covariates, blocks, where = {}, {}, []
    columns = [column for column in comparison.covariates if not _means_icv(study, column)]
    for column in columns:
        with problems.collect():
            categorical = column in comparison.categorical
            covariates[column] = predictor(study.participants, column, categorical)
    if comparison.blocks:
        with problems.collect():
            blocks[comparison.blocks] = predictor(study.participants, comparison.blocks, True)
    with problems.collect():
        where = study.selected(comparison.where, f"{key}.where")
    return Compared(
        grouping=comparison.grouping,
        groups=list(groups),
        named=[comparison.reference, *comparison.directions],
        people=study.ids,
        covariates=covariates,
        icv_covariate=columns != comparison.covariates,
        blocks=blocks,
        where=where,
    )


def refuse_empty_group(
    study: "Study", name: str, who: Compared, members: Mapping[str, Any]
) -> None:
    """A slip that leaves a group with nobody would replace a ranking by n/a."""
    columns = zip(
        who.people, who.where, *who.covariates.values(), *who.blocks.values(), strict=False
    )
    present = {
        members[person] for person, chosen, *cells in columns if chosen and None not in cells
    }
    if who.where and (
        empty := [group for group in who.named if group in set(who.groups) - present]
    ):
        raise study.error(
            f"comparisons.{name}",
            f"nobody of {some(empty)} meets `where` and has every covariate and block. Widen the "
            "condition, or fill in or drop the column.",
        )


def _means_icv(study: "Study", column: str) -> bool:
    """`icv`, or the name under `icv.column`, is the checked ICV in mL, wherever it came from."""
    icv = study.config.icv
    by_name = folded(column) == "icv" and not study.participants.find(column)
    return icv.has_source and (by_name or [folded(column)] == list(map(folded, icv.column)))


def _spell_groups(
    study: "Study", key: str, comparison: "ComparisonConfig", groups: Sequence[str]
) -> None:
    def group(word: str, field: str) -> str:
        found = match_label(word, groups)
        if len(found) != 1:
            raise study.error(
                f"{key}.{field}",
                f"`{comparison.grouping}` has no group `{word}`.{suggestion(word, groups)} "
                f"Its groups are: {some(groups)}.",
            )
        return found.pop()

    reference = group(comparison.reference, "reference")
    directions = {group(word, "directions"): way for word, way in comparison.directions.items()}
    if reference in directions or len(directions) < len(comparison.directions):
        raise study.error(
            f"{key}.directions",
            f"name each group once, and leave out the reference, `{reference}`.",
        )
    comparison.reference, comparison.directions = reference, directions
