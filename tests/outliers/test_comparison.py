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
