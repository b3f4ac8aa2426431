"""Check what a comparison was given, join it by person, and decide who takes part."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graysift import limits
from graysift.errors import InputError, some, suggestion
from graysift.outliers.adjustment.covariates import adjust, alone
from graysift.outliers.adjustment.exchange import strata
from graysift.outliers.guards import AsGiven, guarded_covariates, guarded_values
from graysift.outliers.methods import SMALLEST_GROUP
from graysift.outliers.settings import Contrast

LARGEST_VALUE = 1e100  # so that sums of squares stay finite


@dataclass(frozen=True)
class Comparison:
    """The people who take part, sorted by ID so that no result depends on the order of rows."""

    raw: pd.DataFrame  # people × regions, float64, as given
    names: tuple[Hashable, ...]  # of the groups, reference first
    codes: np.ndarray  # each person's place in `names`
    covariates: pd.DataFrame | None
    blocks: pd.Series | None
    left_out: pd.DataFrame  # participant_id, reason
    notes: list[str]  # on what the guards changed

    @property
    def groups(self) -> pd.Series:
        labels = pd.Categorical.from_codes(self.codes, pd.Index(self.names))
        return pd.Series(labels, index=self.raw.index, name="group")

    @property
    def testable(self) -> bool:
        """Whether every group has enough people."""
        return bool(np.bincount(self.codes, minlength=len(self.names)).min() >= SMALLEST_GROUP)

    @property
    def adjusted(self) -> bool:
        return self.testable and not (self.covariates is None and self.blocks is None)

    @cached_property
    def values(self) -> pd.DataFrame:
        """What is tested: `raw` less the effects of covariates and blocks."""
        if not self.adjusted:
            return self.raw
        cells = adjust(self.raw.to_numpy(), self.covariates, self.blocks)
        return pd.DataFrame(cells, index=self.raw.index, columns=self.raw.columns, copy=False)

    @cached_property
    def strata(self) -> np.ndarray:
        """Each person's stratum, from 0. Labels may be permuted within one."""
        if not self.adjusted:
            return np.zeros(len(self.codes), dtype=np.intp)
        return strata(self.codes, self.covariates, self.blocks)

    def without(self, people: pd.Series, reason: str) -> "Comparison":
        """The comparison less those who are True in `people`, and whoever that leaves alone."""
        leaving = marked(reason, people, self.raw.index)
        return _without_lone_people(_leave_out(self, np.where(leaving, reason, "")))


def prepare(
    values: pd.DataFrame,
    groups: pd.Series,
    contrast: Contrast,
    covariates: pd.DataFrame | pd.Series | None = None,
    blocks: pd.Series | None = None,
    where: pd.Series | None = None,
    as_given: AsGiven = False,
    depth: int = 0,
) -> Comparison:
    """Check the tables, join them by person, and leave out whoever cannot take part.

    Warnings point at the user's line, if the caller lies `depth` calls below the one made there.
    """
    joined = join(values, groups, contrast.names, covariates, blocks, where, as_given)
    for note in joined.notes:
        warnings.warn(note, stacklevel=3 + depth)
    return _without_lone_people(joined)


def _without_lone_people(comparison: Comparison) -> Comparison:
    """Whoever is alone in a block or category has nobody to be compared with."""
    if not comparison.adjusted:
        return comparison
    reasons = alone(comparison.covariates, comparison.blocks, len(comparison.codes))
    rest = _leave_out(comparison, reasons)
    if not rest.testable:
        raise InputError(
            f"The comparison cannot be tested: {np.count_nonzero(reasons):,} of its "
            f"{len(reasons):,} people are {' or '.join(sorted(set(reasons) - {''}))}, which leaves "
            f"a group with fewer than {SMALLEST_GROUP}. Use larger blocks, or fewer covariates."
        )
    return rest


