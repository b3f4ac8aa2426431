"""Is this a true maximum, and how sharp is it? Anything else is refused, with the cause."""

import numpy as np

from graysift.errors import InputError
from graysift.trajectories.model import Model
from graysift.trajectories.solution import Solution
from graysift.trajectories.thin_data import distinct

NEWTON_STEPS = 30
NEWTON_TOLERANCE = 1e-10  # the gain in log-likelihood that a further step promises
LEAST_INFORMATION = 1e-6  # as a part of what there would be, were groups and scores all known
LEAST_SIGMA = 1e-5  # as a part of the scores' SD
MOST_LOGIT_SE = 100.0
SIMPLER = "Ask for fewer `groups` or a lower `degree`."


class Plateau(InputError):
    """The likelihood levels off, and has no single maximum here."""


def refuse_oversized(model: Model) -> None:
    people, values = model.cohort.people, sum(block.counts.sum() for block in model.cohort.blocks)
    if people < model.groups or values <= model.size:
        raise InputError(
            f"{people:,} people with {values:,} scores cannot identify {model.groups} groups with "
            f"{model.size} parameters. {SIMPLER}"
        )


def refuse_degenerate(solution: Solution) -> None:
    """A fit without noise, or with a group that is empty or too thin to draw its own curve."""
    model, visits = solution.model, solution.visits
    if (exact := solution.sigma < LEAST_SIGMA * model.cohort.spreads).any():
        raise InputError(
            f"{model.groups} curves fit the scores exactly, so the likelihood has no maximum. "
            f"Check `{visits.names[exact.argmax()]}`. {SIMPLER}"
        )
    if not solution.counts.all():
        raise InputError(
            f"The data do not support {model.groups} groups: in the best fit, people are assigned "
            f"to only {np.count_nonzero(solution.counts)}. Ask for fewer `groups`."
        )
    for (group, score), degree in np.ndenumerate(model.degrees):
        if (count := distinct(solution.times[group][score], degree + 1)) <= degree:
            raise InputError(
                f"The data cannot identify {model.groups} groups: one (n = "
                f"{solution.counts[group]}) had `{visits.names[score]}` at too few times ({count}) "
                f"for a curve of degree {degree}. {SIMPLER}"
            )


@np.errstate(all="ignore")  # a step along a plateau may overflow; what follows is checked
def polish(model: Model, theta: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """Finish with Newton's method: the maximum, its log-likelihood, and the covariance there.

    Where the likelihood only levels off towards infinity, these steps follow it until the
    information is gone, which tells such a plateau from a maximum.
    """
    least = -np.inf
    for _ in range(NEWTON_STEPS):
        slope = model.slope(theta[None])
        height, gradient = float(slope.log_likelihood[0]), slope.gradient[0]
        if not height > least:
            break
        least = max(least, height - 0.1)
        covariance = _covariance(model, theta, slope.information[0])
        step = covariance @ gradient
        if 0.5 * step @ gradient < NEWTON_TOLERANCE:
            return theta, height, covariance
        theta = theta + step
    raise Plateau(
        f"The fit of {model.groups} groups did not converge. Try more `starts`. {SIMPLER}"
    )


def _covariance(model: Model, theta: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The inverse of the observed information, by central differences of the exact gradient.

    The differences are taken along axes on which `information` is the identity, so one step
    size suits every parameter, and an eigenvalue is the part of the information that is left.
    """
    values, vectors = np.linalg.eigh(information)
    axes = (vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))).T
    if np.linalg.norm(model.unpack(axes).logits, axis=0).max() > MOST_LOGIT_SE:
        raise InputError(
            f"With {model.groups} groups, a `membership` predictor rules a group in or out "
            "completely, so its effect is infinite. Merge its rare levels, leave it out, or ask "
            "for fewer `groups`."
        )
    nudge = 1e-3
    points = theta + nudge * np.vstack([axes, -axes])
    ahead, behind = np.split(np.vstack([model.slope(b).gradient for b in model.batches(points)]), 2)
    observed = (behind - ahead) @ axes.T / (2 * nudge)
    observed = (observed + observed.T) / 2
    if not np.isfinite(observed).all() or np.linalg.eigvalsh(observed)[0] < LEAST_INFORMATION:
        cause = "Two groups may have the same curve."
        if model.cohort.is_censored:
            cause = (
                "Either two groups have the same curve, or one group's scores stay at a limit, so "
                "that nothing says how far beyond it their curve lies."
            )
        raise Plateau(
            f"The data cannot identify {model.groups} groups: different parameters fit equally "
            f"well. {cause} {SIMPLER}"
        )
    return axes.T @ np.linalg.solve(observed, axes)
