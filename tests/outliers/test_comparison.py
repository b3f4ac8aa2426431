"""Who takes part in a comparison."""

import numpy as np
import pandas as pd
import pytest

from graysift import InputError, rank_regions
from tests.outliers.test_ranking import CASES_UP, cohort

VALUES, GROUPS = cohort(regions=4)
SITES = pd.Series(["a", "a", "b", "b"] * 15, index=VALUES.index, name="site")


@pytest.mark.parametrize(
    ("argument", "column", "own", "reason"),
    [
        ("blocks", SITES, "c", "alone in their block"),
        ("covariates", SITES, "c", "alone in their category of `site`"),
        ("covariates", (SITES == "a") * 1, 2, "alone in their category of `site`"),
    ],
)
def test_someone_alone_is_left_out_and_listed(argument, column, own, reason):
    column = column.mask(column.index == "sub-007", own)
    result = rank_regions(VALUES, GROUPS, **{argument: column}, **CASES_UP)
    without = rank_regions(VALUES.drop("sub-007"), GROUPS, **{argument: column}, **CASES_UP)
    assert result.left_out.to_numpy().tolist() == [["sub-007", reason]]
    pd.testing.assert_frame_equal(result.table, without.table)


def test_a_twin_with_a_missing_cell_takes_the_other_out_of_that_region():
    values, pairs = VALUES.copy(), pd.Series(np.arange(60) // 2, index=VALUES.index)
    values.loc["sub-000", "r1"] = np.nan
    result = rank_regions(values, GROUPS, blocks=pairs, **CASES_UP)
    assert result.regions.set_index("region")["n"].sort_index().tolist() == [60, 58, 60, 60]
    assert np.isnan(result.values.loc["sub-001", "r1"])


def test_blocks_of_one_person_each_are_refused():
    with pytest.raises(InputError, match="60 of its 60 people are alone in their block"):
        rank_regions(VALUES, GROUPS, blocks=VALUES.index.to_series(), **CASES_UP)


AGE = pd.Series(np.random.default_rng(1).integers(60, 90, 60), index=VALUES.index, name="age")
VOLUMES = 4000 + 300 * VALUES


def table(values=VOLUMES, **options):
    return rank_regions(values, GROUPS, **CASES_UP | options).table


def test_numbers_as_text_are_numbers():
    as_text = table(VOLUMES.astype({"r1": str}), covariates=AGE.astype(str))
    pd.testing.assert_frame_equal(as_text, table(covariates=AGE))


def test_a_label_has_one_spelling_and_a_blank_is_none():
    slips = SITES.copy()
    slips.iloc[:3] = ["A", "a ", "n/a"]
    clean = SITES.mask(slips == "n/a")
    pd.testing.assert_frame_equal(table(covariates=slips), table(covariates=clean))


def test_numbered_categories_stay_categories():
    numbered = (AGE % 5).astype("category")
    named = numbered.cat.rename_categories(list("abcde")).astype(str)
    pd.testing.assert_frame_equal(table(covariates=numbered), table(covariates=named))


@pytest.mark.parametrize(
    ("argument", "column", "cell", "message"),
    [
        ("covariates", "age", "unknown", "covariates: .*`age`: `unknown`"),
        ("covariates", "age", "89+", "capped"),
        ("covariates", "age", -9999, "covariates: in `age`, -9999 looks like a code"),
        ("values", "r2", -9999, "values: in `r2`, -9999 looks like a code"),
        ("values", "r2", "failed", "values: .*`r2`: `failed`"),
    ],
)
def test_words_and_codes_among_numbers_are_refused(argument, column, cell, message):
    given = {"values": VOLUMES.astype(object), "covariates": AGE.to_frame().astype(object)}
    given[argument].loc["sub-003", column] = cell
    with pytest.raises(InputError, match=message):
        table(**given)
    if cell == -9999:
        assert table(**given, as_given=[column])["p"].notna().all()


def test_head_size_and_row_numbers_are_not_ranked_unless_vouched_for():
    more = VOLUMES.assign(IntraCranialVol=1e6 + 9 * VOLUMES["r0"], counter=np.arange(60))
    before = more.copy()
    with pytest.warns(UserWarning, match="`IntraCranialVol` .head size., `counter` .a row number"):
        pd.testing.assert_frame_equal(table(more), table())
    pd.testing.assert_frame_equal(more, before)
    assert table(more, as_given=True)["region"].nunique() == 6
    assert table(more[["IntraCranialVol"]])["p"].notna().all()


def test_a_volume_of_zero_is_missing_and_a_count_of_zero_is_not():
    values = VOLUMES.assign(lesions=np.random.default_rng(0).poisson(3, 60))
    values.loc["sub-003", "r1"] = 0
    with pytest.warns(UserWarning, match="as missing, in r1\\."):
        n = table(values).groupby("region")["n"].first()
    assert n.to_dict() == {"lesions": 60, "r0": 60, "r1": 59, "r2": 60, "r3": 60}
