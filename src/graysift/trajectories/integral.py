"""The chance of a person's visits at a limit, averaged over their unknown random intercept.

    F = log ∫ φ(u) Π_visits Φ(z ± (a + ρu)) du,    + at a ceiling and − at a floor

Gauss-Hermite quadrature fails where all of a person's m visits are at the limit, since the
product is then nearly a step. The trapezoid rule does not. As |Φ(x + iy)| ≤ exp(y²/2) Φ(x), nodes
1 / √(1 + mρ²) apart give a relative error under 2 exp(−2π²) = 5e-9, whatever the parameters. The
integrand is log-concave, so the sum can stop on each side once its terms are negligible.
"""

from math import exp, log, pi, sqrt

import numpy as np
from numba import njit
from scipy.special import log_ndtr

from graysift.trajectories.cohort import Censored

_NEGLIGIBLE = 20.0  # in logs, under the largest term
_MOST_NODES = 10_000  # a side; only a wild step of the search could need more
_LOG_ROOT_2PI = 0.5 * log(2 * pi)
_LOWEST, _HIGHEST, _KNOTS_A_UNIT = -100, 9, 64


def _cubic_pieces() -> np.ndarray:
    """Hermite's interpolation of log Φ, good to 1e-10 and several times faster than log Φ."""
    z = np.arange(_LOWEST * _KNOTS_A_UNIT, _HIGHEST * _KNOTS_A_UNIT + 2) / _KNOTS_A_UNIT
    value = log_ndtr(z)
    slope = np.exp(-0.5 * z**2 - _LOG_ROOT_2PI - value) / _KNOTS_A_UNIT
    rise, left, right = np.diff(value), slope[:-1], slope[1:]
    return np.column_stack([value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise])


_PIECES = _cubic_pieces()


def integrate(
    z: np.ndarray, a: np.ndarray, rho: np.ndarray, censored: Censored
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """F, and its slopes in each visit's z, in a and in ρ.

    `z` is starts × groups × entries, `a` starts × groups × people, and `rho` starts × people.
    """
    entry, firsts = censored.owners.indices, censored.owners.indptr.astype(np.intp)
    z, side = np.take(z, entry, axis=2), censored.side[entry]
    results = np.zeros(a.shape), np.zeros(z.shape), np.zeros(a.shape), np.zeros(a.shape)
    _everyone(z, side, firsts, a, rho, _PIECES, np.empty(len(side)), *results)
    return results


@njit(inline="always")
def _log_tail(z: float, pieces: np.ndarray) -> tuple[float, float]:
    """log Φ(z) and its slope. Far below, Φ(z) = φ(z) / |z| · (1 − 1/z² + …)."""
    if not z > _LOWEST:
        return -0.5 * z * z - _LOG_ROOT_2PI - log(-z) - 1 / (z * z), -z - 1 / z
    place = (min(z, _HIGHEST) - _LOWEST) * _KNOTS_A_UNIT
    piece = int(place)
    t = place - piece
    b, c, d = pieces[piece, 1], pieces[piece, 2], pieces[piece, 3]
    return pieces[piece, 0] + t * (b + t * (c + t * d)), (
        b + t * (2 * c + 3 * t * d)
    ) * _KNOTS_A_UNIT


@njit(cache=True, nogil=True, error_model="numpy")
def _everyone(
    z: np.ndarray,
    side: np.ndarray,
    firsts: np.ndarray,
    a: np.ndarray,
    rho: np.ndarray,
    pieces: np.ndarray,
    slopes: np.ndarray,
    log_chance: np.ndarray,
    by_z: np.ndarray,
    by_a: np.ndarray,
    by_rho: np.ndarray,
) -> None:
    for start, group, person in np.ndindex(a.shape):
        first, stop = firsts[person], firsts[person + 1]
        if first == stop:
            continue
        mean, sd = a[start, group, person], rho[start, person]
        spacing = 1 / sqrt(1 + (stop - first) * sd * sd)
        # The sums are kept relative to the largest term so far, so that none underflows.
        peak, total, turn = -np.inf, 0.0, 0.0
        for way in (1, -1):
            for node in range(way < 0, _MOST_NODES):
                u = way * node * spacing
                term, lift = -0.5 * u * u, 0.0
                for visit in range(first, stop):
                    beyond = z[start, group, visit] + side[visit] * (mean + sd * u)
                    log_tail, slopes[visit] = _log_tail(beyond, pieces)
                    term += log_tail
                    lift += side[visit] * slopes[visit]
                if not term > peak - _NEGLIGIBLE:
                    break
                ratio = exp(-abs(term - peak))
                old, new = (ratio, 1.0) if term > peak else (1.0, ratio)
                peak, total, turn = max(peak, term), old * total + new, old * turn + new * u * lift
                for visit in range(first, stop):
                    by_z[start, group, visit] = (
                        old * by_z[start, group, visit] + new * slopes[visit]
                    )
        log_chance[start, group, person] = peak + log(total * spacing) - _LOG_ROOT_2PI
        by_rho[start, group, person] = turn / total
        for visit in range(first, stop):
            by_z[start, group, visit] /= total
            by_a[start, group, person] += side[visit] * by_z[start, group, visit]
