"""`both` costs about a factor of 2 in p, however unlike the sides' statistics are."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks import calibration
from graysift import rank_regions
from graysift.outliers.methods import valid_methods


def p_by_side(values, groups, **options):
    def p(way):
        result = rank_regions(values, groups, reference=0, directions={1: way}, **options)
        return result.table.set_index(["method", "region"])["p"]

    return pd.DataFrame({way: p(way) for way in ("up", "down", "both")}).dropna()


def test_every_method_has_at_most_twice_the_p_of_its_better_side():
    """In skewed values, a shift against the skew has the smaller statistic."""
    values = pd.DataFrame(np.random.default_rng(0).lognormal(0, 1, (120, 12)))
    groups = pd.Series(np.arange(120) % 2)
    values.loc[groups[groups == 1].index[:20], :5] -= 1.5
    options = {"methods": valid_methods(1), "permutations": 499, "as_given": True}
    p = p_by_side(values, groups, blocks=pd.Series(np.arange(120) // 40), **options)
    better = p[["up", "down"]].min(axis=1)
    assert (better <= 0.01).sum() > 10
    assert p["both"].between(better - 1e-9, 2 * better + 1e-9).all()


def test_ventricles_grow_with_age_within_sites(shared_data):
    table = pd.read_csv(shared_data / "fcon1000/fcon1000.csv", index_col=0)
    values = table[["Left-Lateral-Ventricle", "Right-Lateral-Ventricle"]].div(table["eTIV"], axis=0)
    options = {"blocks": table["site"], "permutations": 999, "methods": "mixture", "stability": 5}
    old = (table["age"] >= 50) * 1
    regions = rank_regions(values, old, reference=0, directions={1: "both"}, **options).regions
    assert regions["finding"].all()
    assert (regions["direction"] == "up").all()
    assert not regions["carried_by_one"].any()


@pytest.mark.parametrize("name", ["skewed", "three groups, skewed"])
def test_no_difference_is_seldom_called_one(name):
    either_way = partial(calibration.either_way, calibration.SCENARIOS[name])
    assert calibration.error_rates(either_way, 40, 100, 30, 59)["rejected"].max() <= 0.065
