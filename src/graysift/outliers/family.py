"""What the rest of a ranking asks of a family of statistics, such as the published ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np


class MethodSettings(NamedTuple):
    methods: tuple[str, ...]
    directions: tuple[str, ...]  # "up", "down" or "both", for each compared group
    fence: float = 1.0
    copa_percentile: float = 90

    def sides(self) -> list["MethodSettings"]:
        """The one-sided tests that `both` stands for.

        Past two such groups there would be too many: they go up together, down together, or each
        the way of its larger term.
        """
        ways = [("up", "down") if way == "both" else (way,) for way in self.directions]
        sides = list(product(*ways))
        sides = sides if len(sides) <= 4 else [sides[0], sides[-1], self.directions]
        return [self._replace(directions=side) for side in sides]


@dataclass
class Family(ABC):
    """The methods at `rows` of `settings.methods`, for `values` of regions × people."""

    values: np.ndarray
    codes: np.ndarray
    settings: MethodSettings
    rows: list[int]

    @abstractmethod
    def observed(self) -> np.ndarray:
        """The statistics: methods × regions. One whose scale is zero is infinite."""

    @abstractmethod
    def relabelled(self, labels: np.ndarray, out: np.ndarray, at: np.ndarray, first: int) -> None:
        """Write the statistics under `labels` (labellings × people) to `out[rows, at, first:]`.

        `observed` is called first. The number of labellings, `first` and the last axis of `out`
        are multiples of `LANES`.
        """

    def counts(self) -> np.ndarray | int:
        """After `observed`, methods × groups × regions: k if the k highest are outliers, or −k."""
        return 0

    def pooled_evidence(self) -> np.ndarray | float:
        """The part of each region's statistic that is not owed to the labels."""
        return 0
