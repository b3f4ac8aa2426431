"""Standardised values as rows of the mixture's tables, which hold a term for each hypothesis."""

import math

import numpy as np

from graysift.compiling import kernel
from graysift.instructions import bare_at, greater, lesser

Z_LIMIT = 6
STEPS_PER_SD = 64
MIDDLE_ROW = Z_LIMIT * STEPS_PER_SD
Z = np.arange(-MIDDLE_ROW, MIDDLE_ROW + 1) / STEPS_PER_SD
"""The standardised value that each row of a table stands for."""


def table_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of `Z` for each of `values` (regions × people), and which regions are constant.

    Values are held within ±Z_LIMIT SDs and standardised again, up to eight times, so that one wild
    value does not set the scale.
    """
    rows, constant = np.zeros(values.shape, np.uint16), np.zeros(len(values), bool)
    _standardise(np.ascontiguousarray(values, dtype=np.float64), rows, constant)
    return rows, constant


@kernel(fastmath={"reassoc"})
def _standardise(values: np.ndarray, rows: np.ndarray, constant: np.ndarray) -> None:
    regions, people = values.shape
    for region in range(regions):
        x, out = bare_at(values, region), bare_at(rows, region)
        low, high = -1e300, 1e300
        for _ in range(8):
            first, total, squares = lesser(greater(x[0], low), high), 0.0, 0.0
            for i in range(people):
                distance = lesser(greater(x[i], low), high) - first
                total += distance
                squares += distance * distance
            if squares == 0:
                constant[region] = True
                break
            mean = total / people
            scale, held = STEPS_PER_SD / math.sqrt(squares / people - mean * mean), 0
            for i in range(people):
                steps = (lesser(greater(x[i], low), high) - first - mean) * scale
                held += abs(steps) > MIDDLE_ROW
                steps = lesser(greater(steps, -MIDDLE_ROW), MIDDLE_ROW)
                out[i] = np.int32(np.rint(steps)) + MIDDLE_ROW
            if held == 0:
                break
            low = greater(low, first + mean - MIDDLE_ROW / scale)
            high = lesser(high, first + mean + MIDDLE_ROW / scale)
