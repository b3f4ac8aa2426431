"""The mixture statistic in vectorised NumPy, for groups that all go up.

It borrows graysift's tables of terms, and so only looks up and adds.
"""

import numpy as np

from graysift.outliers.mixture import model
from graysift.outliers.mixture.grid import STEPS_PER_SD, Z_LIMIT, Z
from graysift.outliers.mixture.model import UNIT


def log_sum_exp(terms, axis):
    largest = terms.max(axis=axis, keepdims=True)
    return np.log(np.exp(terms - largest).sum(axis=axis)) + largest.squeeze(axis)


def sums(table, rows):
    """For `rows` of people × markers: markers × hypotheses."""
    return table.reshape(-1, table.shape[-1]).take(rows, axis=0).sum(axis=0, dtype=np.int32)


def statistic(markers, sizes):
    z = (markers - markers.mean(axis=1, keepdims=True)) / markers.std(axis=1, keepdims=True)
    rows = np.rint((z.T.clip(-Z_LIMIT, Z_LIMIT) + Z_LIMIT) * STEPS_PER_SD).astype(int, order="C")
    codes = np.repeat(np.arange(len(sizes)), sizes)
    affected = [codes == g for g in range(1, len(sizes))] + [codes > 0] * (len(sizes) > 2)
    shapes, evidence = 1 + len(model.OTHER_SHAPES), []
    for raised in affected:
        tables = model.tables(model.Headcount(int((~raised).sum()), int(raised.sum()), 0))
        screened = (sums(tables.screen, rows) + tables.screen_priors) / UNIT
        shape = screened[:, shapes : 2 * shapes - 1].argmax(axis=1)
        own = rows + shape * len(Z)
        total = sums(tables.pooled, own) + sums(tables.sides[0], own[raised])
        total = (total + tables.priors[shape]) / UNIT
        evidence.append(log_sum_exp(total, 1) - log_sum_exp(screened[:, :shapes], 1))
    evidence += evidence[-1:] * (len(sizes) - 2)  # All groups together have half the prior.
    return log_sum_exp(np.array(evidence), 0) - np.log(len(evidence))
