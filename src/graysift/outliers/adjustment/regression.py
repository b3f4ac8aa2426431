"""Least squares within blocks."""

import numpy as np


class Regression:
    """On `terms` (people × terms) and a mean per block, prepared once for any number of targets.

    Block means are subtracted rather than fitted (Frisch-Waugh), so thousands of blocks are cheap.

    Attributes:
        order: The people, block by block. The methods take and give them in this order.
    """

    def __init__(
        self, terms: np.ndarray, block: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self.order, sizes = np.argsort(block, kind="stable"), np.bincount(block)
        self._sizes, self._totals = sizes[sizes > 0], np.bincount(block, weights)[sizes > 0]
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._weights = None if weights is None else weights[self.order]
        self._terms = np.ascontiguousarray(terms[self.order].T, dtype=float)
        self._remove_block_means(self._terms)
        self._weighted = self._weigh(self._terms).T
        self._inverse = _inverse(self._terms @ self._weighted, self._totals.sum())

    def remove_from(self, rows: np.ndarray) -> None:
        """Turn `rows` (targets × people) into their residuals."""
        self._remove_block_means(rows)
        for _ in range(2):  # The second pass removes the rounding error of the normal equations.
            rows -= rows @ self._weighted @ self._inverse @ self._terms

    def leverage(self) -> np.ndarray:
        """How much of each person's own value is in their fitted one: 1/n_block + t′(T′T)⁻¹t."""
        own = np.einsum("tp,tp->p", self._inverse @ self._terms, self._terms)
        return self._weigh(own + np.repeat(1 / self._totals, self._sizes))

    def _remove_block_means(self, rows: np.ndarray) -> None:
        means = np.add.reduceat(self._weigh(rows), self._starts, axis=1) / self._totals
        rows -= np.repeat(means, self._sizes, axis=1)

    def _weigh(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._weights is None else rows * self._weights


def residuals(
    targets: np.ndarray, terms: np.ndarray, block: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Of each column of `targets` (people × targets), in the people's own order."""
    regression, left = Regression(terms, block, weights), np.empty(targets.shape)
    rows = np.ascontiguousarray(targets[regression.order].T, dtype=float)
    regression.remove_from(rows)
    left[regression.order] = rows.T
    return left


def _inverse(products: np.ndarray, people: float) -> np.ndarray:
    # Terms are of order 1, so a direction with less spread than this repeats others or the blocks.
    spreads, directions = np.linalg.eigh(products)
    kept = spreads > 1e-11 * people
    return directions[:, kept] / spreads[kept] @ directions[:, kept].T
