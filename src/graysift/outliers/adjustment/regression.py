"""Least squares within blocks."""

import numpy as np
from scipy import sparse


def residuals(
    targets: np.ndarray, terms: np.ndarray, block: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Residuals of the weighted regression of each target on the terms and a mean per block.

    Block means are subtracted rather than fitted (Frisch-Waugh), so thousands of blocks are cheap.
    """
    shares = weights / np.bincount(block, weights)[block]
    block_means = sparse.csr_array((shares, (block, np.arange(len(block)))))
    targets = np.ascontiguousarray(targets)
    targets = targets - (block_means @ targets)[block]
    terms = terms - (block_means @ terms)[block]
    weighted = terms.T * weights
    # Terms are of order 1, so a direction with less spread than this repeats others or the blocks.
    spreads, directions = np.linalg.eigh(weighted @ terms)
    kept = spreads > 1e-11 * weights.sum()
    inverse = directions[:, kept] / spreads[kept] @ directions[:, kept].T
    for _ in range(2):  # The second pass removes the rounding error of the normal equations.
        targets = targets - terms @ (inverse @ (weighted @ targets))
    return targets
