"""The mixture as one of a ranking's methods."""

from functools import cached_property

import numpy as np

from graysift.outliers.family import Family
from graysift.outliers.mixture.statistic import Mixture


class MixtureFamily(Family):
    @cached_property
    def _mixture(self) -> Mixture:
        return Mixture(self.values.T, self.codes, self.settings.directions)

    def observed(self) -> np.ndarray:
        return self._mixture.statistics(self.codes[None])

    def relabelled(self, labels: np.ndarray, out: np.ndarray, at: np.ndarray, first: int) -> None:
        out[self.rows[0], at, first : first + len(labels)] = self._mixture.statistics(labels).T

    def pooled_evidence(self) -> np.ndarray:
        return self._mixture.pooled_evidence()
