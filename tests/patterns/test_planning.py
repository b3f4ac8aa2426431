import numpy as np
import pandas as pd
import pytest
from scipy import stats

from graysift import InputError, plan_study
from graysift.simulation.planning import Population
from graysift.simulation.planted import example

CONTROLS = example(shift=0)[0].iloc[:, :5]


def test_the_power_of_t_is_the_noncentral_ts():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)))
    power = plan_study(values, sizes=[30], share=1, shift=0.6, studies=50, permutations=199)
    assert list(power) == ["size", "method", "power", "power_low", "power_high"]
    assert list(power["method"]) == ["t", "mixture", "pattern"]
    expected = stats.nct.sf(stats.t.isf(1 - 0.95**0.25, 58), 58, 0.6 * np.sqrt(15))
    assert power["power_low"][0] < expected < power["power_high"][0]


def test_nobody_is_used_twice_and_the_others_are_alike():
    rng = np.random.default_rng(0)
    real = np.exp(CONTROLS.to_numpy())
    drawn = Population(real, rng).draw(5000, rng)
    assert len(np.unique(drawn, axis=0)) == 5000
    z = stats.zscore(real, ddof=1)
    assert np.isin(z[:, 0].round(9), drawn[:, 0].round(9)).all()
    assert stats.ks_2samp(z[:, 1], drawn[:, 1]).statistic < 0.04
    np.testing.assert_allclose(stats.spearmanr(drawn)[0], stats.spearmanr(real)[0], atol=0.15)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"regions": ["region_x"]}, "no region `region_x`. Did you mean"),
        ({"share": 15}, "share"),
        ({"sizes": [2]}, "sizes"),
        ({"values": CONTROLS[:10]}, "needs 20 people"),
    ],
)
def test_bad_settings_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        plan_study(**{"values": CONTROLS} | change)
