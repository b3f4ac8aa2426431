"""What visits at a limit and a random intercept add to one score's normal log density.

Arrays are indexed start × group × (person, visit or term), in the cohort's standard units.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from graysift.trajectories.cohort import Censored, cross_products

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


@dataclass
class Derivatives:
    """The gradient and the varying blocks of the information, while terms are added to them."""

    curves: np.ndarray  # starts × groups × scores × terms
    log_sigma: np.ndarray  # starts × scores
    tau: np.ndarray
    curve_information: np.ndarray
    tau_information: np.ndarray

    def of(self, score: int) -> "Derivatives":
        """Views of one score's part."""
        return Derivatives(
            self.curves[:, :, score],
            self.log_sigma[:, score],
            self.tau[:, score],
            self.curve_information[:, :, score],
            self.tau_information[:, score],
        )


class OwnLevels:
    """A random intercept adds τ²R² / 2σ²v − ½ log(v / σ²).

    R is the sum of a person's n residuals inside the limits, and v = σ² + nτ². Given those visits,
    their intercept is normal with mean τ²R / v and SD τσ / √v.
    """

    def __init__(
        self,
        sums: np.ndarray,
        all_powers: np.ndarray,
        curves: np.ndarray,
        log_sigma: np.ndarray,
        tau: np.ndarray,
    ) -> None:
        """`sums` is the score's statistics; `all_powers` is Σtʲ with visits at a limit too."""
        terms = curves.shape[-1]
        self.x, self.n, self.all_powers = sums[:terms], sums[0], all_powers
        self.tau, self.variance = tau[:, None], np.exp(2 * log_sigma)[:, None]
        self.v = self.variance + self.n * self.tau**2
        self.shrinkage = self.tau**2 / (self.variance * self.v)
        self.residual = sums[2 * terms - 1] - times(curves, self.x)
        self.squared = self.residual**2
        spread = np.log(self.v / self.variance)
        self.log_density = (0.5 * self.shrinkage)[:, None] * self.squared - 0.5 * spread[:, None]

    def add_derivatives(self, posterior: np.ndarray, total: Derivatives) -> None:
        total.curves -= times(posterior * self.shrinkage[:, None] * self.residual, self.x.T)
        squared = np.einsum("sgi,sgi->si", posterior, self.squared)
        per_visit = self.n / self.v
        total.tau += (self.tau * (squared / self.v**2 - per_visit)).sum(axis=1)
        by_sigma = self.tau**2 * per_visit - squared * self.shrinkage * (1 + self.variance / self.v)
        total.log_sigma += by_sigma.sum(axis=1)

        x = self.all_powers
        precision = 1 / (self.variance + x[0] * self.tau**2)
        weight = posterior * (precision * (self.tau**2 / self.variance))[:, None]
        xx = (x[:, None] * x).reshape(-1, x.shape[1])
        total.curve_information -= times(weight, xx.T).reshape(total.curve_information.shape)
        # A bound on τ's information; the exact one vanishes at τ = 0.
        total.tau_information += 2 * precision @ x[0]


class _AtLimits:
    """z = ±(μ − limit) / σ is how far the curve lies beyond the limit, at each visit there."""

    log_density: np.ndarray

    def __init__(self, censored: Censored, curves: np.ndarray, log_sigma: np.ndarray) -> None:
        self.censored, self.terms = censored, curves.shape[-1]
        self.sigma = np.exp(log_sigma)[:, None, None]
        mean = times(curves, censored.powers[: self.terms])
        self.z = censored.side * (mean - censored.limit) / self.sigma

    def _add_through_z(self, weight: np.ndarray, pull: np.ndarray, total: Derivatives) -> None:
        """`weight` is each entry's posterior, and `pull` the log-likelihood's slope in its z."""
        censored = self.censored
        signed_powers = censored.side * censored.powers[: self.terms]
        total.curves += times(pull, signed_powers.T) / self.sigma
        total.log_sigma -= (pull * self.z).sum(axis=(1, 2))
        xx = cross_products(times(weight, censored.powers.T))
        total.curve_information += xx / self.sigma[..., None] ** 2


class Tails(_AtLimits):
    """Each visit at a limit adds log Φ(z)."""

    def __init__(self, censored: Censored, curves: np.ndarray, log_sigma: np.ndarray) -> None:
        super().__init__(censored, curves, log_sigma)
        self.log_tail = log_ndtr(self.z)
        self.log_density = times(self.log_tail, censored.owners.T)

    def add_derivatives(self, posterior: np.ndarray, total: Derivatives) -> None:
        """d log Φ(z) = φ(z) / Φ(z) · dz."""
        weight = times(posterior, self.censored.owners)
        pull = weight * np.exp(-0.5 * self.z**2 - LOG_ROOT_2PI - self.log_tail)
        self._add_through_z(weight, pull, total)


class JointTails(_AtLimits):
    """With a random intercept, a person's visits at a limit add log ∫ φ(u) Π Φ(z ± (a + ρu)) du.

    a = τ²R / vσ and ρ = τ / √v are the mean and SD of their intercept, over σ, given their other
    visits (see `OwnLevels`).
    """

    def __init__(
        self, censored: Censored, curves: np.ndarray, log_sigma: np.ndarray, levels: OwnLevels
    ) -> None:
        from graysift.trajectories.integral import integrate  # Only this model needs numba.

        super().__init__(censored, curves, log_sigma)
        self.levels = levels
        self.a_per_residual = levels.shrinkage[:, None] * self.sigma
        self.a, self.rho = self.a_per_residual * levels.residual, levels.tau / np.sqrt(levels.v)
        self.log_density, self.by_z, self.by_a, self.by_rho = integrate(
            self.z, self.a, self.rho, censored
        )

    def add_derivatives(self, posterior: np.ndarray, total: Derivatives) -> None:
        """The chain rule, through z, a and ρ."""
        censored, levels = self.censored, self.levels
        by_z = np.repeat(posterior, np.diff(censored.owners.indptr), axis=2) * self.by_z
        self._add_through_z(times(posterior, censored.owners), times(by_z, censored.visits), total)

        by_a = posterior * self.by_a
        total.curves -= times(by_a * self.a_per_residual, levels.x.T)
        by_shrinkage = np.einsum("sgi,sgi->si", by_a, levels.residual) * self.sigma[:, 0]
        by_rho = np.einsum("sgi,sgi->si", posterior, self.by_rho)
        noise = levels.variance / levels.v
        by_sigma = by_shrinkage * levels.shrinkage * (1 + 2 * noise) + by_rho * self.rho * noise
        total.log_sigma -= by_sigma.sum(axis=1)
        by_tau = by_shrinkage * 2 * levels.tau / levels.v**2 + by_rho * noise / np.sqrt(levels.v)
        total.tau += by_tau.sum(axis=1)


Term = OwnLevels | Tails | JointTails


def times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """stack @ matrix as one product, which is faster than one for each start."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)
