"""An estimate as the tables that users read, with groups in order and in the user's units."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr

from graysift.trajectories.criteria import ADEQUATE_ODDS, ADEQUATE_POSTERIOR
from graysift.trajectories.model import prior_shares
from graysift.trajectories.search import Estimate
from graysift.trajectories.visits import Visits

Z_95 = 1.959963984540054
CURVE_POINTS = 101
MOST_ODDS = 1e6  # groups that never overlap would have infinite odds


def assignments_table(estimate: Estimate, names: Sequence[str]) -> pd.DataFrame:
    posterior = estimate.solution.posterior[estimate.order]
    return pd.DataFrame(
        {
            "participant_id": estimate.solution.visits.ids,
            "group": np.array(names, dtype=object)[posterior.argmax(axis=0)],
            "posterior": posterior.max(axis=0),
            **{f"posterior_{name}": row for name, row in zip(names, posterior, strict=True)},
        }
    )


def visits_table(visits: Visits) -> pd.DataFrame:
    columns = {"participant_id": visits.ids[visits.person], "time": visits.time}
    return pd.DataFrame(columns | _by_score(visits.names, [{"score": y} for y in visits.scores]))


def separation(estimate: Estimate) -> dict[str, np.ndarray]:
    """Each group's size and adequacy, in the model's own order of groups.

    Nagin's odds of correct classification are odds(mean posterior) / odds(share).
    """
    solution = estimate.solution
    share, share_se = _shares(estimate)
    mean_posterior = (
        np.bincount(solution.assigned, solution.posterior.max(axis=0)) / solution.counts
    )
    odds = np.full(len(share), np.nan)
    if len(share) > 1:
        odds = mean_posterior / np.maximum(1 - mean_posterior, 1e-300) * (1 - share) / share
    return {
        "n": solution.counts,
        "share": share,
        "share_se": share_se,
        "mean_posterior": mean_posterior,
        "odds_correct": np.minimum(odds, MOST_ODDS),
        "adequate": (mean_posterior > ADEQUATE_POSTERIOR) & ~(odds < ADEQUATE_ODDS),
    }


def groups_table(estimate: Estimate, names: Sequence[str]) -> pd.DataFrame:
    solution, courses = estimate.solution, []
    for score, degrees in enumerate(solution.model.degrees.T):
        (start, end), (first, last) = solution.ends(score).T, solution.spans[:, score].T
        course = {"start": start, "change": end - start, "degree": degrees}
        courses.append(course | {"first_time": first, "last_time": last})
    columns = separation(estimate) | _by_score(solution.visits.names, courses)
    return pd.DataFrame({"group": names} | {k: v[estimate.order] for k, v in columns.items()})


def _by_score(names: Sequence[str], columns: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The first score's columns; then, if there are several, each one's as `<column>_<score>`."""
    several = zip(names, columns, strict=True) if len(names) > 1 else ()
    return columns[0] | {f"{key}_{name}": own[key] for name, own in several for key in own}


def coefficients_table(estimate: Estimate, names: Sequence[str]) -> pd.DataFrame:
    """Wald tests. σ and the intercepts' SD get none, as 0 is on the edge of their range."""
    rows = [*_curve_rows(estimate, names), *_membership_rows(estimate, names)]
    tested = len(rows)
    rows += _spread_rows(estimate)
    part, score, group, term, values, gradients = zip(*rows, strict=True)
    se = _standard_errors(np.array(gradients), estimate)
    z = np.r_[values[:tested] / se[:tested], np.full(len(rows) - tested, np.nan)]
    labels = {"part": part, "score": score, "group": group, "term": term}
    return pd.DataFrame(labels | {"estimate": values, "se": se, "z": z, "p": 2 * ndtr(-np.abs(z))})


def curves_table(estimate: Estimate, names: Sequence[str]) -> pd.DataFrame:
    """Pointwise 95% bands of the polynomial, carried over to the expected observed score."""
    solution = estimate.solution
    spreads, unit = solution.model.cohort.spreads, solution.model.unit_vectors()
    blocks = []
    for (score, spread), group in product(enumerate(spreads), estimate.order):
        first, last = solution.spans[group, score]
        time = np.linspace(first, last, CURVE_POINTS)
        latent = solution.latent(group, score, time)
        gradients = spread * solution.powers(time) @ unit.curves[:, group, score].T
        margin = Z_95 * _standard_errors(gradients, estimate)
        blocks.append([time, *solution.observed(score, latent + np.outer([0, -1, 1], margin))])
    labels = np.repeat(list(product(solution.visits.names, names)), CURVE_POINTS, axis=0)
    columns = zip(["time", "fitted", "low", "high"], np.hstack(blocks), strict=True)
    return pd.DataFrame({"score": labels[:, 0], "group": labels[:, 1], **dict(columns)})


