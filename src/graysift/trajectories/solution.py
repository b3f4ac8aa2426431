"""One maximum of the likelihood, with its groups in order and in the user's units."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr

from graysift.trajectories.model import Model
from graysift.trajectories.visits import Visits


class Solution:
    """The model at `theta`. Attributes keep the model's order of groups; `order` sorts them."""

    def __init__(self, model: Model, theta: np.ndarray, visits: Visits) -> None:
        self.model, self.theta, self.visits = model, theta, visits
        at = model.unpack(theta[None])
        self.curves, self.logits = at.curves[0], at.logits[0]
        self.sigma = model.cohort.spreads * np.exp(at.log_sigma[0])
        self.intercept_sd = model.cohort.spreads * np.abs(at.tau[0])
        self.posterior = model.posterior(theta)
        self.assigned = self.posterior.argmax(axis=0)
        self.counts = np.bincount(self.assigned, minlength=model.groups)

    @cached_property
    def times(self) -> list[list[np.ndarray]]:
        """By group and score, the times at which the people assigned to the group had it."""
        group, seen = self.assigned[self.visits.person], ~np.isnan(self.visits.scores)
        return [
            [self.visits.time[rows] for rows in seen & (group == each)]
            for each in range(self.model.groups)
        ]

    @cached_property
    def spans(self) -> np.ndarray:
        """Groups × scores × 2: the first and last of `times`."""
        return np.array([[(each.min(), each.max()) for each in group] for group in self.times])

    @property
    def is_populated(self) -> bool:
        return all(len(each) for group in self.times for each in group)

    def powers(self, time: np.ndarray) -> np.ndarray:
        cohort = self.model.cohort
        return np.vander(cohort.time_scale.standard(time), cohort.terms, increasing=True)

    def latent(self, group: int, score: int, time: np.ndarray) -> np.ndarray:
        """The group's polynomial, which may run past the limits."""
        cohort = self.model.cohort
        scale, curve = cohort.score_scales[score], self.curves[group, score]
        return scale.centre + scale.spread * np.polyval(
            curve[::-1], cohort.time_scale.standard(time)
        )

    def observed(self, score: int, latent: np.ndarray) -> np.ndarray:
        """The mean of Normal(latent, σ² + τ²) once it is clipped to the limits."""
        floor, ceiling = self.visits.limits[score]
        mean, sd = latent, np.hypot(self.sigma[score], self.intercept_sd[score])
        if np.isfinite(floor):
            mean = mean + sd * _overshoot((floor - latent) / sd)
        if np.isfinite(ceiling):
            mean = mean - sd * _overshoot((latent - ceiling) / sd)
        return np.clip(mean, floor, ceiling)

    def fitted(self, group: int, score: int, time: np.ndarray) -> np.ndarray:
        return self.observed(score, self.latent(group, score, time))

    def ends(self, score: int) -> np.ndarray:
        """Groups × 2: the fitted score at the ends of each group's own span."""
        return np.array(
            [self.fitted(g, score, span) for g, span in enumerate(self.spans[:, score])]
        )

    def order(self, by: str) -> np.ndarray:
        """The groups by the first score's `change`, or its `level` over everyone's visit times."""
        if by == "change":
            return np.argsort(np.diff(self.ends(0))[:, 0])
        time = self.visits.time[~np.isnan(self.visits.scores[0])]
        return np.argsort([self.fitted(g, 0, time).mean() for g in range(self.model.groups)])

    def entropy(self) -> float:
        """1 + Σ p ln p / (people · ln groups): 1 when everyone's group is certain."""
        groups, people = self.posterior.shape
        if groups == 1:
            return 1.0
        return float(1 + (self.posterior * np.log(self.posterior)).sum() / people / np.log(groups))


def _overshoot(z: np.ndarray) -> np.ndarray:
    """E max(0, z + Z) = zΦ(z) + φ(z), for a standard normal Z."""
    return z * ndtr(z) + np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)
