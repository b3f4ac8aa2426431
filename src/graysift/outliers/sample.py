"""What a ranking leaves for its figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """A comparison's people, their adjusted values, and who is an outlier where."""

    ids: Sequence[str]
    regions: Sequence[str]
    groups: Sequence[str]
    """The reference first."""
    codes: np.ndarray
    """Each person's place in `groups`."""
    values: np.ndarray
    """Regions × people."""
    methods: Sequence[str]
    packed_outliers: np.ndarray
    """Methods × regions × people, eight people to a byte."""

    def is_outlier(self, method: str, regions: int | slice = slice(None)) -> np.ndarray:
        packed = self.packed_outliers[self.methods.index(method), regions]
        return np.unpackbits(packed, axis=-1, count=len(self.ids)).view(bool)
