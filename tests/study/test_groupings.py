"""Groups from columns and from tables of visits."""

import numpy as np
import pandas as pd
import pytest

from graysift import InputError, fit_trajectories
from graysift.simulation.demo import make_cohort
from tests.studies import read, run_here, write_config

PEOPLE = "id,cdr,dx,score\na,0,Control,1\nb,0.5,MCI,2\nc,1.0,mci,3\nd,,AD,4\ne,3,AD,5\nf,0,AD,6\n"


def groups_of(folder, participants="p.csv", **grouping):
    run_here(write_config(folder, participants=participants, groupings={"g": grouping}), "groups")
    return read(folder / "results/groups/g/assignments.tsv").set_index("participant_id")["group"]


@pytest.mark.parametrize(
    ("grouping", "expected"),
    [
        ({"column": "cdr"}, {"a": 0, "b": 0.5, "c": 1, "e": 3, "f": 0}),
        (
            {"column": "cdr", "levels": {"n": [0], "i": [0.5, 1, 2]}},
            dict(zip("abcf", "niin", strict=True)),
        ),
        (
            {"column": "DX", "levels": {"n": "control", "i": ["MCI"]}},
            dict(zip("abc", "nii", strict=True)),
        ),
        (
            {"column": "score", "cuts": [3], "names": ["x", "y"]},
            dict(zip("abcdef", "xxyyyy", strict=True)),
        ),
        (
            {"column": "score", "quantiles": [0.5], "names": ["x", "y"]},
            dict(zip("abcdef", "xxxyyy", strict=True)),
        ),
    ],
)
def test_column_groups(tmp_path, grouping, expected):
    (tmp_path / "p.csv").write_text(PEOPLE)
    assert groups_of(tmp_path, **grouping).to_dict() == expected


def test_tertiles_are_pandas_tertiles(tmp_path):
    scores = pd.Series(np.random.default_rng(0).normal(size=50), name="score")
    scores.to_csv(tmp_path / "p.csv", index_label="id")
    expected = pd.qcut(scores, 3, labels=["low", "middle", "high"])
    assert groups_of(tmp_path, column="score", quantiles=3).tolist() == expected.tolist()


def test_slips_in_spelling_are_one_group_but_genotypes_are_not_guessed_at(tmp_path):
    (tmp_path / "p.csv").write_text("id,dx,gene\na,mci,Aa\nb,MCI,aa\nc,MCI,aa\nd,MCI.,aa\n")
    assert groups_of(tmp_path, column="dx").tolist() == ["MCI"] * 4
    with pytest.raises(InputError, match="`aa` and `Aa` may be one label or two genotypes"):
        groups_of(tmp_path, column="gene")


@pytest.fixture
def cohort(tmp_path):
    cohort = make_cohort(people=150, scanned=20, seed=1)
    cohort.participants.to_csv(tmp_path / "p.csv", index=False)
    cohort.visits["years"] = cohort.visits["years"].round()
    return cohort


def fitted(visits, **options):
    fit = fit_trajectories(
        visits, subject="participant_id", time="years", score="memory", **options
    )
    return fit.assignments.set_index("participant_id")["group"].to_dict()


@pytest.mark.parametrize("form", ["long", "dates", "pattern", "fixed times"])
def test_every_form_of_visits_gives_the_same_groups(tmp_path, cohort, form):
    visits = cohort.visits.assign(participant_id=cohort.visits["participant_id"].str[4:])
    model = {"table": "v.csv", "time": "years", "score": "memory"}
    if form == "dates":
        days = pd.Timestamp("2010-03-25") + pd.to_timedelta(visits["years"] * 365, "D")
        visits["years"] = days.dt.strftime("%d/%m/%Y")
    elif form != "long":
        # Waves 5 to 12, which sort wrongly as text.
        visits = visits.assign(wave=visits["years"].astype(int) + 5)
        visits = visits.pivot(index="participant_id", columns="wave")
        visits.columns = [f"{name}_W{wave}" for name, wave in visits.columns]
        visits = visits[sorted(visits.columns)].reset_index()
        model |= {"time": "years_W*" if form == "pattern" else list(range(8)), "score": "memory_W*"}
    visits.to_csv(tmp_path / "v.csv", index=False)
    assert groups_of(tmp_path, trajectory=model).to_dict() == fitted(cohort.visits)


def test_membership_predictors_may_be_in_the_participants_table(tmp_path, cohort):
    cohort.visits.to_csv(tmp_path / "v.csv", index=False)
    model = {"table": "v.csv", "time": "years", "score": "memory", "membership": ["sex", "age"]}
    expected = fitted(cohort.visits.merge(cohort.participants), membership=["sex", "age"])
    assert groups_of(tmp_path, trajectory=model).to_dict() == expected
    assert "age" in set(read(tmp_path / "results/groups/g/coefficients.tsv")["term"])


def test_a_refused_fit_leaves_no_groups(tmp_path, cohort):
    means = cohort.visits.groupby("participant_id")["memory"].transform("mean")
    cohort.visits.assign(top=means > means.median()).to_csv(tmp_path / "v.csv", index=False)
    model = {"table": "v.csv", "time": "years", "score": "memory"}
    groups_of(tmp_path, trajectory=model)
    with pytest.raises(InputError, match=r"v\.csv, grouping `g`.*rules a group"):
        groups_of(tmp_path, trajectory=model | {"membership": "top"})
    assert not (tmp_path / "results/groups").exists()


def test_dlbs_runs_from_its_wide_table(tmp_path, shared_data):
    table = str(shared_data / "dlbs/participants.tsv")
    model = {"table": table, "time": "AgeCog_W*", "score": "MMSE_W*", "limits": [None, 30]}
    groups = groups_of(tmp_path, table, trajectory=model | {"groups": 2})
    time, score = ([f"{name}_W{wave}" for wave in (1, 2, 3)] for name in ("AgeCog", "MMSE"))
    fit = fit_trajectories(
        read(table), subject="participant_id", time=time, score=score, groups=2, limits=(None, 30)
    )
    assert len(groups) == 463
    assert groups.to_dict() == fit.assignments.set_index("participant_id")["group"].to_dict()
