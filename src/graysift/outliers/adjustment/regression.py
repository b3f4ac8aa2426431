"""Least squares within blocks."""

import numpy as np
from scipy import sparse


def residuals(
    targets: np.ndarray, terms: np.ndarray, block: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Residuals of the weighted regression of each target on the terms and a mean per block.

    Block means are subtracted rather than fitted (Frisch-Waugh), so thousands of blocks are cheap.
    """
    targets, terms = (_within(each, block, weights) for each in (targets, terms))
    weighted = terms.T * weights
    inverse = _inverse(weighted @ terms, weights.sum())
    for _ in range(2):  # The second pass removes the rounding error of the normal equations.
        targets = targets - terms @ (inverse @ (weighted @ targets))
    return targets


def leverage(terms: np.ndarray, block: np.ndarray) -> np.ndarray:
    """How much of each person's own value is in their fitted one: 1/n_block + t′(T′T)⁻¹t."""
    terms = _within(terms, block, np.ones(len(block)))
    inverse = _inverse(terms.T @ terms, len(block))
    return 1 / np.bincount(block)[block] + (terms @ inverse * terms).sum(axis=1)


def _within(columns: np.ndarray, block: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column less its weighted mean in the block."""
    shares, people = weights / np.bincount(block, weights)[block], len(block)
    block_means = sparse.csc_array((shares, block, np.arange(people + 1)))
    columns = np.ascontiguousarray(columns)
    return columns - (block_means @ columns)[block]


def _inverse(products: np.ndarray, people: float) -> np.ndarray:
    # Terms are of order 1, so a direction with less spread than this repeats others or the blocks.
    spreads, directions = np.linalg.eigh(products)
    kept = spreads > 1e-11 * people
    return directions[:, kept] / spreads[kept] @ directions[:, kept].T
