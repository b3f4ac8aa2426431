"""Noticing a code for "missing", such as −9999, by how it lies against the rest of its column."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

_MOST_AT_AN_END = 6
_A_SCALE = 10
"""With fewer different values a column may be doses or visits, whose steps are uneven."""
_TYPED_AS_A_CODE = re.compile(r"77+|88+|9+[5-9]|99+\.9+")


@dataclass(frozen=True)
class Codes:
    """Values that stand apart, and the range of the others."""

    values: list[float]
    lowest: float
    highest: float

    @property
    def listed(self) -> str:
        return ", ".join(f"{value:.15g}" for value in self.values)

    def __str__(self) -> str:
        look = "looks like a code" if len(self.values) == 1 else "look like codes"
        return (
            f"{self.listed} {look} for a missing value (the rest run from {self.lowest:g} to "
            f"{self.highest:g})"
        )


def find_codes(values: Iterable[float], *, zero_is_real: bool = True) -> Codes | None:
    """The likely codes among a column's values. NaN is ignored.

    Zero is a baseline visit's time and a failed region's volume, so it is spared by default.

    >>> print(find_codes([71, 64, -5, 80, -5]))
    -5 looks like a code for a missing value (the rest run from 64 to 80)
    >>> find_codes([-2, -2, -1, 0, 1, 3]) is None
    True
    """
    return codes_in_order(sorted(v for v in values if v == v), zero_is_real=zero_is_real)


def codes_in_order(ordered: Sequence[float], *, zero_is_real: bool = True) -> Codes | None:
    """As `find_codes`, for sorted values with no NaN. A sound column costs a look at its ends."""
    low, high = _suspects(ordered, 0), _suspects(ordered, -1)
    if not low and not high:
        return None
    # Codes hide each other (−9999 and 999), so the most are set aside first.
    for below, above in sorted(product(range(len(low) + 1), range(len(high) + 1)), key=sum)[:0:-1]:
        start = bisect_right(ordered, low[below - 1]) if below else 0
        stop = bisect_left(ordered, high[above - 1]) if above else len(ordered)
        aside = [*low[:below], *high[:above]]
        if start >= stop or not all(_apart(value, ordered, start, stop) for value in aside):
            continue
        if codes := sorted(value for value in aside if _tells(value, ordered[start], zero_is_real)):
            return Codes(codes, float(ordered[start]), float(ordered[stop - 1]))
    return None


def _suspects(ordered: Sequence[float], end: int) -> list[float]:
    """From one end inwards, the values that repeat, or that one would type as a code."""
    found: list[float] = []
    at = end % len(ordered) if len(ordered) else -1
    while 0 <= at < len(ordered) and len(found) < _MOST_AT_AN_END:
        value = float(ordered[at])
        inwards = at - 1 if end else at + 1
        repeats = 0 <= inwards < len(ordered) and ordered[inwards] == value
        if not (repeats or _typed_as_a_code(value) or (value < 0 and value.is_integer())):
            break
        found.append(value)
        at = bisect_left(ordered, value) - 1 if end else bisect_right(ordered, value)
    return found


def _typed_as_a_code(value: float) -> bool:
    return bool(_TYPED_AS_A_CODE.fullmatch(f"{abs(value):.15g}"))


def _tells(value: float, lowest: float, zero_is_real: bool) -> bool:
    """−1 just under 0 is also a contrast, a small loss or a screening visit's time."""
    return not (value == 0 and zero_is_real) and not (value == -1 and 0 <= lowest <= 1)


def _apart(value: float, ordered: Sequence[float], start: int, stop: int) -> bool:
    """Whether `value` is apart from `ordered[start:stop]`, by its sign or by its distance."""
    lowest, highest = ordered[start], ordered[stop - 1]
    gap, span = max(value - highest, lowest - value), highest - lowest
    alone_below_zero = value < 0 <= lowest and value.is_integer()
    if gap <= span and not alone_below_zero:
        return False
    first = _first_distinct(ordered, start, stop)
    repeats = bisect_right(ordered, value) - bisect_left(ordered, value) > 1
    if _typed_as_a_code(value) and (alone_below_zero or abs(value) > 2 * max(-lowest, highest)):
        return True
    if len(first) == 1:
        return False
    if alone_below_zero and (repeats or stop - start >= 2 * _A_SCALE or gap > 2 * span):
        # A scale that dips below zero goes on in steps like those above it.
        step = min(high - low for low, high in pairwise(first))
        return value == -1 or gap > 2 * step
    far = gap > span * (1 if len(first) == _A_SCALE else 5)
    return repeats and far and stop - start >= _A_SCALE and _few(ordered, first)


def _first_distinct(ordered: Sequence[float], start: int, stop: int) -> list[float]:
    found: list[float] = []
    while start < stop and len(found) < _A_SCALE:
        found.append(ordered[start])
        start = bisect_right(ordered, found[-1])
    return found


def _few(ordered: Sequence[float], rest: Sequence[float]) -> bool:
    """Whether the rest have most of the different values. Two clusters of a few are both real."""
    everyone = _first_distinct(ordered, 0, len(ordered))
    return len(rest) == _A_SCALE or 2 * len(rest) > len(everyone)
