"""Group people by the course of a score over time: Nagin's group-based trajectory model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd
from threadpoolctl import threadpool_limits

from graysift.errors import InputError
from graysift.trajectories import notes, tables
from graysift.trajectories.cohort import Cohort
from graysift.trajectories.identification import refuse_thin_data
from graysift.trajectories.model import Model
from graysift.trajectories.search import Estimate, search
from graysift.trajectories.settings import TrajectorySettings
from graysift.trajectories.starts import Sketch
from graysift.trajectories.visits import Visits, read_visits


@dataclass(frozen=True, eq=False)
class TrajectoryFit:
    """A fitted model. docs/trajectories.md describes every column."""

    log_likelihood: float
    bic: float
    """−2 log L + parameters · ln(people). Lower is better; PROC TRAJ prints −½ of it."""
    aic: float
    entropy: float
    sigma: float
    intercept_sd: float
    """0 without a random intercept."""
    names: list[str]
    """The groups, from lowest to highest."""
    time_label: str
    notes: list[str]
    """What a reader should be told, in plain sentences."""
    assignments: pd.DataFrame = field(repr=False)
    """One row a person: participant_id, group, posterior, posterior_<name>…"""
    groups: pd.DataFrame = field(repr=False)
    """One row a group: its size, adequacy, start and change."""
    coefficients: pd.DataFrame = field(repr=False)
    """part, group, term, estimate, se, z, p, in the units of `visits`."""
    models: pd.DataFrame = field(repr=False)
    """One row for each number of groups that was tried."""
    curves: pd.DataFrame = field(repr=False)
    """group, time, fitted, low, high: the expected score and its 95% band."""
    visits: pd.DataFrame = field(repr=False)
    """The rows that were used: participant_id, time, score."""
    left_out: pd.DataFrame = field(repr=False)
    """The rest: participant_id, reason, visits."""


def fit_trajectories(
    visits: pd.DataFrame,
    *,
    subject: str,
    time: str | Sequence[str] | Sequence[float],
    score: str | Sequence[str],
    groups: int = 3,
    degree: int | Sequence[int] = 2,
    limits: Sequence[float | None] | None = (None, None),
    random_intercept: bool = False,
    membership: Sequence[str] = (),
    compare: Sequence[int] = (),
    order_by: str = "level",
    names: Sequence[str] | None = None,
    align: str | None = None,
    starts: int = 150,
    seed: int = 0,
    threads: int | None = None,
) -> TrajectoryFit:
    """Fit a mixture of polynomial curves, and assign each person to their most probable group.

    Args:
        visits: A long table (one row a visit) or a wide one (one row a person).
        subject: The column of participant IDs.
        time: A column of numbers or dates; dates become years since the earliest. For a wide
            table, a column or a number for each wave.
        score: A column; for a wide table, a column for each wave.
        groups: The number of groups.
        degree: The polynomials' degree, or one for each group from lowest to highest.
        limits: The test's floor and ceiling, for a censored normal model.
        random_intercept: Give each person a level of their own, with one SD for all groups.
        membership: Columns, constant within a person, that predict the group. Those without a
            numeric dtype are categorical.
        compare: Other numbers of groups to fit for the `models` table.
        order_by: Order and name the groups by fitted "level" or "change".
        names: The groups' names, from lowest to highest.
        align: "first_visit" measures each person's time from their own first visit.
        starts: How many starting values to try. One start often ends at a poorer optimum.
        seed: For the starting values.
        threads: Default: one a core. The result is the same for any number.

    Raises:
        InputError: The input is malformed, or the data cannot identify the model.
    """
    settings = TrajectorySettings.checked(
        groups=groups,
        degree=degree,
        names=names,
        limits=limits,
        random_intercept=random_intercept,
        compare=compare,
        order_by=order_by,
        starts=starts,
        seed=seed,
        membership=membership,
        align=align,
    )
    # BLAS rounds differently on different numbers of threads.
    with threadpool_limits(1, user_api="blas"):
        usable = read_visits(
            visits, subject, time, score, settings.membership, settings.bounds, align
        )
        chosen, others = _estimate(usable, settings, threads or os.cpu_count() or 1)
        return _summarise(chosen, others, usable, settings)


def _estimate(
    visits: Visits, settings: TrajectorySettings, threads: int
) -> tuple[Estimate, dict[int, Estimate | str]]:
    """The model asked for, and each compared model or the reason why it could not be fitted."""
    degree = max(settings.degrees)
    refuse_thin_data(visits, degree, settings.bounds, settings.random_intercept)
    predictors = visits.predictors.to_numpy(dtype=float)
    cohort = Cohort(visits.person, visits.time, visits.score, predictors, degree, settings.bounds)
    sketch = Sketch(cohort)

    def fit(degrees: Sequence[int]) -> Estimate:
        model = Model(cohort, degrees, settings.random_intercept)
        return search(model, sketch, visits, settings, threads)

    chosen = fit(settings.degrees)
    others: dict[int, Estimate | str] = {}
    for groups in sorted(set(settings.compare) - {settings.groups}):
        try:
            others[groups] = fit([degree] * groups)
        except InputError as error:
            others[groups] = str(error)
    return chosen, others


def _summarise(
    chosen: Estimate,
    others: dict[int, Estimate | str],
    visits: Visits,
    settings: TrajectorySettings,
) -> TrajectoryFit:
    names = settings.group_names
    estimates = others | {len(names): chosen}
    assignments = tables.assignments_table(chosen, names)
    groups = tables.groups_table(chosen, names)
    return TrajectoryFit(
        log_likelihood=chosen.log_likelihood,
        bic=chosen.bic,
        aic=chosen.aic,
        entropy=chosen.solution.entropy(),
        sigma=chosen.solution.sigma,
        intercept_sd=chosen.solution.intercept_sd,
        names=names,
        time_label=visits.time_label,
        notes=[
            *notes.group_notes(groups, assignments),
            *notes.model_notes(estimates, len(names)),
            *notes.score_notes(chosen),
            *visits.notes,
        ],
        assignments=assignments,
        groups=groups,
        coefficients=tables.coefficients_table(chosen, names),
        models=tables.models_table(estimates, len(names)),
        curves=tables.curves_table(chosen, names),
        visits=pd.DataFrame(
            {
                "participant_id": visits.ids[visits.person],
                "time": visits.time,
                "score": visits.score,
            }
        ),
        left_out=visits.left_out,
    )
