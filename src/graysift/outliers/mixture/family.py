"""The mixture as one of a ranking's methods."""

from functools import cached_property

import numpy as np

from graysift.outliers.family import Family, Outliers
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

    def outliers(self) -> Outliers:
        """A group that is tested both ways is on the side of its outliers' mean."""
        probability, share, shift = self._mixture.describe()
        excess = self.values - self.values[:, self.codes == 0].mean(axis=1, keepdims=True)
        counts = np.zeros((1, len(self.settings.directions) + 1, len(excess)), dtype=int)
        for g, way in enumerate(self.settings.directions, 1):
            likely = (probability.T > 0.5) & (self.codes == g)
            low = excess.sum(axis=1, where=likely) < 0 if way == "both" else way == "down"
            counts[0, g] = likely.sum(axis=1) * np.where(low, -1, 1)
        return Outliers(counts, probability.T, share, shift)
