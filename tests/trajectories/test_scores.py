"""Several scores, a random intercept with limits, and the automatic number of groups."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.integrate import simpson
from scipy.stats import norm

from graysift import InputError, fit_trajectories
from graysift.trajectories.cohort import Cohort
from graysift.trajectories.columns import Columns
from graysift.trajectories.model import Model, Parameters
from graysift.trajectories.settings import TrajectorySettings
from graysift.trajectories.visits import read_visits
from tests.trajectories.oracle import log_density_given, synthetic_visits, with_fluency

VISITS = with_fluency(synthetic_visits(200, seed=3))
BOTH = ["memory", "fluency"]
TABLES = ("assignments", "groups", "coefficients", "models", "curves", "visits", "left_out")


def fit(visits=VISITS, **options):
    return fit_trajectories(visits, **{"subject": "id", "time": "years", "starts": 10} | options)


def assert_same(a, b, tables=TABLES):
    for table in tables:
        pd.testing.assert_frame_equal(getattr(a, table), getattr(b, table), check_exact=True)


@pytest.fixture(scope="module")
def both():
    return fit(scores=BOTH)


def test_one_score_under_scores_equals_score():
    visits = VISITS.assign(memory=VISITS["memory"].clip(upper=29))
    one = fit(visits, score="memory", limits=(None, 29), degree=1)
    listed = fit(visits, scores=["memory"], limits={"memory": (None, 29)}, degree={"memory": 1})
    assert_same(one, listed)
    assert (one.sigma, one.notes) == (listed.sigma, listed.notes)


def test_planted_groups_are_found_and_ordered_by_the_first_score(both):
    truth = VISITS.groupby("id")["truth"].first().to_numpy()
    assert (both.assignments["group"].map(both.names.index) == truth).mean() > 0.9
    assert both.entropy > max(fit(score=name).entropy for name in BOTH)
    assert both.sigma == pytest.approx({"memory": 2, "fluency": 5}, rel=0.1)
    assert len(both.visits) == len(VISITS)
    assert both.left_out.empty
    swapped = fit(scores=BOTH[::-1])
    assert swapped.log_likelihood == pytest.approx(both.log_likelihood, abs=1e-6)
    assert list(swapped.groups["n"]) == list(both.groups["n"])[::-1]


def test_each_scores_unit_changes_nothing(both):
    moved = fit(VISITS.assign(fluency=1e6 * VISITS["fluency"] + 3e7), scores=BOTH)
    pd.testing.assert_frame_equal(moved.assignments, both.assignments, atol=1e-5)


def test_a_visits_scores_may_be_on_rows_of_their_own_in_any_order(both):
    apart = pd.concat(
        [VISITS.assign(**{name: np.nan}).dropna(subset=BOTH, how="all") for name in BOTH]
    )
    assert_same(fit(apart.sample(frac=1, random_state=0), scores=BOTH), both)
    clash = VISITS.dropna().iloc[:1].assign(fluency=50.0)
    with pytest.raises(InputError, match="In `fluency`, some people have different scores"):
        fit(pd.concat([VISITS, clash]), scores=BOTH)


def test_a_wide_table_gives_the_same_and_may_lack_a_scores_wave():
    visits = VISITS.assign(wave=VISITS.groupby("id").cumcount())
    visits["fluency"] = visits["fluency"].mask(visits["wave"] == 1)
    table = visits.pivot(index="id", columns="wave")
    table.columns = [f"{name}_W{wave}" for name, wave in table.columns]
    time, memory, fluency = ([f"{name}_W{w}" for w in range(6)] for name in ("years", *BOTH))
    fluency[1] = None
    long = fit(visits, scores=BOTH)
    for scores in ([memory, fluency], {"memory": memory, "fluency": fluency}):
        assert_same(fit(table.reset_index(), time=time, scores=scores), long)


def test_a_score_taken_once_can_have_a_flat_curve_and_those_without_it_stay():
    visits = VISITS.assign(years=VISITS.groupby("id").cumcount())
    visits["fluency"] = visits["fluency"].where(visits["years"] == 0)
    result = fit(visits, scores=BOTH, degree={"fluency": 0})
    np.testing.assert_allclose(result.groups["start_fluency"], [60, 54, 48], atol=2)
    assert list(result.groups["last_time_fluency"]) == [0, 0, 0]
    without = 200 - visits["fluency"].count()
    assert any(
        note.startswith(f"{without} of 200 people never had `fluency`") for note in result.notes
    )


@given(
    st.lists(st.sampled_from([0, 0.5, 3, 7, 9.5, 10, 10, 10]), min_size=1, max_size=12),
    st.floats(-15, 25),
    st.floats(0.3, 4),
    st.floats(0.05, 12),
)
@example([10] * 12, 9, 0.3, 12)  # Nearly a step, which Gauss-Hermite quadrature gets wrong.
@example([0, 10] * 6, 25, 0.3, 0.05)
def test_a_persons_censored_likelihood_equals_numerical_integration(scores, level, sigma, tau):
    score, time = np.array(scores, dtype=float), np.arange(len(scores), dtype=float)
    settings = TrajectorySettings.checked(score="y", limits=(0, 10))
    table = Columns(pd.DataFrame({"id": 0, "t": time, "y": score}), as_given=True)
    cohort = Cohort(read_visits(table, "id", "t", settings), degree=1)
    scale, model = cohort.score_scales[0], Model(cohort, [[1]], random_intercept=True)
    curve = np.array([level - scale.centre, -1.5]).reshape(1, 1, 1, 2) / scale.spread
    spreads = np.log([[sigma / scale.spread]]), np.array([[tau / scale.spread]])
    theta = model.pack(Parameters(curve, np.zeros((1, 1, 1)), *spreads))
    ours = model.slope(theta).log_likelihood[0] + cohort.log_jacobian

    residual = score - level + 1.5 * cohort.time_scale.standard(time)
    own = np.linspace(-30 - 8 * tau, 30 + 8 * tau, 12_001)
    logs = norm.logpdf(own, 0, tau) + log_density_given(own, residual, score, sigma, (0, 10))
    assert ours == pytest.approx(
        logs.max() + np.log(simpson(np.exp(logs - logs.max()), x=own)), abs=1e-7
    )


def test_planted_parameters_are_recovered_with_a_random_intercept_and_limits():
    curves = [[24.0, -1.5], [29.0, 0.1]]
    visits = synthetic_visits(1500, curves=curves, shares=[0.3, 0.7], sigma=1.5, intercept_sd=2.0)
    visits["memory"] = visits["memory"].clip(12, 30)
    assert (visits["memory"] == 30).mean() > 0.25
    options = {"limits": (12, 30), "random_intercept": True, "starts": 3}
    table = fit(visits, score="memory", groups=2, degree=1, **options).coefficients
    planted = [*np.ravel(curves), np.log(0.7 / 0.3), 1.5, 2.0]
    assert (abs(table["estimate"] - planted) < 3 * table["se"]).all()
    assert (table["se"] < 0.2).all()


@pytest.mark.parametrize(
    "names",
    [["low", "high"], ["low", "middle", "high"], ["low", "middle1", "middle2", "high"]],
)
def test_auto_finds_the_planted_number_and_names_the_ends_alike(names):
    visits = synthetic_visits(200, curves=[[10 + 6.0 * g, 0.2 * g] for g in range(len(names))])
    result = fit(visits, score="memory", groups="auto", degree=1)
    assert result.names == names
    assert list(result.models["groups"]) == [1, 2, 3, 4, 5, 6]
    assert f"chose {len(names)} groups" in result.notes[0]
    assert not any("still falling" in note for note in result.notes)
    asked = fit(visits, score="memory", groups=len(names), degree=1, names=names)
    assert_same(result, asked, ["assignments", "coefficients"])


def test_auto_passes_over_a_tiny_group_and_says_so():
    visits = synthetic_visits(400, curves=[[0.0], [20.0], [28.0]], shares=[0.02, 0.49, 0.49])
    result = fit(visits, score="memory", groups="auto", degree=0, compare=[1, 2, 3])
    assert len(result.names) == 2
    assert any("with 3 groups, but the smallest holds" in note for note in result.notes)
    with pytest.raises(InputError, match=r"no model to use.\n  3 groups: the smallest holds"):
        fit(visits, score="memory", groups="auto", degree=0, compare=[3])


def test_auto_passes_over_groups_that_overlap():
    visits = synthetic_visits(6000, curves=[[0.0], [1.0]], sigma=2.0)
    result = fit(visits, score="memory", groups="auto", degree=0, compare=[1, 2], starts=3)
    assert list(result.models["chosen"]) == list(result.models["adequate"]) == [True, False]
    assert any("not all of them are well separated" in note for note in result.notes)


def test_auto_says_when_bic_is_still_falling():
    visits = synthetic_visits(300, curves=[[20.0]], sigma=1.0, intercept_sd=4.0)
    result = fit(visits, score="memory", groups="auto", degree=0, compare=[2, 3, 4])
    assert any("still falling at 4 groups" in note for note in result.notes)