def models_table(estimates: dict[int, Estimate | str], chosen: int) -> pd.DataFrame:
    """One row for each number of groups, from its estimate or the reason why there is none."""
    rows = []
    for groups, estimate in sorted(estimates.items()):
        row: dict[str, object] = {"groups": groups}
        if isinstance(estimate, Estimate):
            sizes = separation(estimate)
            row |= {
                "log_likelihood": estimate.log_likelihood,
                "parameters": estimate.solution.model.size,
                "bic": estimate.bic,
                "aic": estimate.aic,
                "entropy": estimate.solution.entropy(),
                "smallest_share": sizes["share"].min(),
                "adequate": sizes["adequate"].all(),
                "starts": estimate.starts,
                "starts_at_best": estimate.starts_at_best,
            }
        reason = estimate if isinstance(estimate, str) else None
        rows.append(row | {"chosen": groups == chosen, "reason": reason})
    kinds = dict.fromkeys(["parameters", "starts", "starts_at_best"], "Int64")
    columns = {key: [row.get(key) for row in rows] for key in max(rows, key=len)}
    for key, kind in (kinds | {"adequate": "boolean"}).items():
        columns[key] = pd.array(columns[key], dtype=kind)
    return pd.DataFrame(columns)


Row = tuple[str, str | None, str | None, str, float, np.ndarray]
"""Part, score, group, term, estimate, and the estimate's gradient with respect to `theta`."""


def _standard_errors(gradients: np.ndarray, estimate: Estimate) -> np.ndarray:
    """The delta method: √(g'Vg) for each row g."""
    return np.sqrt(((gradients @ estimate.covariance) * gradients).sum(axis=1))


def _curve_rows(estimate: Estimate, names: Sequence[str]) -> list[Row]:
    solution, model = estimate.solution, estimate.solution.model
    of_time, unit = model.cohort.time_scale.polynomial_map(model.cohort.terms), model.unit_vectors()
    rows: list[Row] = []
    for score, scale in enumerate(model.cohort.score_scales):
        for name, group in zip(names, estimate.order, strict=True):
            gradients = scale.spread * of_time @ unit.curves[:, group, score].T
            values = gradients @ solution.theta
            values[0] += scale.centre
            for power in range(model.degrees[group, score] + 1):
                term = ("intercept", "time")[power] if power < 2 else f"time^{power}"
                labels = "trajectory", solution.visits.names[score], name, term
                rows.append((*labels, values[power], gradients[power]))
    return rows


def _membership_rows(estimate: Estimate, names: Sequence[str]) -> list[Row]:
    """Log odds of each later group against the first."""
    solution = estimate.solution
    terms = ["intercept", *solution.visits.predictors.columns]
    to_user = np.eye(len(terms))
    for column, scale in enumerate(solution.model.cohort.predictor_scales, start=1):
        to_user[[0, column], column] = scale.polynomial_map(2)[:, 1]
    unit = solution.model.unit_vectors().logits[:, estimate.order]
    return [
        ("membership", None, names[place], term, gradient @ solution.theta, gradient)
        for place in range(1, len(names))
        for term, gradient in zip(terms, to_user @ (unit[:, place] - unit[:, 0]).T, strict=True)
    ]


def _spread_rows(estimate: Estimate) -> list[Row]:
    solution, model = estimate.solution, estimate.solution.model
    unit = model.unit_vectors()
    rows: list[Row] = []
    for score, name in enumerate(solution.visits.names):
        sigma, sd = solution.sigma[score], solution.intercept_sd[score]
        rows.append(("spread", name, None, "sigma", sigma, sigma * unit.log_sigma[:, score]))
        if model.random_intercept:
            gradient = model.cohort.spreads[score] * unit.tau[:, score]
            rows.append(("spread", name, None, "intercept_sd", sd, gradient))
    return rows


def _shares(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Prior shares averaged over people, and their SEs: dπ_g = π_g (dη_g − Σ π_h dη_h)."""
    model = estimate.solution.model
    patterns = np.hstack([block.patterns for block in model.cohort.blocks])
    counts = np.hstack([block.pattern_counts for block in model.cohort.blocks])
    shares = prior_shares(estimate.solution.logits[None], patterns)[0][0]
    weighted = shares * counts / counts.sum()
    by_logit = -np.einsum("gm,hm,qm->ghq", weighted, shares, patterns)
    by_logit[np.diag_indices(model.groups)] += weighted @ patterns.T
    gradients = np.einsum("ghq,phq->gp", by_logit, model.unit_vectors().logits)
    return weighted.sum(axis=1), _standard_errors(gradients, estimate)
