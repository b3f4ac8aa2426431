"""Taking head size out of regional volumes."""

import numpy as np

from graysift.imaging.norms import chunks

LENGTH = "mm"


def normalise(
    volumes: np.ndarray, icv_ml: np.ndarray, method: str, lengths: np.ndarray | None = None
) -> np.ndarray:
    """People × regions under `method`: `ratio` (Pugh 2013), `residual` or `none`.

    `ratio` spares the columns marked in `lengths`: thickness over ICV would only rank head size.
    """
    if method == "ratio":
        divided = True if lengths is None else ~lengths
        return np.divide(volumes, icv_ml[:, None], out=volumes.copy(), where=divided)
    if method == "residual":
        corrected = np.empty(volumes.shape, np.result_type(volumes, np.float32))
        for columns in chunks(volumes.shape[1], len(volumes)):
            corrected[:, columns] = _at_mean_icv(volumes[:, columns], icv_ml[:, None])
        return corrected
    return volumes


def _at_mean_icv(volumes: np.ndarray, icv_ml: np.ndarray) -> np.ndarray:
    """v − b·(ICV − mean ICV), with the least-squares slope b of everyone who has the region."""
    known = ~np.isnan(volumes)
    centred = icv_ml - (icv_ml * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    # From the smallest value, so that a constant region has a slope of exactly 0.
    covariance = np.sum(centred * (volumes - np.fmin.reduce(volumes)), axis=0, where=known)
    variance = np.sum(centred**2, axis=0, where=known)
    return volumes - covariance / np.where(variance > 1e-9, variance, np.inf) * centred


def unit_after(unit: str, method: str) -> str:
    """What to write on an axis of values in `unit` that were normalised by `method`."""
    if method == "ratio" and unit != LENGTH:
        return f"{unit} / mL of ICV"
    return f"{unit}, at the mean ICV" if method == "residual" else unit
