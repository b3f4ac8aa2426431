"""One maximum of the likelihood, with its groups in order and in the user's units."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr

from graysift.trajectories.model import Model
from graysift.trajectories.settings import Limits
from graysift.trajectories.visits import Visits


class Solution:
    """The model at `theta`. Attributes keep the model's order of groups; `order` sorts them."""

    def __init__(self, model: Model, theta: np.ndarray, visits: Visits, limits: Limits) -> None:
        self.model, self.theta, self.visits, self.limits = model, theta, visits, limits
        at = model.unpack(theta[None])
        self.curves, self.logits = at.curves[0], at.logits[0]
        spread = model.cohort.score_scale.spread
        self.sigma = float(spread * np.exp(at.log_sigma[0]))
        self.intercept_sd = float(spread * abs(at.tau[0]))
        self.posterior = model.posterior(theta)
        self.assigned = self.posterior.argmax(axis=0)
        self.counts = np.bincount(self.assigned, minlength=model.groups)

    @cached_property
    def spans(self) -> np.ndarray:
        """Groups × 2: the first and last visit of the people assigned to each group."""
        group = self.assigned[self.visits.person]
        times = [self.visits.time[group == each] for each in range(self.model.groups)]
        return np.array([(each.min(), each.max()) for each in times])

    def powers(self, time: np.ndarray) -> np.ndarray:
        cohort = self.model.cohort
        return np.vander(cohort.time_scale.standard(time), cohort.terms, increasing=True)

    def latent(self, group: int, time: np.ndarray) -> np.ndarray:
        """The group's polynomial, which may run past the limits."""
        scale = self.model.cohort.score_scale
        return scale.centre + scale.spread * (self.powers(time) @ self.curves[group])

    def observed(self, latent: np.ndarray) -> np.ndarray:
        """The mean of Normal(latent, σ²) once it is clipped to the limits."""
        floor, ceiling = self.limits
        mean = latent
        if np.isfinite(floor):
            mean = mean + self.sigma * _overshoot((floor - latent) / self.sigma)
        if np.isfinite(ceiling):
            mean = mean - self.sigma * _overshoot((latent - ceiling) / self.sigma)
        return np.clip(mean, floor, ceiling)

    def fitted(self, group: int, time: np.ndarray) -> np.ndarray:
        return self.observed(self.latent(group, time))

    def ends(self) -> np.ndarray:
        """Groups × 2: the fitted score at the ends of each group's own span."""
        return np.array([self.fitted(group, span) for group, span in enumerate(self.spans)])

    def order(self, by: str) -> np.ndarray:
        """The groups from lowest to highest `change`, or `level` over everyone's visit times."""
        if by == "change":
            return np.argsort(np.diff(self.ends())[:, 0])
        groups = range(self.model.groups)
        return np.argsort([self.fitted(group, self.visits.time).mean() for group in groups])

    def entropy(self) -> float:
        """1 + Σ p ln p / (people · ln groups): 1 when everyone's group is certain."""
        groups, people = self.posterior.shape
        if groups == 1:
            return 1.0
        return float(1 + (self.posterior * np.log(self.posterior)).sum() / people / np.log(groups))


def _overshoot(z: np.ndarray) -> np.ndarray:
    """E max(0, z + Z) = zΦ(z) + φ(z), for a standard normal Z."""
    return z * ndtr(z) + np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)
