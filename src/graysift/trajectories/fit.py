"""Group people by the course of their scores over time: Nagin's group-based trajectory model."""

import os
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from graysift.errors import InputError
from graysift.threads import one_blas_thread
from graysift.trajectories import choice, notes, tables
from graysift.trajectories.cohort import Cohort
from graysift.trajectories.columns import Columns
from graysift.trajectories.model import Model
from graysift.trajectories.result import TrajectoryFit
from graysift.trajectories.search import Estimate, search
from graysift.trajectories.settings import TrajectorySettings
from graysift.trajectories.starts import Sketch
from graysift.trajectories.thin_data import refuse_thin_data
from graysift.trajectories.visits import Visits, read_visits

Waves = str | Sequence[str | None]
Degree = int | Sequence[int]
Ends = Sequence[float | None] | None


def fit_trajectories(
    visits: pd.DataFrame,
    *,
    subject: str,
    time: str | Sequence[str] | Sequence[float],
    score: Waves | None = None,
    scores: Sequence[Waves] | Mapping[str, Waves] | None = None,
    groups: int | Literal["auto"] = 3,
    degree: Degree | Mapping[str, Degree] = 2,
    limits: Ends | Mapping[str, Ends] = (None, None),
    random_intercept: bool = False,
    membership: Sequence[str] = (),
    compare: Sequence[int] = (),
    order_by: str = "level",
    names: Sequence[str] | None = None,
    align: str | None = None,
    starts: int = 150,
    seed: int = 0,
    as_given: bool | Collection[Hashable] = False,
    threads: int | None = None,
) -> TrajectoryFit:
    """Fit a mixture of polynomial curves, and assign each person to their most probable group.

    Args:
        visits: A long table (one row a visit) or a wide one (one row a person).
        subject: The column of participant IDs.
        time: A column of numbers or dates; dates become years since the earliest. For a wide
            table, a column or a number for each wave.
        score: A column; for a wide table, a column for each wave.
        scores: In place of `score`, several: in a list, or by name. They share the groups, which
            are ordered by the first. A visit may lack some, and a wave's column may be None.
        groups: The number of groups. "auto" takes the lowest BIC among the models whose groups
            are all adequate and hold 5% of people or more.
        degree: The polynomials' degree, or one for each group from lowest to highest; or either
            of these by score.
        limits: The test's floor and ceiling, for a censored normal model; or these by score.
        random_intercept: Give each person a level of their own in each score.
        membership: Columns, constant within a person, that predict the group. Those of labels or
            with a `category` dtype are categorical.
        compare: Other numbers of groups to fit for the `models` table. With "auto", the numbers
            to choose from; by default, 1 to 6.
        order_by: Order and name the groups by fitted "level" or "change".
        names: The groups' names, from lowest to highest.
        align: "first_visit" measures each person's time from their own first visit.
        starts: How many starting values to try. One start often ends at a poorer optimum.
        seed: For the starting values.
        as_given: Columns to take as they are; True for all. In others, a code such as −9999 is
            refused, and a predictor's numbers are read as numbers even if they are text.
        threads: Default: one a core. The result is the same for any number.

    Raises:
        InputError: The input is malformed, or the data cannot identify the model.

    Examples:
        Synthetic visits of 100 people, of whom every fourth loses a point of memory a year:

        >>> visits = pd.DataFrame({"id": np.repeat(range(100), 5), "years": [0, 1, 2, 3, 4] * 100})
        >>> decline = (visits["id"] % 4 == 0) * visits["years"]
        >>> noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> visits["memory"] = 26 - decline + noise[0]
        >>> visits["fluency"] = 40 - 2 * decline + 3 * noise[1]
        >>> fit = fit_trajectories(
        ...     visits, subject="id", time="years", scores=["memory", "fluency"], groups=2, degree=1
        ... )
        >>> fit.groups[["group", "n", "change_memory", "change_fluency"]].round(1)
          group   n  change_memory  change_fluency
        0   low  26           -3.7            -6.6
        1  high  74            0.2             0.4
        >>> figure = fit.plot()
    """
    settings = TrajectorySettings.checked(
        score=score,
        scores=scores,
        groups=groups,
        degree=degree,
        limits=limits,
        random_intercept=random_intercept,
        membership=membership,
        compare=compare,
        order_by=order_by,
        names=names,
        align=align,
        starts=starts,
        seed=seed,
    )
    with one_blas_thread():
        usable = read_visits(Columns(visits, as_given), subject, time, settings)
        estimates = _estimate(usable, settings, threads or os.cpu_count() or 1)
        return _summarise(estimates, usable, settings)


def _estimate(visits: Visits, settings: TrajectorySettings, threads: int) -> choice.Estimates:
    """Every model. One that the user chose goes first, and if it fails, so does the fit."""
    refuse_thin_data(visits, settings)
    cohort = Cohort(visits, int(np.max(settings.degrees(1))))
    sketch = Sketch(cohort)
    estimates: choice.Estimates = {}
    for groups in sorted(settings.counts, key=lambda count: count != settings.groups):
        model = Model(cohort, settings.degrees(groups), settings.random_intercept)
        try:
            estimates[groups] = search(model, sketch, visits, settings, threads)
        except InputError as error:
            if groups == settings.groups:
                raise
            estimates[groups] = str(error)
    return estimates


def _summarise(
    estimates: choice.Estimates, visits: Visits, settings: TrajectorySettings
) -> TrajectoryFit:
    if settings.groups == "auto":
        count = choice.choose(estimates)
        on_count = choice.auto_notes(estimates, count, settings.random_intercept)
        # Far too many groups are always hard to fit, and that is no news.
        on_search = notes.search_notes({k: estimates[k] for k in estimates if k <= count + 1})
    else:
        count = settings.groups
        on_count, on_search = (
            choice.comparison_notes(estimates, count),
            notes.search_notes(estimates),
        )
    chosen, names = estimates[count], settings.group_names(count)
    assert isinstance(chosen, Estimate)
    assignments = tables.assignments_table(chosen, names)
    groups = tables.groups_table(chosen, names)

    def by_score(values: np.ndarray) -> float | dict[str, float]:
        named = dict(zip(visits.names, values.tolist(), strict=True))
        return named if len(named) > 1 else float(values[0])

    return TrajectoryFit(
        log_likelihood=chosen.log_likelihood,
        bic=chosen.bic,
        aic=chosen.aic,
        entropy=chosen.solution.entropy(),
        sigma=by_score(chosen.solution.sigma),
        intercept_sd=by_score(chosen.solution.intercept_sd),
        names=names,
        scores=visits.names,
        time_label=visits.time_label,
        notes=[
            *on_count,
            *notes.group_notes(groups, assignments),
            *on_search,
            *notes.score_notes(chosen),
            *visits.notes,
        ],
        assignments=assignments,
        groups=groups,
        coefficients=tables.coefficients_table(chosen, names),
        models=tables.models_table(estimates, count),
        curves=tables.curves_table(chosen, names),
        visits=tables.visits_table(visits),
        left_out=visits.left_out,
    )
