"""A plain transcription of the model, one person at a time, and synthetic visits to try it on."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, log_softmax, logsumexp

CURVES = [[20.0, -0.8, -0.05], [24.0, 0.0, 0.0], [28.0, 0.4, -0.02]]
COLUMNS = {"subject": "id", "time": "years", "score": "memory"}


def synthetic_visits(people=120, seed=0, curves=CURVES, shares=None, sigma=2.0, intercept_sd=0.0):
    """One to six irregular visits a person. `sex` and `school` hint at the group, `truth`."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(curves), people, p=shares)
    traits = pd.DataFrame(
        {
            "id": [f"s{number:05}" for number in range(people)],
            "truth": truth,
            "sex": np.where(rng.random(people) < 0.35 + 0.1 * truth, "m", "f"),
            "school": rng.normal(11 + truth, 3),
            "level": rng.normal(0, intercept_sd, people),
        }
    )
    visits = traits.loc[traits.index.repeat(rng.integers(1, 7, people))].reset_index(drop=True)
    visits["years"] = 1.5 * visits.groupby("id").cumcount() + rng.random(len(visits))
    powers = visits["years"].to_numpy()[:, None] ** np.arange(len(curves[0]))
    mean = (np.array(curves)[visits["truth"]] * powers).sum(axis=1) + visits.pop("level")
    return visits.assign(memory=rng.normal(mean, sigma))


def with_fluency(visits, seed=0, intercept_sd=0.0):
    """A second score that runs against the first. One visit in five lacks one or the other."""
    rng = np.random.default_rng(seed)
    level = rng.normal(0, intercept_sd, len(visits))[pd.factorize(visits["id"])[0]]
    mean = 60 - 6 * visits["truth"] + (visits["truth"] - 1) * visits["years"] + level
    lacks = rng.integers(10, size=len(visits))
    fluency = pd.Series(rng.normal(mean, 5)).mask(lacks == 0)
    return visits.assign(fluency=fluency, memory=visits["memory"].mask(lacks == 1))


def log_density_given(level, residual, score, sigma, limits):
    """Of one person's scores, for each `level` that their intercept might have."""
    z = (residual - np.asarray(level)[..., None]) / sigma
    inside = -0.5 * z**2 - np.log(sigma * np.sqrt(2 * np.pi))
    at_ceiling = np.where(score == limits[1], log_ndtr(-z), inside)
    return np.where(score == limits[0], log_ndtr(z), at_ceiling).sum(axis=-1)


class Transcription:
    """The likelihood as a function of the `estimate` column of a coefficients table."""

    NODES = np.linspace(-9, 9, 181)
    WEIGHTS = np.exp(-0.5 * NODES**2)

    def __init__(self, fit, visits, limits):
        self.table, self.names = fit.coefficients, fit.names
        self.limits = {score: limits.get(score, (None, None)) for score in fit.scores}
        self.people = {
            score: [
                rows[["years", score]].dropna().to_numpy().T for _, rows in visits.groupby("id")
            ]
            for score in fit.scores
        }
        first = visits.groupby("id").first()
        terms = {"intercept": 1.0, "sex[m]": first["sex"] == "m", "school": first["school"]}
        used = self.table.query("part == 'membership'")["term"].unique()
        self.design = pd.DataFrame(terms)[used].to_numpy(float)
        labels = ["part", "score", "group"]
        self.rows = self.table[labels].astype(object).fillna("").groupby(labels).indices
        self.log_densities = cache(self.log_densities)

    def log_priors(self, estimates):
        logits = [self.design @ estimates[self.rows["membership", "", g]] for g in self.names[1:]]
        return log_softmax(np.column_stack([np.zeros(len(self.design)), *logits]), axis=1)

    def joint(self, estimates):
        """People × groups: log(share · density)."""
        total = self.log_priors(estimates)
        for score in self.limits:
            spreads = estimates[self.rows["spread", score, ""]]
            curves = np.zeros((len(self.names), 6))
            for row, name in zip(curves, self.names, strict=True):
                own = estimates[self.rows["trajectory", score, name]]
                row[: len(own)] = own
            total += self.log_densities(score, tuple(curves.flat), *spreads)
        return total

    def log_densities(self, score, curves, *spreads):
        curves, limits = np.reshape(curves, (-1, 6)), self.limits[score]
        return [self.log_density(*each, curves, limits, *spreads) for each in self.people[score]]

    def log_density(self, time, score, curves, limits, sigma, intercept_sd=0.0):
        residual = score - curves @ time ** np.arange(6)[:, None]
        if not intercept_sd:
            return log_density_given(0.0, residual, score, sigma, limits)
        if limits[0] in score or limits[1] in score:
            given = log_density_given(
                intercept_sd * self.NODES, residual[:, None], score, sigma, limits
            )
            return np.log(np.exp(given) @ self.WEIGHTS / self.WEIGHTS.sum())
        covariance = sigma**2 * np.eye(len(score)) + intercept_sd**2
        total = -0.5 * (residual @ np.linalg.inv(covariance) * residual).sum(axis=1)
        return total - 0.5 * np.linalg.slogdet(2 * np.pi * covariance)[1]

    def log_likelihood(self, estimates):
        return logsumexp(self.joint(estimates), axis=1).sum()

    def gradient_and_covariance(self):
        """By differences of the likelihood itself, at the table's estimates."""
        at, steps = self.table["estimate"].to_numpy(), 1e-3 * self.table["se"].to_numpy()
        moves, f = np.diag(steps), self.log_likelihood
        centre = f(at)
        up, down = (np.array([f(at + sign * move) for move in moves]) for sign in (1, -1))
        bend = up + down - 2 * centre
        hessian = np.diag(bend)
        for i, j in zip(*np.triu_indices(len(at), 1), strict=True):
            both = f(at + moves[i] + moves[j]) + f(at - moves[i] - moves[j]) - 2 * centre
            hessian[i, j] = hessian[j, i] = (both - bend[i] - bend[j]) / 2
        return (up - down) / (2 * steps), np.linalg.inv(-hessian / np.outer(steps, steps))
