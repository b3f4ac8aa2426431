"""The best of many starts, for one number of groups."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from graysift.errors import InputError
from graysift.progress import track
from graysift.trajectories.climb import Summits, climb
from graysift.trajectories.identification import (
    Plateau,
    polish,
    refuse_degenerate,
    refuse_oversized,
)
from graysift.trajectories.model import Model, Parameters
from graysift.trajectories.settings import TrajectorySettings
from graysift.trajectories.solution import Solution
from graysift.trajectories.starts import Sketch, draw_starts, vary
from graysift.trajectories.visits import Visits

SAME_OPTIMUM = 0.01  # in log-likelihood
AS_GOOD = 1.92  # half of χ²(1) at 95%: a gap in log-likelihood that the data cannot resolve


@dataclass(frozen=True)
class Estimate:
    """A checked maximum, and how the search came by it."""

    solution: Solution
    order: np.ndarray
    covariance: np.ndarray  # of the solution's `theta`
    log_likelihood: float
    starts: int
    starts_at_best: int
    better_degrees: Any  # the same degrees in another order, if that fits better
    passed_over: float  # how much higher a curve that runs off beyond a limit can get

    @property
    def bic(self) -> float:
        model = self.solution.model
        return float(-2 * self.log_likelihood + model.size * np.log(model.cohort.people))

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * self.solution.model.size


def search(
    model: Model, sketch: Sketch, visits: Visits, settings: TrajectorySettings, threads: int
) -> Estimate:
    """Climb from every start, then polish and check the highest summit.

    With limits, the likelihood may creep up for ever as a curve runs off beyond one. A true
    maximum is then taken if it is as good, so that the outcome does not turn on whether some
    start happened to run off.
    """
    refuse_oversized(model)
    summits, fresh = _explore(model, sketch, settings, threads)
    heights = summits.log_likelihood
    top, refusal = None, None
    for start, better_degrees in _candidates(model, summits, visits, settings):
        top = heights[start] if top is None else top
        if top - heights[start] > AS_GOOD:
            break
        try:
            theta, height, covariance = polish(model, summits.theta[start])
        except Plateau as plateau:
            refusal = refusal or plateau
            if model.cohort.is_censored:
                continue
            break
        solution = Solution(model, theta, visits)
        refuse_degenerate(solution)
        # A variation that only falls back to where it came from confirms nothing.
        at_best = np.abs(heights - heights[start]) < SAME_OPTIMUM
        return Estimate(
            solution,
            solution.order(settings.order_by),
            covariance,
            height + model.cohort.log_jacobian,
            starts=len(heights),
            starts_at_best=int(at_best[:fresh].sum() or at_best.sum()),
            better_degrees=better_degrees,
            passed_over=float(top - heights[start]),
        )
    assert refusal is not None
    raise refusal


def _explore(
    model: Model, sketch: Sketch, settings: TrajectorySettings, threads: int
) -> tuple[Summits, int]:
    """The summits of all starts, and how many of them were fresh, not variations on the best."""
    # One group has one maximum. Each number of groups has a stream of its own, so that
    # comparing with other numbers changes nothing.
    count = settings.starts if model.groups > 1 else 1
    rng = np.random.default_rng([settings.seed, model.groups])
    fresh = count - count // 5
    starts = draw_starts(model, sketch, fresh, rng)
    if not model.groups_alike:
        starts.curves[::2] = sketch.in_order(starts.curves[::2], settings.order_by)
    summits = _climb_all(model, sketch, starts, threads)
    if fresh < count:
        best = summits.theta[summits.log_likelihood.argmax()]
        variations = vary(model, sketch, best, count - fresh, rng)
        summits = Summits.join([summits, _climb_all(model, sketch, variations, threads)])
    return summits, fresh


def _climb_all(model: Model, sketch: Sketch, starts: Parameters, threads: int) -> Summits:
    starts = replace(starts, curves=sketch.truncated(starts.curves, model.degrees))
    batches = model.batches(model.pack(starts))
    with ThreadPoolExecutor(threads) as pool:
        climbs = pool.map(partial(climb, model), batches)
        return Summits.join(list(track(climbs, f"Fitting {model.groups} groups", len(batches))))


def _candidates(
    model: Model, summits: Summits, visits: Visits, settings: TrajectorySettings
) -> Iterator[tuple[int, Any]]:
    """From the highest down, the summits whose ordered groups have the degrees asked for.

    With each comes the order of degrees at the very highest, if that differs and fits better.
    """
    ranked = np.argsort(-summits.log_likelihood, kind="stable")
    highest = Solution(model, summits.theta[ranked[0]], visits)
    refuse_degenerate(highest)
    if model.groups_alike:
        yield from ((start, None) for start in ranked)
        return

    def in_order(solution: Solution) -> Any:
        return _as_setting(model.degrees[solution.order(settings.order_by)], visits)

    asked, best, found = _as_setting(model.degrees, visits), in_order(highest), False
    for start in ranked:
        solution = Solution(model, summits.theta[start], visits)
        if solution.is_populated and in_order(solution) == asked:
            found = True
            lost = summits.log_likelihood[ranked[0]] - summits.log_likelihood[start]
            yield start, best if best != asked and lost > SAME_OPTIMUM else None
    if not found:
        raise InputError(
            f"No fit has the degrees {asked} from its lowest to its highest group by "
            f"{settings.order_by}. The best has `degree: {best}`; ask for that, or for one degree."
        )


def _as_setting(degrees: np.ndarray, visits: Visits) -> Any:
    """Groups × scores, as a user would write them under `degree`."""
    by_score = degrees.T.tolist()
    return by_score[0] if len(by_score) == 1 else dict(zip(visits.names, by_score, strict=True))
