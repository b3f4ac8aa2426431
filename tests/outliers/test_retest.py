"""A bad scan must not make a finding."""

import pandas as pd
import pytest

from graysift import rank_regions
from graysift.outliers.inference import retest
from tests.outliers.test_ranking import CASES_UP, cohort

VALUES, GROUPS = cohort(120, 10)
CASES = GROUPS.index[GROUPS == "case"]
FLAGGED = pd.Series(GROUPS.index.isin(CASES[:12]), index=GROUPS.index)
VALUES.loc[FLAGGED, "r1"] += 5
VALUES.loc[CASES[20:35], "r2"] += 5


def test_a_result_that_needs_flagged_people_is_no_finding():
    options = CASES_UP | {"covariates": VALUES["r9"], "permutations": 999}
    result = rank_regions(VALUES, GROUPS, flagged=FLAGGED, **options)
    assert set(result.regions.query("p_fwer <= 0.05")["region"]) == {"r1", "r2"}
    assert result.regions.query("finding")["region"].tolist() == ["r2"]
    assert result.flagged.sum() == 12
    without = rank_regions(VALUES[~FLAGGED], GROUPS, **options)
    ours, theirs = (r.table.set_index(["method", "region"]).sort_index() for r in (result, without))
    pd.testing.assert_series_equal(ours["p_fwer_unflagged"], theirs["p_fwer"], check_names=False)


def test_there_is_no_second_run_if_nobody_who_takes_part_is_flagged(monkeypatch):
    monkeypatch.delattr(retest, "Evidence")
    result = rank_regions(VALUES, GROUPS, flagged=FLAGGED[FLAGGED], where=~FLAGGED, **CASES_UP)
    assert result.table["p_fwer_unflagged"].equals(result.table["p_fwer"])


def test_a_retest_that_cannot_be_run_is_said_and_leaves_no_finding():
    with pytest.warns(UserWarning, match=r"cannot be repeated .*\(60 of 120\).* fewer than 3"):
        result = rank_regions(VALUES, GROUPS, flagged=GROUPS == "case", **CASES_UP)
    assert result.regions["p_fwer_unflagged"].isna().all()
    assert not result.regions["finding"].any()
    assert len(result.notes) == 1
