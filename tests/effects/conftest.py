import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def healthy():
    """Makes synthetic people, who shrink with age, at sites that differ in mean and spread."""

    def make(people, regions=40, seed=0, prefix="sub"):
        rng = np.random.default_rng(seed)
        ids = [f"{prefix}-{number:04}" for number in range(people)]
        age, male, site = rng.uniform(20, 80, people), *rng.integers([[2], [6]], size=(2, people))
        mean = 50 - 4 * ((age - 20) / 60) ** 3 + male + np.array([0, 2, -1, 1, -3, 0])[site]
        sd = np.array([1, 1, 1, 1, 0.6, 1.8])[site]
        values = mean[:, None] + sd[:, None] * rng.normal(size=(people, regions))
        return (
            pd.DataFrame(values, ids).add_prefix("r"),
            pd.DataFrame({"age": age, "sex": np.where(male, "M", "F")}, ids),
            pd.Series([f"site{number}" for number in site], ids, name="site"),
        )

    return make
