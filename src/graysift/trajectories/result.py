"""What `fit_trajectories` returns, and how it shows itself."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd

from graysift.display import Summarised, Summary
from graysift.errors import InputError
from graysift.trajectories.choice import in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class TrajectoryFit(Summarised):
    """A fitted model. docs/trajectories.md describes every column."""

    log_likelihood: float
    bic: float
    """−2 log L + parameters · ln(people). Lower is better; PROC TRAJ prints −½ of it."""
    aic: float
    entropy: float
    sigma: float | dict[str, float]
    """With several scores, each one's by its name."""
    intercept_sd: float | dict[str, float]
    """As `sigma`; 0 without a random intercept."""
    names: list[str]
    """The groups, from lowest to highest."""
    scores: list[str]
    """The scores' names. The first orders the groups."""
    time_label: str
    notes: list[str]
    """What a reader should be told, in plain sentences."""
    assignments: pd.DataFrame
    """One row a person: participant_id, group, posterior, posterior_<name>…"""
    groups: pd.DataFrame
    """One row a group: its size, adequacy, start and change."""
    coefficients: pd.DataFrame
    """part, score, group, term, estimate, se, z, p, in the units of `visits`."""
    models: pd.DataFrame
    """One row for each number of groups that was tried."""
    curves: pd.DataFrame
    """score, group, time, fitted, low, high: the expected score and its 95% band."""
    visits: pd.DataFrame
    """The visits that were used: participant_id, time, score; with several, score_<name>…"""
    left_out: pd.DataFrame
    """The rest: participant_id, reason, visits."""

    def plot(self, kind: Literal["curves", "people", "bic"] = "curves") -> "Figure":
        """One of the report's figures: the groups' curves, people's own scores, or BIC."""
        from graysift.report.trajectory_plots import FitFigures

        tables = self.curves, self.visits, self.assignments, self.groups, self.models
        figures = FitFigures(*tables, self.time_label).by_kind()
        if kind not in figures:
            raise InputError(f"`kind` should be `curves`, `people` or `bic`, not `{kind}`.")
        return figures[kind]()

    def _summary(self) -> Summary:
        course = [f"{key}_{score}" for score in self.scores for key in ("start", "change")]
        course = course if len(self.scores) > 1 else ["start", "change"]
        return Summary(
            f"{len(self.assignments):,} people in {in_words(len(self.names))}, by "
            f"{', '.join(self.scores)} over {self.time_label} (BIC {self.bic:,.1f})",
            self.notes,
            self.groups[["group", "n", "share", "adequate", *course]],
            "See .assignments, .groups, .coefficients, .models and .plot().",
        )