def _leave_out(comparison: Comparison, reasons: np.ndarray) -> Comparison:
    kept = reasons == ""
    if kept.all():
        return comparison
    listed = pd.DataFrame({"participant_id": comparison.raw.index[~kept], "reason": reasons[~kept]})
    return replace(
        comparison,
        raw=comparison.raw[kept],
        codes=comparison.codes[kept],
        covariates=None if comparison.covariates is None else comparison.covariates[kept],
        blocks=None if comparison.blocks is None else comparison.blocks[kept],
        left_out=pd.concat([comparison.left_out, listed], ignore_index=True).infer_objects(),
    )


def join(
    values: pd.DataFrame,
    groups: pd.Series,
    names: tuple[Hashable, ...],
    covariates: pd.DataFrame | pd.Series | None,
    blocks: pd.Series | None,
    where: pd.Series | None,
    as_given: AsGiven,
) -> Comparison:
    """Line everything up on the people of `values` who are in one of the groups `names`."""
    _check_values(values)
    values, notes = guarded_values(values, as_given)
    if isinstance(covariates, pd.Series):
        covariates = covariates.to_frame()
    everyone = values.index[_by_id(values.index)]
    labels = lined_up("groups", groups, pd.Series, everyone)
    _check_group_names(groups, names)
    codes = pd.Index(names, dtype=object).get_indexer(labels.astype(object))

    reasons = {"no group": labels.isna(), "in a group that is not compared": codes < 0}
    if where is not None:
        reasons["not selected by `where`"] = ~marked("where", where, everyone)
    if covariates is not None:
        covariates = lined_up("covariates", covariates, pd.DataFrame, everyone).infer_objects()
        covariates = guarded_covariates(covariates, as_given)
        _check_covariates(covariates)
        reasons |= {f"no value for `{name}`": column.isna() for name, column in covariates.items()}
    if blocks is not None:
        blocks = lined_up("blocks", blocks, pd.Series, everyone)
        reasons["no block"] = blocks.isna()
    reasons["no value in any region"] = values.isna().all(axis=1).reindex(everyone)
    reason = np.select([np.asarray(applies) for applies in reasons.values()], list(reasons), "")
    kept = reason == ""

    absent = groups.index[groups.isin(names) & ~groups.index.isin(everyone)]
    left_out = pd.DataFrame(
        {
            "participant_id": [*everyone[~kept], *absent[_by_id(absent)]],
            "reason": [*reason[~kept].tolist(), *["no value in any region"] * len(absent)],
        },
        dtype=object,
    ).infer_objects()
    return Comparison(
        raw=_as_numbers(values.take(values.index.get_indexer(everyone[kept]))),
        names=names,
        codes=codes[kept],
        covariates=None if covariates is None or covariates.empty else covariates[kept],
        blocks=None if blocks is None else blocks[kept],
        left_out=left_out,
        notes=notes,
    )


def posterior_chances(
    posteriors: pd.DataFrame, pool: Comparison, names: tuple[Hashable, ...]
) -> np.ndarray:
    """The pool's people × the groups `names`. Those without posteriors stay in their own group."""
    aligned = lined_up("posteriors", posteriors, pd.DataFrame, pool.raw.index)
    aligned = aligned.rename(columns={f"posterior_{name}": name for name in names})
    if absent := [name for name in names if name not in aligned]:
        raise InputError(
            f"posteriors: there is no column for {some(absent)}. "
            f"The columns are {some(list(posteriors.columns))}."
        )
    chances = aligned[list(names)].apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    unknown = aligned[list(names)].isna().all(axis=1).to_numpy()
    chances = np.where(unknown[:, None], pool.codes[:, None] == np.arange(len(names)), chances)
    if not ((chances >= 0).all() and (chances.sum(axis=1) <= 1.02).all()):
        raise InputError("posteriors: each row must hold probabilities that add up to 1.")
    return chances


def _by_id(index: pd.Index) -> np.ndarray:
    return (index if pd.api.types.is_numeric_dtype(index) else index.map(str)).argsort()


