"""`fit_reference`: the model of a reference group, and anyone's deviations from it."""

import warnings
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from graysift.errors import InputError, some
from graysift.outliers.comparison import Comparison, join
from graysift.outliers.guards import AsGiven
from graysift.outliers.methods import SMALLEST_GROUP
from graysift.outliers.reference.design import FEWEST_BLOCKS, Design, Rows
from graysift.outliers.reference.fits import fit_regions
from graysift.outliers.reference.shapes import NormalScale
from graysift.outliers.statistics import CELLS_AT_ONCE, slices


class _Model:
    """The fits of an array's regions, and the deviations of its `own` people."""

    def __init__(self, values: np.ndarray, rows: Rows) -> None:
        self.own, self._parts = np.full(values.shape, np.nan), []
        for fit, people, _, errors in fit_regions(values, rows):
            studentised = errors.studentised()
            scale = NormalScale(studentised)
            self.own[np.ix_(people, fit.regions)] = scale.scores(studentised, own=True)
            self._parts.append((fit, scale))

    def scores(self, values: np.ndarray, rows: Rows) -> np.ndarray:
        z = np.full(values.shape, np.nan)
        for fit, scale in self._parts:
            for people in slices(len(values), CELLS_AT_ONCE // len(fit.regions)):
                errors = fit.errors(values[people, fit.regions], rows.take(people))
                z[people, fit.regions] = scale.scores(errors.studentised())
        return z


class Norms:
    """What is usual in each region, given a person's covariates and block.

    Attributes:
        regions: The regions that were fitted.
        left_out: The `participant_id` of each reference person who took no part, and the `reason`.
    """

    def __init__(self, reference: Comparison, as_given: AsGiven) -> None:
        self._as_given = as_given
        self.regions, self.left_out = reference.raw.columns, reference.left_out
        self._people, self._values = reference.raw.index, reference.raw.to_numpy(copy=True)
        self._design = Design(reference.covariates, reference.blocks)
        self._rows = self._design.rows(reference.covariates, reference.blocks, len(self._people))
        self._model = _Model(self._values, self._rows)

    def deviations(
        self,
        values: pd.DataFrame,
        covariates: pd.DataFrame | None = None,
        blocks: pd.Series | None = None,
    ) -> pd.DataFrame:
        """People × regions: z on a normal scale, so that 1% of healthy values lie beyond ±2.58.

        A reference person who comes again, with the same ID and the same data, is judged by the
        others alone. Someone from a new block is judged against how far blocks differ. A missing
        cell is NaN, and so is the row of a person with a missing covariate or block.

        Raises:
            InputError: If a region, a covariate or the blocks are lacking, or someone has a
                category that no reference person has, or a new block when there were under five.
        """
        if isinstance(values, pd.DataFrame):
            if lacking := [region for region in self.regions if region not in values]:
                raise InputError(
                    f"values: these regions of the model are lacking: {some(lacking)}."
                )
            values = values[self.regions]
        new = _everyone(values, covariates, blocks, self._as_given)
        self._check_alike(new.covariates, new.blocks)
        rows = self._design.rows(new.covariates, new.blocks, len(new.raw))
        if (unknown := np.isnan(rows.straight[:, 0])).any():
            raise InputError(self._unknown(new, unknown))
        raw = new.raw.reindex(columns=self.regions)
        z = self._model.scores(raw.to_numpy(), rows)
        again, places = self._recognise(raw, rows)
        z[again] = self._model.own[places]
        return pd.DataFrame(z, new.raw.index, self.regions, copy=False).reindex(values.index)

    def outside(
        self, covariates: pd.DataFrame | None = None, blocks: pd.Series | None = None
    ) -> pd.DataFrame:
        """Who is unlike every reference person: `participant_id`, `covariate`, `value`, `reason`.

        Their deviations are extrapolations, and nearer to 0 the less sure those are.
        """
        covariates = covariates.to_frame() if isinstance(covariates, pd.Series) else covariates
        self._check_alike(covariates, blocks)
        return self._design.outside(covariates, blocks)

    def _recognise(self, values: pd.DataFrame, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are reference people, and their places among those. IDs alone may collide."""
        places = self._people.get_indexer(values.index)
        again = np.flatnonzero(places >= 0)
        places = places[again]
        same = rows.block[again] == self._rows.block[places]
        for new, old in ((values.to_numpy(), self._values), (rows.straight, self._rows.straight)):
            new, old = new[again], old[places]
            same &= ((new == old) | np.isnan(new) & np.isnan(old)).all(axis=1)
        return again[same], places[same]

    def _check_alike(self, covariates: pd.DataFrame | None, blocks: pd.Series | None) -> None:
        if blocks is None and self._design.blocks is not None:
            raise InputError("blocks: the model was fitted with blocks. Give each person's.")
        if blocks is not None and self._design.blocks is None:
            raise InputError("blocks: the model was fitted without. Leave them out, or refit it.")
        known = {*self._design.curves, *self._design.categories}
        if extra := [
            name for name in (() if covariates is None else covariates) if name not in known
        ]:
            raise InputError(
                f"covariates: the model was fitted without {some(extra)}. "
                "Leave them out, or refit it."
            )

    def _unknown(self, new: Comparison, unknown: np.ndarray) -> str:
        table = self._design.outside(new.covariates, new.blocks)
        table = table[~table["covariate"].isin(self._design.curves)]
        table = table[table["participant_id"].isin(new.raw.index[unknown])]
        pairs = dict.fromkeys(f"{row.covariate} = {row.value!r}" for row in table.itertuples())
        people = some(list(new.raw.index[unknown]), 4)
        return (
            f"No reference person has {some(list(pairs))}, so {people} "
            "cannot be judged. Check the spelling, add such people to the reference group, or "
            f"leave these out. (A new block can be judged once the model has {FEWEST_BLOCKS}.)"
        )


def fit_reference(
    values: pd.DataFrame,
    covariates: pd.DataFrame | None = None,
    blocks: pd.Series | None = None,
    *,
    as_given: bool | Collection[Hashable] = False,
) -> Norms:
    """Fit a model of healthy or other reference people, against which to judge anyone.

    Each region gets a smooth curve in each numeric covariate, a mean for each category, a mean and
    a spread for each block, and a shape that allows for skew and heavy tails. Tables and series
    are joined by their index, and the order of their rows does not matter.

    Args:
        values: The reference people × regions. A missing cell leaves that person out of that region
            alone. A region with no spread, or too few people for its covariates, has no deviations.
        covariates: Numeric or categorical columns, such as age and sex.
        blocks: Sites or the like.
        as_given: Columns to take as they are, here and in `deviations`; see `rank_regions`.

    Raises:
        InputError: If an argument is not usable, or there are fewer than three people.

    Example:
        >>> age = pd.DataFrame({"age": np.linspace(20, 80, 200)})
        >>> noise = np.random.default_rng(0).normal(0, 0.1, 200)
        >>> norms = fit_reference(pd.DataFrame({"cortex": 3 - 0.01 * age["age"] + noise}), age)
        >>> new = pd.DataFrame({"age": [25, 75], "cortex": 2.3}, index=["young", "old"])
        >>> norms.deviations(new[["cortex"]], new[["age"]])["cortex"].abs().gt(2.58).to_dict()
        {'young': True, 'old': False}
    """
    reference = _everyone(values, covariates, blocks, as_given)
    if len(reference.raw) < SMALLEST_GROUP:
        raise InputError(
            f"values: a reference model needs {SMALLEST_GROUP} people with values, covariates and "
            f"a block, and there are {len(reference.raw)}."
        )
    return Norms(reference, as_given)


def deviations(comparison: Comparison) -> pd.DataFrame:
    """Everyone's deviations from the comparison's reference group; NaN if it has nobody alike."""
    raw, own = comparison.raw, comparison.codes == 0
    design = reference_design(comparison)
    rows = design.rows(comparison.covariates, comparison.blocks, len(raw))
    z = np.empty(raw.shape, order="F")
    for regions in slices(raw.shape[1], CELLS_AT_ONCE // max(1, len(raw))):
        cells = raw.to_numpy()[:, regions]
        model = _Model(cells[own], rows.take(own))
        z[own, regions], z[~own, regions] = model.own, model.scores(cells[~own], rows.take(~own))
    return pd.DataFrame(z, raw.index, raw.columns, copy=False)


def reference_design(comparison: Comparison) -> Design:
    own = comparison.codes == 0
    return Design(*(x if x is None else x[own] for x in (comparison.covariates, comparison.blocks)))


def _everyone(
    values: pd.DataFrame,
    covariates: pd.DataFrame | None,
    blocks: pd.Series | None,
    as_given: AsGiven,
) -> Comparison:
    """The tables checked and joined, with all their people as one group."""
    people = values.index if isinstance(values, pd.DataFrame) else []
    groups = pd.Series("all", index=people)
    joined = join(values, groups, ("all",), covariates, blocks, None, as_given)
    for note in joined.notes:
        warnings.warn(note, stacklevel=3)
    return joined
