"""The forms that visits come in, who is left out, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift import InputError, fit_trajectories
from tests.trajectories.oracle import COLUMNS, synthetic_visits

VISITS = synthetic_visits(90).assign(years=lambda table: (table["years"] * 365.25).round() / 365.25)
DAYS = pd.to_timedelta((VISITS["years"] * 365.25).round(), unit="D")
DATES = pd.Timestamp("2010-01-01") + DAYS


def fit(visits=VISITS, **options):
    return fit_trajectories(visits, **COLUMNS | {"starts": 8} | options)


def wide(visits):
    table = visits.assign(wave=visits.groupby("id").cumcount()).pivot(index="id", columns="wave")
    table.columns = [f"{name}_W{wave}" for name, wave in table.columns]
    columns = {key: [f"{COLUMNS[key]}_W{wave}" for wave in range(6)] for key in ("time", "score")}
    return table.reset_index(), columns


@pytest.fixture(scope="module")
def usual():
    return fit()


FORMS = {
    "datetime": DATES,
    "date objects": DATES.dt.date,
    "ISO text": DATES.dt.strftime("%Y-%m-%d"),
    "zoned": DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "timedelta": DAYS,
    "numbers as text": VISITS["years"].astype(str),
    "nullable": VISITS["years"].astype("Float64"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_time_gives_years_from_long_and_wide_tables(usual, form):
    visits = VISITS.assign(years=FORMS[form])
    table, columns = wide(visits)
    for result in fit(visits), fit(table, **columns):
        shift = usual.visits["time"].min() - result.visits["time"].min()
        np.testing.assert_allclose(result.visits["time"] + shift, usual.visits["time"], atol=1e-9)
        pd.testing.assert_frame_equal(result.assignments, usual.assignments, atol=1e-5)
        assert result.left_out.empty
        assert result.time_label in ("years", f"years since {DATES.min():%Y-%m-%d}")


def test_wide_times_may_be_numbers():
    table, columns = wide(VISITS)
    by_wave = fit(VISITS.assign(years=2 * VISITS.groupby("id").cumcount()))
    result = fit(table, time=[0, 2, 4, 6, 8, 10], score=columns["score"])
    pd.testing.assert_frame_equal(result.coefficients, by_wave.coefficients)


def test_staggered_entry_is_noted_and_can_be_aligned():
    entry = pd.to_timedelta(VISITS["id"].str[1:].astype(int) * 40, unit="D")
    visits = VISITS.assign(years=DATES + entry)
    assert any("align: first_visit" in note for note in fit(visits, groups=2).notes)
    visits.loc[visits.index[visits["id"].duplicated()][0] - 1, "memory"] = np.nan
    aligned = fit(visits, align="first_visit")
    expected = VISITS["years"] - VISITS.groupby("id")["years"].transform("min")
    np.testing.assert_allclose(
        aligned.visits["time"], expected[visits["memory"].notna()], atol=1e-9
    )
    assert aligned.time_label == "years since first visit"


def test_everything_left_out_is_listed_and_the_input_is_untouched():
    first = VISITS.iloc[0].to_dict()
    extra = [
        first,
        first | {"years": 50, "memory": np.nan},
        first | {"years": np.nan},
        first | {"id": None},
        first | {"id": ""},
        first | {"id": "x", "memory": np.nan},
        first | {"id": "x", "years": np.nan},
        first | {"id": "y", "sex": None},
    ]
    visits = pd.concat([VISITS, pd.DataFrame(extra)])
    before = visits.copy()
    result = fit(visits, membership="sex")
    pd.testing.assert_frame_equal(visits, before)
    assert result.log_likelihood == fit(membership=["sex"]).log_likelihood
    assert result.left_out.to_numpy().tolist() == [
        [None, "visit left out: no participant ID", 2],
        ["s00000", "visit left out: an exact copy of another row", 1],
        ["s00000", "visit left out: no score", 1],
        ["s00000", "visit left out: no time", 1],
        ["x", "person left out: no visit with both a time and a score", 2],
        ["y", "person left out: a membership predictor is missing", 1],
    ]
    assert "2 visits were left out: no participant ID." in result.notes


@pytest.mark.parametrize("dtype", [int, str, "category", "Int64", object])
def test_ids_come_back_as_given(dtype):
    ids = VISITS["id"].str[1:].astype(int).astype(dtype)
    assert sorted(fit(VISITS.assign(id=ids)).assignments["participant_id"]) == sorted(set(ids))


def test_categories_set_the_reference_level_and_one_row_may_hold_the_predictor():
    sex = pd.Categorical(VISITS["sex"].mask(VISITS["id"].duplicated()), ["m", "unused", "f"])
    flipped = fit(VISITS.assign(sex=sex), membership=["sex"]).coefficients.set_index("term")
    usual = fit(membership=["sex"]).coefficients.set_index("term")
    np.testing.assert_allclose(flipped["estimate"]["sex[f]"], -usual["estimate"]["sex[m]"], 1e-3)


TOP = VISITS["truth"] == 2
FIRST, TEXT = VISITS["id"] == "s00000", VISITS["school"].astype(str)
TWO = {"score": None, "scores": ["memory", "z"]}
REFUSED = [
    ({}, {"score": "memroy"}, "Did you mean `memory`"),
    ({}, {"time": ["years"]}, "lists of equal length"),
    ({}, {"groups": 0}, "groups: should be greater"),
    ({}, {"groups": 2.5}, "groups: should be a valid integer"),
    ({}, {"degree": [1, 2]}, "2 degrees, but `groups` is 3"),
    ({}, {"degree": 9}, "`degree` should be from 0 to 5"),
    ({}, {"names": ["a", "a", "b"]}, "different names"),
    ({}, {"limits": (30, 0)}, "higher ceiling"),
    ({}, {"limits": 30}, "higher ceiling"),
    ({}, {"limits": (None, 30)}, "outside its `limits`"),
    ({}, {"groups": "atuo"}, "a number or `auto`"),
    ({}, {"groups": "auto", "names": ["a", "b"]}, "`names` needs a number"),
    ({}, {"groups": "auto", "degree": [1, 2]}, "`groups` is auto"),
    ({}, {"scores": ["memory"]}, "either `score`"),
    ({}, {"score": None}, "either `score`"),
    ({}, {"score": None, "scores": []}, "from 1 to 10 scores"),
    ({}, {"score": None, "scores": ["memory", "memory"]}, "same name"),
    ({}, {"score": ["memory", "school"]}, "go under `scores`"),
    ({}, {"limits": {"memroy": (0, 99)}}, "`memroy`, which is not one of the scores"),
    ({}, {"limits": {"memory": (9, 0)}}, "limits.memory: should be a floor"),
    ({}, {"degree": {"memory": [1, 9, 1]}}, "from 0 to 5"),
    ({"z": VISITS["memory"] / 3 - 8}, TWO, "are the same score"),
    ({"z": np.nan}, TWO, "No visit has a time and `z`"),
    ({"z": VISITS["years"].where(VISITS.index < 2)}, TWO, "`z` has 2"),
    (
        {"z": VISITS["years"].mask(TOP) % 0.1, "memory": VISITS["memory"] + 20 * TOP},
        TWO,
        "had `z` at too few times",
    ),
    ({"memory": VISITS["memory"].mask(VISITS.index == 3, -9999)}, {}, "`memory`, -9999 looks"),
    ({"years": VISITS["years"].mask(VISITS.index == 3, -9999)}, {}, "`years`, -9999 looks"),
    ({"school": VISITS["school"].mask(FIRST, -9999)}, {"membership": "school"}, "-9999 looks"),
    ({"school": TEXT.mask(FIRST, "lots")}, {"membership": "school"}, "`lots`"),
    ({}, {"order_by": "size"}, "order_by: should be"),
    ({}, {"align": "last"}, "align: should be"),
    ({}, {"starts": 0}, "starts: should be"),
    ({}, {"seed": -1}, "seed: should be"),
    ({}, {"membership": ["years"]}, "changes between visits"),
    ({}, {"membership": ["id"]}, "past 50 terms"),
    ({"site": "a"}, {"membership": ["site"]}, "same for everyone"),
    ({"months": 12 * VISITS["school"]}, {"membership": ["school", "months"]}, "`months` follows"),
    ({"top": TOP}, {"membership": ["top"]}, "rules a group in or out"),
    ({"memory": np.nan}, {}, "No visit.*`memory`, where all is missing"),
    ({"sex": None}, {"membership": ["school", "sex"]}, "Check `sex`, where"),
    ({"memory": 3.0}, {}, "Every score is 3"),
    ({"memory": 1.0 * TOP}, {"limits": (0, 1)}, "at one of the `limits`"),
    ({"memory": 1.0 * VISITS["truth"]}, {}, "fit the scores exactly"),
    ({"memory": VISITS["memory"].mask(TOP, np.inf)}, {}, "not finite"),
    ({"memory": VISITS["memory"].astype(object).mask(TOP, "refused")}, {}, "refused"),
    ({"memory": VISITS["memory"].mask(TOP, 40)}, {"limits": (None, 40)}, "stay at a limit"),
    ({"years": VISITS["years"].mask(VISITS.index == 0, 2015)}, {"degree": 4}, "mistyped time"),
    ({"years": "baseline"}, {}, "numbers or dates"),
    ({"years": DATES.dt.strftime("%d/%m/%Y")}, {}, "numbers or dates"),
    ({"years": DATES.dt.strftime("%Y%m%d").astype(int)}, {}, "dates written as numbers"),
    ({"years": FORMS["ISO text"].mask(TOP, "2015")}, {}, "holds dates, but also 2015"),
    ({"years": VISITS["years"] // 5}, {}, "different scores at the same time"),
    ({"years": 1, "id": range(len(VISITS))}, {}, "Lower `degree` to 0"),
    ({"id": range(len(VISITS))}, {"random_intercept": True}, "Nobody has two visits"),
]


@pytest.mark.parametrize(("columns", "options", "message"), REFUSED)
def test_refusals_name_the_cause(columns, options, message):
    with pytest.raises(InputError, match=message):
        fit(VISITS.assign(**columns), **options)


def test_numbers_as_text_and_slips_in_labels_change_nothing():
    clean = VISITS.assign(memory=VISITS["memory"].mask(VISITS.index == 1))
    messy = clean.assign(
        school=TEXT,
        sex=VISITS["sex"].mask(VISITS.index % 9 == 0, VISITS["sex"].str.upper() + " "),
        memory=VISITS["memory"].astype(str).mask(VISITS.index == 1, "n/a"),
    )
    a, b = (fit(each, membership=["school", "sex"]).coefficients for each in (clean, messy))
    pd.testing.assert_frame_equal(a, b)


def test_what_looks_like_a_code_is_real_at_a_limit_or_if_vouched_for():
    visits = VISITS.assign(memory=VISITS["memory"].mask(VISITS.index == 3, 99))
    for options in ({"as_given": "memory"}, {"as_given": True}, {"limits": (None, 99)}):
        assert fit(visits, groups=1, **options).visits["score"].max() == 99
    with pytest.raises(InputError, match="as_given"):
        fit(visits, as_given=["school"])


def test_fewer_groups_than_asked_for_are_never_returned():
    same = pd.DataFrame({"id": np.arange(40).repeat(4), "years": np.tile(np.arange(4), 40)})
    same["memory"] = np.tile([1.0, 3.0, 2.0, 5.0], 40)
    with pytest.raises(InputError, match="do not support 2 groups"):
        fit(same, groups=2, degree=1)


@pytest.mark.filterwarnings("error")
@given(
    st.integers(1, 30), st.integers(1, 4), st.integers(0, 3), st.integers(0, 5), st.integers(0, 99)
)
def test_thin_data_give_a_whole_answer_or_a_refusal(people, groups, degree, model, seed):
    visits = synthetic_visits(people, seed)
    visits["memory"] = visits["memory"].round().clip(upper=28)
    visits["z"] = np.sin(visits["memory"] * visits.index).mask(visits.index % 3 == 0)
    censored, levels = {"limits": (None, 28)}, {"random_intercept": True}
    options = [{}, censored, levels, {"membership": "sex"}, censored | levels, TWO][model]
    try:
        result = fit(visits, groups=groups, degree=degree, **options)
    except InputError:
        return
    assert result.assignments["group"].nunique() == groups
    assert np.isfinite(result.coefficients[["estimate", "se"]]).all(axis=None)
    assert np.isfinite(result.curves[["fitted", "low", "high"]]).all(axis=None)
