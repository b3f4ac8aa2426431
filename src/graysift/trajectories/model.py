"""The likelihood of the group-based trajectory model (Nagin), and its derivatives.

    L = Π_people Σ_groups share_g(predictors) · Π_scores f(person's values | polynomial_g, σ, τ)

Each score has its own polynomials, σ and τ. For normal scores, log(share · Π f) is linear in a
person's sufficient statistics, so one matrix product gives it for every person, group and start,
and a second gives all that the derivatives need. Visits at a limit and a random intercept each
add one term to that (terms.py).

Every function takes many parameter vectors at once, one a row. Arrays are indexed
start × group × (person, or score × term), and everything is in the cohort's standard units.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from graysift.trajectories.cohort import Block, Cohort, cross_products
from graysift.trajectories.terms import (
    LOG_ROOT_2PI,
    Derivatives,
    JointTails,
    OwnLevels,
    Tails,
    Term,
    times,
)

# A posterior below e⁻²⁰⁰ is as good as 0, and subnormal numbers are slow to compute with.
LEAST_LOG_ODDS = -200.0


@dataclass(frozen=True)
class Parameters:
    """The parameters by name. Derivatives with respect to them take the same shape."""

    curves: np.ndarray  # … × groups × scores × terms: polynomial coefficients
    logits: np.ndarray  # … × groups × (1 + predictors): log odds against group 0
    log_sigma: np.ndarray  # … × scores
    tau: np.ndarray  # ± the intercepts' SD; with a sign, 0 is a point like any other


@dataclass(frozen=True)
class Slope:
    """The log-likelihood near each parameter vector."""

    log_likelihood: np.ndarray
    gradient: np.ndarray
    information: np.ndarray
    """What the information would be if groups and censored scores were known. The step
    information⁻¹ · gradient is that of EM for the curves, and close to it for the rest."""


class Model:
    """A cohort, a degree for each score and group, and whether people have levels of their own."""

    def __init__(
        self, cohort: Cohort, degrees: Sequence[Sequence[int]], random_intercept: bool
    ) -> None:
        self.cohort = cohort
        self.degrees = np.array(degrees).T  # groups × scores
        self.groups = len(self.degrees)
        self.groups_alike = not np.ptp(self.degrees, axis=0).any()
        self.random_intercept = random_intercept
        logits = np.ones((self.groups, cohort.logit_terms), dtype=bool)
        logits[0] = False
        curves = np.arange(cohort.terms) <= self.degrees[..., None]
        spreads = np.repeat([True, random_intercept], cohort.scores)
        self._free = np.flatnonzero([*curves.flat, *logits.flat, *spreads])
        self._ends = (
            curves.size,
            curves.size + logits.size,
            curves.size + logits.size + spreads.size,
        )
        self._places = self._named(np.arange(self._ends[-1])[None])
        self.size = len(self._free)
        exponent = np.arange(cohort.terms)
        sums = (exponent[:, None] + exponent).ravel()
        self._collect_powers = (sums[:, None] == np.arange(2 * cohort.terms - 1)).astype(float)

    def pack(self, parameters: Parameters) -> np.ndarray:
        """One row of the free parameters for each start."""
        parts = parameters.curves, parameters.logits, parameters.log_sigma, parameters.tau
        return np.hstack([part.reshape(len(part), -1) for part in parts])[:, self._free]

    def unpack(self, theta: np.ndarray) -> Parameters:
        """The inverse of `pack`. Whatever the model leaves out is 0."""
        full = np.zeros((len(theta), self._ends[-1]))
        full[:, self._free] = theta
        return self._named(full)

    def _named(self, full: np.ndarray) -> Parameters:
        (a, b, _), scores, shape = self._ends, self.cohort.scores, (len(full), self.groups)
        curves, logits = full[:, :a].reshape(*shape, scores, -1), full[:, a:b].reshape(*shape, -1)
        return Parameters(curves, logits, full[:, b:-scores], full[:, -scores:])

    def unit_vectors(self) -> Parameters:
        """Each named parameter's derivatives with respect to the free ones (the first axis)."""
        return self.unpack(np.eye(self.size))

    def batches(self, theta: np.ndarray) -> list[np.ndarray]:
        """The rows of `theta`, in lots small enough for the work to stay near the cache."""
        width = max(block.width for block in self.cohort.blocks)
        rows = max(1, min(160_000 // (self.groups * width), 1_000_000 // self.size**2))
        return np.array_split(theta, -(-len(theta) // rows))

    def posterior(self, theta: np.ndarray) -> np.ndarray:
        """Groups × people, at one parameter vector."""
        at = self.unpack(theta[None])
        return np.hstack([self._expect(block, at)[0][0] for block in self.cohort.blocks])

    def slope(self, theta: np.ndarray) -> Slope:
        """The log-likelihood and its derivatives, which are sums over people."""
        at = self.unpack(theta)
        parts = [self._block_slope(block, at) for block in self.cohort.blocks]
        return Slope(*(sum(each[1:], each[0]) for each in zip(*parts, strict=True)))

    def _block_slope(self, block: Block, at: Parameters) -> tuple[np.ndarray, ...]:
        """The gradient is the posterior mean of that with groups known (Fisher's identity)."""
        posterior, log_likelihood, terms = self._expect(block, at)
        sums, last = times(posterior, block.statistics.T), -self.cohort.logit_terms
        tt, ty, yy = self.cohort.split(sums[..., :last].reshape(*at.curves.shape[:3], -1))
        precision = np.exp(-2 * at.log_sigma)

        xx = cross_products(tt)
        xr = ty - (xx @ at.curves[..., None])[..., 0]
        squares = (yy - (at.curves * (ty + xr)).sum(axis=3)).sum(axis=1)
        total = Derivatives(
            curves=xr * precision[:, None, :, None],
            log_sigma=squares * precision - tt[..., 0].sum(axis=1),
            tau=np.zeros(precision.shape),
            curve_information=xx * precision[:, None, :, None, None],
            tau_information=np.zeros(precision.shape),
        )
        for score, term in terms:
            term.add_derivatives(posterior, total.of(score))

        shares, log_total = prior_shares(at.logits, block.patterns)
        by_logits = sums[..., last:] - (shares * block.pattern_counts) @ block.patterns.T
        return (
            log_likelihood - log_total @ block.pattern_counts,
            self.pack(Parameters(total.curves, by_logits, total.log_sigma, total.tau)),
            self._information(block, total, shares),
        )

    def _expect(
        self, block: Block, at: Parameters
    ) -> tuple[np.ndarray, np.ndarray, list[tuple[int, Term]]]:
        """Posteriors; log L before the shares are normalised; and the scores' further terms."""
        joint = times(self._weights(at), block.statistics)
        terms = list(self._further_terms(block, at))
        for _, term in terms:
            joint += term.log_density
        return joint, _normalise(joint).sum(axis=1), terms

    def _further_terms(self, block: Block, at: Parameters) -> Iterator[tuple[int, Term]]:
        for score, censored in enumerate(block.censored):
            own = at.curves[:, :, score], at.log_sigma[:, score]
            if self.random_intercept:
                sums = block.statistics[3 * self.cohort.terms * score :]
                levels = OwnLevels(sums, block.all_powers[score], *own, at.tau[:, score])
                yield score, levels
                if censored:
                    yield score, JointTails(censored, *own, levels)
            elif censored:
                yield score, Tails(censored, *own)

    def _weights(self, at: Parameters) -> np.ndarray:
        """Each statistic's weight in γ·z − Σ [n log(σ√2π) + (y'y − 2β'X'y + β'X'Xβ) / 2σ²]."""
        precision = np.exp(-2 * at.log_sigma)[:, None, :, None]
        products = (at.curves[..., None] * at.curves[..., None, :]).reshape(
            *at.curves.shape[:3], -1
        )
        tt = -0.5 * precision * times(products, self._collect_powers)
        tt[..., 0] -= at.log_sigma[:, None] + LOG_ROOT_2PI
        yy = np.repeat(-0.5 * precision, self.groups, axis=1)
        by_score = np.concatenate([tt, precision * at.curves, yy], axis=3)
        return np.concatenate([by_score.reshape(len(tt), self.groups, -1), at.logits], axis=2)

    def _information(self, block: Block, total: Derivatives, shares: np.ndarray) -> np.ndarray:
        """Block diagonal: each curve; Σ (diag(π) − ππ') ⊗ zz' for the logits; each σ; each τ."""
        starts, (a, b, size), patterns = len(shares), self._ends, block.patterns
        full, places = np.zeros((starts, size, size)), self._places
        weighted = (shares * block.pattern_counts)[:, :, None] * patterns
        plain = (shares[:, :, None] * patterns).reshape(starts, b - a, -1)
        full[:, a:b, a:b] = -weighted.reshape(plain.shape) @ plain.transpose(0, 2, 1)
        curve, logit = places.curves[0, ..., None], places.logits[0, ..., None]
        full[:, curve, curve.swapaxes(-1, -2)] = total.curve_information
        full[:, logit, logit.swapaxes(-1, -2)] += weighted @ patterns.T
        full[:, places.log_sigma[0], places.log_sigma[0]] = 2 * block.counts
        full[:, places.tau[0], places.tau[0]] = total.tau_information
        return full[:, self._free[:, None], self._free]


def prior_shares(logits: np.ndarray, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """share_g = exp(γ_g·z) / Σ exp(γ·z) for each pattern z, and the log of that sum."""
    shares = logits @ patterns
    return shares, _normalise(shares)


def _normalise(logs: np.ndarray) -> np.ndarray:
    """Turn logs into probabilities over groups, in place; return the log of what they summed to."""
    top = logs.max(axis=1, keepdims=True)
    logs -= top
    np.maximum(logs, LEAST_LOG_ODDS, out=logs)
    np.exp(logs, out=logs)
    total = logs.sum(axis=1, keepdims=True)
    logs *= 1 / total
    return (top + np.log(total))[:, 0]
