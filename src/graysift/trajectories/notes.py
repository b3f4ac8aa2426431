"""What a reader of the fit should be told, in plain sentences."""

import numpy as np
import pandas as pd

from graysift.trajectories.choice import in_words
from graysift.trajectories.criteria import ADEQUATE_ODDS, ADEQUATE_POSTERIOR, SMALL_SHARE
from graysift.trajectories.search import SAME_OPTIMUM, Estimate

PILE_UP = 0.05  # the part of all scores that, at the very top or bottom, suggests a limit


def group_notes(groups: pd.DataFrame, assignments: pd.DataFrame) -> list[str]:
    notes = []
    for row in groups.itertuples():
        if row.mean_posterior <= ADEQUATE_POSTERIOR:
            notes.append(
                f"Group {row.group} is not well separated: its mean posterior probability is "
                f"{row.mean_posterior:.2f}, and above {ADEQUATE_POSTERIOR} is adequate."
            )
        if row.odds_correct < ADEQUATE_ODDS:
            notes.append(
                f"Group {row.group} is not well separated: its odds of correct classification "
                f"are {row.odds_correct:.2f}, and {ADEQUATE_ODDS:g} or more is adequate."
            )
        if row.share < SMALL_SHARE:
            notes.append(
                f"Group {row.group} is small: its share is {row.share:.1%} (n = {row.n:,}), "
                f"which is under {SMALL_SHARE:.0%}."
            )
    unsure = (assignments["posterior"] < ADEQUATE_POSTERIOR).mean()
    if unsure >= 0.1:
        notes.append(
            f"{unsure:.0%} of people have a posterior probability under {ADEQUATE_POSTERIOR} "
            "for the group that they are assigned to."
        )
    return notes


def search_notes(estimates: dict[int, Estimate | str]) -> list[str]:
    notes = []
    for groups, estimate in sorted(estimates.items()):
        if isinstance(estimate, str):
            notes.append(f"The model with {in_words(groups)} could not be fitted. {estimate}")
            continue
        if groups > 1 and estimate.starts_at_best == 1:
            notes.append(
                f"With {groups} groups, only one start of {estimate.starts} reached the best "
                "likelihood, so a better fit may exist. Raise `starts`."
            )
        if estimate.better_degrees:
            notes.append(
                f"These degrees fit better in another order: `degree: {estimate.better_degrees}`."
            )
        if estimate.passed_over > SAME_OPTIMUM:
            notes.append(
                f"With {in_words(groups)}, a curve that runs off without bound beyond a limit "
                f"gains {estimate.passed_over:.2f} in log-likelihood over the maximum that is "
                "reported. How far a group lies beyond the limit is poorly known."
            )
    return notes


def score_notes(estimate: Estimate) -> list[str]:
    """Signs that the model does not suit the scores."""
    solution, notes = estimate.solution, []
    for score, (name, _, values, limits) in enumerate(solution.visits.each_score()):
        ends = values.min(), values.max()
        for end, limit, kind in zip(ends, limits, ("floor", "ceiling"), strict=True):
            count = np.count_nonzero(values == end)
            if np.isinf(limit) and count >= max(10, PILE_UP * len(values)):
                notes.append(
                    f"{count / len(values):.0%} of `{name}` scores are exactly {end:g}. "
                    f"If that is the test's {kind}, give it in `limits`."
                )
        needless = solution.intercept_sd[score] < 1e-3 * solution.sigma[score]
        if solution.model.random_intercept and needless:
            notes.append(
                f"For `{name}`, the random intercept's SD is estimated as 0, so it adds nothing."
            )
    return notes