def _check_labelled(name: str, data: Any, kind: type) -> None:
    if not isinstance(data, kind):
        raise InputError(
            f"{name}: give a pandas {kind.__name__} indexed by person, not a {type(data).__name__}."
        )
    for what, labels in zip(("people", "columns"), data.axes, strict=False):  # type: ignore[attr-defined]
        if isinstance(labels, pd.MultiIndex):
            raise InputError(
                f"{name}: the {what} have several levels of labels. Join them into one."
            )
        if labels.hasnans:
            raise InputError(f"{name}: some {what} have no label. Name them or drop them.")
        if labels.has_duplicates:
            repeated = list(labels[labels.duplicated()].unique())
            raise InputError(
                f"{name}: these {what} appear more than once: {some(repeated)}. Keep one of each."
            )


def _check_values(values: pd.DataFrame) -> None:
    _check_labelled("values", values, pd.DataFrame)
    if values.empty:
        raise InputError(
            "values: the table is empty. It needs a row a person and a column a region."
        )
    limits.refuse_past(limits.PEOPLE, len(values), "people", "values", "Analyse a sample.")
    limits.refuse_past(limits.COLUMNS, values.shape[1], "regions", "values", "Choose fewer.")


def lined_up(name: str, data: Any, kind: type, people: pd.Index) -> Any:
    """The argument `name`, which must be a pandas `kind`, with a row for each of `people`."""
    _check_labelled(name, data, kind)
    if not data.index.isin(people).any():
        raise InputError(
            f"{name}: none of its index ({some([repr(i) for i in data.index[:3]])}) is in that of "
            f"`values` ({some([repr(i) for i in people[:3]])}). Index both by the same IDs."
        )
    return data.reindex(people)


def _check_group_names(groups: pd.Series, names: tuple[Hashable, ...]) -> None:
    """A category with nobody in it is a known group, and its regions get a reason instead."""
    known = groups.astype("category").cat.categories.tolist()
    for name in names:
        if name not in known:
            raise InputError(
                f"{'reference' if name == names[0] else 'directions'}: there is no group {name!r}."
                f"{suggestion(str(name), map(str, known))} "
                f"The groups are {some([repr(group) for group in known])}."
            )


def marked(name: str, marks: pd.Series, people: pd.Index) -> np.ndarray:
    """Which of `people` are True in `marks`. Whoever is blank or absent there is not."""
    _check_labelled(name, marks, pd.Series)
    marks = marks.reindex(people) if marks.empty else lined_up(name, marks, pd.Series, people)
    if pd.api.types.infer_dtype(marks.dropna()) != "boolean" and marks.notna().any():
        raise InputError(f"{name}: it must hold True or False for each person, like `age >= 60`.")
    return marks.astype("boolean").to_numpy(dtype=bool, na_value=False)


def _check_covariates(covariates: pd.DataFrame) -> None:
    for name, column in covariates.select_dtypes("number").items():
        if column.isin([np.inf, -np.inf]).any():
            raise InputError(f"covariates: `{name}` has an infinite value. Correct it or blank it.")


def _as_numbers(values: pd.DataFrame) -> pd.DataFrame:
    numbers = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
    other = [name for name, dtype in values.dtypes.items() if dtype.kind not in "fiu"]
    text = [
        name for name in other if pd.api.types.infer_dtype(values[name].dropna()) not in numbers
    ]
    if text:
        raise InputError(
            f"values: these columns are not numeric: {some(text)}. Keep only regions as columns, "
            "with IDs in the index and NaN for a missing cell."
        )
    cells = (values.fillna(np.nan) if other else values).to_numpy(dtype=float, na_value=np.nan)
    largest = np.fmax(np.fmax.reduce(cells, initial=0), -np.fmin.reduce(cells, initial=0))
    if (largest > LARGEST_VALUE).any():
        regions = list(values.columns[largest > LARGEST_VALUE])
        person = values.index[np.abs(cells[:, np.argmax(largest)]) > LARGEST_VALUE][0]
        raise InputError(
            f"values: {some(regions)} hold infinite values (for one, of {person}). Look for a "
            "division by zero, and use NaN for a missing cell."
        )
    if not cells.flags.writeable:  # A view of the caller's table, which pandas must keep track of.
        return values
    return pd.DataFrame(cells, index=values.index, columns=values.columns, copy=False)
