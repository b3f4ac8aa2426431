"""Least squares within blocks."""

import numpy as np
from scipy import sparse


def residuals(
    targets: np.ndarray, terms: np.ndarray, block: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Residuals of the weighted regression of each target on the terms and a mean per block.

    Block means are subtracted rather than fitted (Frisch-Waugh), so thousands of blocks are cheap.
    """
    targets, terms = _within(block, weights, np.ascontiguousarray(targets), terms)
    weighted = terms.T * weights
    inverse = _inverse(weighted @ terms, weights.sum())
    for _ in range(2):  # The second pass removes the rounding error of the normal equations.
        targets = targets - terms @ (inverse @ (weighted @ targets))
    return targets


def leverage(terms: np.ndarray, block: np.ndarray) -> np.ndarray:
    """How much of each person's own value is in their fitted one: 1/n_block + t′(T′T)⁻¹t."""
    (terms,) = _within(block, np.ones(len(block)), terms)
    inverse = _inverse(terms.T @ terms, len(block))
    return 1 / np.bincount(block)[block] + (terms @ inverse * terms).sum(axis=1)


def _within(block: np.ndarray, weights: np.ndarray, *tables: np.ndarray) -> list[np.ndarray]:
    """Each table's columns, less their weighted means in the block."""
    shares = weights / np.bincount(block, weights)[block]
    block_means = sparse.csc_array((shares, block, np.arange(len(block) + 1)))
    return [table - (block_means @ table)[block] for table in tables]


def _inverse(products: np.ndarray, people: float) -> np.ndarray:
    # Terms are of order 1, so a direction with less spread than this repeats others or the blocks.
    spreads, directions = np.linalg.eigh(products)
    kept = spreads > 1e-11 * people
    return directions[:, kept] / spreads[kept] @ directions[:, kept].T
