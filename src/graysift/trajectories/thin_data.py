"""Visits that no number of groups could be fitted to. `graysift check` looks for these too."""

from itertools import combinations

import numpy as np

from graysift.errors import InputError
from graysift.trajectories.settings import TrajectorySettings
from graysift.trajectories.visits import Visits

MOST_CONDITION = 1e11  # of X'X; past it, rounding swamps the standard errors


def refuse_thin_data(visits: Visits, settings: TrajectorySettings) -> None:
    degrees = map(max, settings.degrees(1))
    for (name, seen, values, limits), degree in zip(visits.each_score(), degrees, strict=True):
        if not len(values):
            raise InputError(f"No visit has a time and `{name}`. Check it, or leave it out.")
        if np.ptp(values) == 0:
            raise InputError(f"Every score is {values[0]:g} in `{name}`. Check the column.")
        inside = (values > limits[0]) & (values < limits[1])
        if not inside.any():
            raise InputError(f"`{name}` is always at one of the `limits`, so σ is unknown.")
        _refuse_thin_times(name, visits.time[seen], inside, degree)
        if settings.random_intercept and np.diff(visits.person[seen]).all():
            raise InputError(
                f"Nobody has two visits with `{name}`, so a `random_intercept` cannot be told from "
                "noise. Drop it, or check the `subject` column."
            )
    _refuse_copies(visits)


def _refuse_thin_times(name: str, time: np.ndarray, inside: np.ndarray, degree: int) -> None:
    count = distinct(time[inside], degree + 1)
    if count <= degree:
        raise InputError(
            f"A curve of `degree` {degree} needs scores at {degree + 1} different times, and "
            f"`{name}` has {count}. Lower `degree` to {count - 1}, or check the `time` column."
        )
    powers = np.vander((time - time.mean()) / (time.std() or 1), degree + 1)
    if np.linalg.cond(powers.T @ powers) > MOST_CONDITION:
        raise InputError(
            f"The times are too bunched for a curve of `degree` {degree}: they run from "
            f"{time.min():g} to {time.max():g}, with a median of {np.median(time):g}. "
            "Look for a mistyped time, or lower `degree`."
        )


def distinct(values: np.ndarray, enough: int) -> int:
    """How many different values there are, up to `enough`; no sorting is needed for so few."""
    for count in range(enough):
        if not len(values):
            return count
        values = values[values != values[0]]
    return enough


def _refuse_copies(visits: Visits) -> None:
    """A test under two names, or beside its own z-score, would count twice."""
    for (first, a), (second, b) in combinations(zip(visits.names, visits.scores, strict=True), 2):
        both = ~np.isnan(a + b)
        a, b = a[both], b[both]
        if len(a) >= 20 and np.ptp(a) and np.ptp(b) and abs(np.corrcoef(a, b)[0, 1]) > 0.9999:
            raise InputError(
                f"`{first}` and `{second}` are the same score, but for its unit, and would count "
                "twice. Leave one of them out."
            )
