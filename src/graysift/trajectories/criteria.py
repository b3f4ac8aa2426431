"""What a model's groups are held to, by the fit and in the report alike (Nagin 2005)."""

from collections.abc import Sequence
from math import isnan

ADEQUATE_POSTERIOR = 0.7
ADEQUATE_ODDS = 5.0
SMALL_SHARE = 0.05


def still_falling(bics: Sequence[float]) -> bool:
    """Whether the largest model beats the next. By number of groups; NaN where there is no fit."""
    smaller = [bic for bic in bics[:-1] if not isnan(bic)]
    return bool(smaller) and bics[-1] < smaller[-1]
