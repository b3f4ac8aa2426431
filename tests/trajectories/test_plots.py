"""The figures, from tables that have been to disk and back."""

from dataclasses import replace
from io import BytesIO, StringIO
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from graysift import fit_trajectories
from graysift.report.palette import group_colours
from graysift.report.trajectory_plots import MOST_LINES, FitFigures
from tests.trajectories.oracle import COLUMNS, synthetic_visits, with_fluency

NAMES = ["_low", r"$\notmath$", "high"]


def reread(table):
    return pd.read_csv(StringIO(table.to_csv(sep="\t", index=False, na_rep="n/a")), sep="\t")


@pytest.fixture(scope="module")
def fit():
    visits = synthetic_visits(500, shares=[0.1, 0.3, 0.6])
    visits["years"] = visits.groupby("id").cumcount()
    return fit_trajectories(visits, **COLUMNS, names=NAMES, compare=[1, 2], starts=5)


@pytest.fixture(scope="module")
def figures(fit):
    tables = (
        fit.curves.assign(score=r"$\score$"),
        fit.visits,
        fit.assignments,
        fit.groups,
        fit.models,
    )
    return FitFigures(*map(reread, tables), r"$\years$")


def test_curves_show_each_groups_fit_and_observed_means(fit, figures):
    figure = figures.curves_figure()
    figure.savefig(BytesIO())
    axes = figure.axes[0]
    means = fit.visits.merge(fit.assignments).groupby(["group", "time"])["score"].mean()
    for name, curve, circles in zip(NAMES, axes.lines[::2], axes.lines[1::2], strict=True):
        np.testing.assert_allclose(curve.get_ydata(), fit.curves.query("group == @name")["fitted"])
        np.testing.assert_allclose(circles.get_ydata(), means[name])
        assert curve.get_color() == group_colours(NAMES)[name]
    assert [text.get_text().split("\n")[0] for text in figure.legends[0].texts] == NAMES


def test_people_are_sampled_and_unnamed(fit, figures):
    figure, svg = figures.people_figure(), StringIO()
    figure.savefig(svg, format="svg")
    assert "s00" not in svg.getvalue()
    drawn = [len(axes.collections[0].get_segments()) for axes in figure.axes]
    assert drawn == list(fit.groups["n"].clip(upper=MOST_LINES))
    assert f"{MOST_LINES} of" in figure.axes[2].get_title(loc="left")


def test_bic_rings_the_chosen_model_and_marks_a_failed_one(fit, figures):
    models = reread(fit.models)
    models.loc[0, "bic"] = np.nan
    figure = replace(figures, models=models).bic_figure()
    figure.savefig(BytesIO())
    np.testing.assert_allclose(figure.axes[0].collections[0].get_offsets(), [[3, fit.bic]])
    assert [text.get_text() for text in figure.axes[0].texts] == ["no fit"]


@pytest.fixture(scope="module")
def several():
    names = [
        f"<b>{word} memory with a slow decline in later life</b>"
        for word in ("Low", "Fair", "High")
    ]
    visits = with_fluency(synthetic_visits(100))
    return fit_trajectories(
        visits, subject="id", time="years", scores=["memory", "fluency"], names=names, starts=5
    )


def test_each_score_has_its_panel(several):
    for axes, score in zip(several.plot().axes, several.scores, strict=True):
        drawn = np.hstack([line.get_ydata() for line in axes.lines[::2]])
        np.testing.assert_allclose(drawn, several.curves.query("score == @score")["fitted"])
        assert axes.get_ylabel() == score


@pytest.mark.parametrize("kind", ["curves", "people"])
def test_long_names_neither_overprint_nor_leave_the_figure(several, kind):
    figure = several.plot(kind)
    figure.draw_without_rendering()
    boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.legends, *figure.texts)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_fit_shows_itself_briefly_and_its_names_stay_text(several):
    assert repr(several).startswith("100 people in 3 groups, by memory, fluency over years")
    assert len(repr(several)) < 1500
    assert "&lt;b&gt;Low" in several._repr_html_()
    assert "<b>" not in several._repr_html_()
