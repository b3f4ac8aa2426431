"""Several scores and `groups: auto` from a config, through to the report."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from graysift import InputError, cli, fit_trajectories
from graysift.report.palette import group_colours
from tests.studies import read, run_here, write_config
from tests.trajectories.oracle import synthetic_visits, with_fluency

CURVES = [[8.0, -0.5], [15.0, 0.0], [22.0, 0.0], [29.0, 0.2]]
VISITS = with_fluency(synthetic_visits(160, curves=CURVES, sigma=1.5))
VISITS["memory"] = VISITS["memory"].clip(upper=30).round(4)
VISITS["fluency"] = VISITS["fluency"].mask(VISITS.groupby("id").cumcount() == 1).round(4)
VISITS["years"] = VISITS["years"].round(4)
MODEL = {"groups": 4, "degree": 1, "limits": {"memory": [None, 30]}, "starts": 10}
LONG = {"table": "visits.csv", "time": "years", "scores": ["memory", "fluency"]}


def study(folder, model, **config):
    """One long table holds both the participants and their visits."""
    VISITS.drop(columns="truth").to_csv(folder / "visits.csv", index=False)
    groupings = {"course": {"trajectory": MODEL | model}}
    return write_config(
        folder, participants=model["table"], id_column="id", groupings=groupings, **config
    )


def widen(folder):
    table = VISITS.assign(wave=VISITS.groupby("id").cumcount() + 7).pivot(
        index="id", columns="wave"
    )
    table.columns = [f"{name}_W{wave}" for name, wave in table.columns]
    table.assign(school=VISITS.groupby("id")["school"].first()).dropna(
        axis=1, how="all"
    ).sort_index(axis=1).to_csv(folder / "wide.csv")
    return {"table": "wide.csv", "time": "years_W*"}


def waves(name, without=None):
    return [None if wave == without else f"{name}_W{wave}" for wave in range(7, 13)]


@pytest.mark.parametrize(
    "wide",
    [
        None,
        {"scores": ["memory_W*", "fluency_W*"]},
        {"scores": ["memory_W*", "fluency_W*"], "time": waves("years")},
        {"scores": {"memory": "memory_W*", "fluency": waves("fluency", without=8)}},
    ],
)
def test_every_form_gives_what_python_gives(tmp_path, wide):
    model = LONG if wide is None else widen(tmp_path) | wide
    run_here(study(tmp_path, model | {"membership": "school"}), "groups")
    expected = fit_trajectories(
        VISITS, subject="id", time="years", scores=LONG["scores"], membership="school", **MODEL
    )
    written = read(tmp_path / "results/groups/course/coefficients.tsv")
    np.testing.assert_allclose(written["estimate"], expected.coefficients["estimate"], rtol=1e-6)
    assert set(written["score"].dropna()) == {"memory", "fluency"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"limits": {"fluency": [0, 50]}}, "`fluency` has scores outside its `limits`"),
        ({"limits": {"mmse": [0, 30]}}, "not one of the scores"),
        ({"scores": None, "score": ["memory", "fluency"]}, "not one of the scores"),
        ({"scores": None, "score": ["memory", "fluency"], "limits": None}, "go under `scores`"),
        ({"scores": ["memory", "Memory"]}, "the same score"),
    ],
)
def test_check_refuses_what_the_fit_would(tmp_path, model, message):
    with pytest.raises(InputError, match=message):
        cli.check(study(tmp_path, LONG | model))


def compared_after_auto(folder, group):
    truth = VISITS.groupby("id")["truth"].first()
    noise = np.random.default_rng(0).normal(10, 1, (len(truth), 2))
    table = pd.DataFrame(noise, truth.index, ["left", "right"])
    table.sub(2.0 * (truth == 0), axis=0).to_csv(folder / "m.csv")
    comparison = {"grouping": "course", "reference": "high", "directions": {group: "down"}}
    return study(
        folder,
        LONG | {"groups": "auto", "compare": [1, 2, 3, 4, 5]},
        measures={"tables": "m.csv"},
        icv={"method": "none"},
        comparisons={"ends": comparison | {"permutations": 99, "stability": 5}},
    )


def test_low_and_high_name_the_ends_whatever_auto_chooses(tmp_path):
    run_here(compared_after_auto(tmp_path, "low"), "report")
    results = tmp_path / "results"
    groups = read(results / "groups/course/groups.tsv")
    assert list(groups["group"]) == ["low", "middle1", "middle2", "high"]
    assert (read(results / "rankings/ends/regions.tsv")["p_fwer"] < 0.05).all()
    methods = " ".join((results / "methods.txt").read_text().split())
    for words in (
        "multi-trajectory model",
        "“memory” were treated as censored",
        "lowest BIC among",
    ):
        assert words in methods
    page = (results / "report.html").read_text()
    assert f"<td>{groups['start_fluency'][0]:.1f}</td>" in page
    assert "middle3" not in page
    boxplot = imread(results / "figures/ends/boxplots/left.png")[..., :3]
    low = to_rgb(group_colours(groups["group"])["low"])
    dot = 0.4 + 0.6 * np.array(low)  # on white
    assert np.isclose(boxplot, dot, atol=0.01).all(axis=2).any()


def test_a_group_that_auto_did_not_make_is_named_in_the_error(tmp_path):
    with pytest.raises(InputError, match="has no group `g1`"):
        cli.check(compared_after_auto(tmp_path, "g1"))
    with pytest.raises(
        InputError, match=r"`ends`.*low, middle1, middle2, high, so it has no `middle`"
    ):
        run_here(compared_after_auto(tmp_path, "middle"), "rank")
    assert (tmp_path / "results/groups/course/models.tsv").exists()
