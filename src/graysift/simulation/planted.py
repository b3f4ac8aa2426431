"""A small synthetic study with a known pattern, for examples."""

import numpy as np
import pandas as pd


def example(seed: int = 0, shift: float = 2) -> tuple[pd.DataFrame, pd.Series]:
    """Volumes and groups of 80 controls and 80 patients, in 30 correlated regions.

    The last 12 patients have lost `shift` SDs in the first four regions.
    """
    rng = np.random.default_rng(seed)
    z = 0.6 * rng.normal(size=(160, 1)) + 0.8 * rng.normal(size=(160, 30))
    z[-12:, :4] -= shift
    volumes = pd.DataFrame(8 + z / 2).add_prefix("region_")
    return volumes, pd.Series(["control"] * 80 + ["mci"] * 80)
