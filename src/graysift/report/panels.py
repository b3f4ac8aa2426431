"""What Pugh's three boxplot panels hold for a region, whether a file or the report draws them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graysift.outliers.methods import MEAN_METHODS
from graysift.outliers.sample import Sample

TITLES = ("Everyone", "Outliers, by rule", "The rest")
EVERYONE, OUTLIERS, REST = range(3)
BOX_STROKES = np.array([1, 2, 2, 2, 79, 1, 2, 1, 2, 1, 2], dtype=np.uint8)
BOX_SIDES = np.array([-1, 1, 1, -1, -1, -1, 1, 0, 0, 0, 0])
BOX_LEVELS = np.array([1, 1, 3, 3, 1, 2, 2, 0, 1, 3, 4])
"""A box is one outline: the rectangle, the median and two whiskers. Levels index `Box.five`."""

# Pugh draws one box for methods that pick the same people.
_SAME_RULE = {
    "modified_lsoss": "lsoss",
    "tort": "ort",
    "of": "orf",
    "modified_mg_lsoss": "mg_lsoss",
}


class Slot(NamedTuple):
    """The place of a box, which is the same in every region."""

    panel: int
    group: str
    method: str | None


class Box(NamedTuple):
    n: int
    five: list[float]
    """Lower whisker, quartiles and upper whisker; empty for too few people to have quartiles."""
    points: np.ndarray
    """Ascending."""


def _rules(sample: Sample) -> list[str]:
    """The methods that get boxes. Of two that always pick the same people, one does."""
    outliers = dict(zip(sample.methods, sample.packed_outliers, strict=True))
    return [
        method
        for method in sample.methods
        if method not in MEAN_METHODS
        and not np.array_equal(outliers[method], outliers.get(_SAME_RULE.get(method, ""), []))
    ]


def slots(sample: Sample) -> list[Slot]:
    methods = _rules(sample)
    return [Slot(EVERYONE, group, None) for group in sample.groups] + [
        Slot(panel, group, method)
        for panel in (OUTLIERS, REST)
        for method in methods
        for group in sample.groups[1:]
    ]


def boxes(sample: Sample, places: Sequence[Slot], region: int, most_points: int) -> Iterator[Box]:
    """A box for each of `places`. Quartiles and counts are of everyone, whatever `most_points`."""
    column = sample.values[region]
    order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
    ascending, codes = column[order], sample.codes[order]
    members = {group: codes == code for code, group in enumerate(sample.groups)}
    methods = {slot.method for slot in places if slot.method}
    outliers: Mapping[str, np.ndarray] = {m: sample.is_outlier(m, region)[order] for m in methods}
    for panel, group, method in places:
        chosen = members[group]
        if method:
            chosen = chosen & (outliers[method] == (panel == OUTLIERS))
        yield box_of(ascending[chosen], most_points)


def box_of(ascending: np.ndarray, most_points: int) -> Box:
    """Tukey's: whiskers reach the last values within 1.5 IQR of the quartiles."""
    n, five = len(ascending), []
    if n >= 5:
        lower, median, upper = (_quantile(ascending, share) for share in (0.25, 0.5, 0.75))
        reach = 1.5 * (upper - lower)
        lowest = ascending[ascending.searchsorted(lower - reach)]
        highest = ascending[ascending.searchsorted(upper + reach, "right") - 1]
        five = [min(lowest, lower), lower, median, upper, max(highest, upper)]
    if n > most_points:
        ascending = ascending[np.linspace(0, n - 1, most_points).round().astype(int)]
    return Box(n, five, ascending)


def _quantile(ascending: np.ndarray, share: float) -> float:
    below, part = divmod(share * (len(ascending) - 1), 1)
    first, second = ascending[int(below) : int(below) + 2].tolist()
    return first + part * (second - first)


class ValueAxis(NamedTuple):
    """The axis that a region's panels share."""

    low: float
    high: float
    ticks: list[tuple[float, str]]

    @classmethod
    def of(cls, column: np.ndarray) -> "ValueAxis":
        known = column[~np.isnan(column)]
        if not known.size:
            return cls(0, 1, [])
        low, high = float(known.min()), float(known.max())
        spread = high - low if high - low > 1e-12 * abs(high) else abs(high) or 1
        low, high = low - 0.05 * spread, high + 0.05 * spread
        power = int(np.floor(np.log10((high - low) / 7)))
        step = next(s * 10.0**power for s in (1, 2, 5, 10) if s * 10.0**power >= (high - low) / 7)
        decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
        ticks = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0
        return cls(low, high, [(t, _tick_label(t, decimals)) for t in ticks.tolist()])

    def height(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        """From 0 at the bottom of the panels to 1 at the top."""
        return (np.asarray(values) - self.low) / (self.high - self.low)


def _tick_label(value: float, decimals: int) -> str:
    plain = f"{value:,.{decimals}f}"
    return (plain if len(plain) <= 10 else f"{value:.7g}").replace("-", "−")
