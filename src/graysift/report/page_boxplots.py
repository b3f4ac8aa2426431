"""The boxplots as the report's script takes them: a fraction of the size of pictures."""

from collections.abc import Mapping, Sequence
from itertools import islice
from operator import sub
from typing import Any

import numpy as np

from graysift.outliers.methods import NAMES
from graysift.report.panels import TITLES, Box, Sample, ValueAxis, boxes, slots
from graysift.report.units import readable_unit

POINTS_IN_ALL = 600_000
FEWEST_POINTS, MOST_POINTS = 10, 300


def panels(sample: Sample) -> list[dict[str, Any]]:
    """Each panel's title and slots. A slot's `place` is that of its box among a region's."""
    found: dict[int, list[dict[str, Any]]] = {}
    for place, (panel, group, method) in enumerate(slots(sample)):
        slot = {"place": place, "group": group, "label": NAMES[method] if method else group}
        found.setdefault(panel, []).append(slot)
    return [{"title": TITLES[panel], "slots": each} for panel, each in found.items()]


def plots(sample: Sample, units: Mapping[str, str], comparisons: int) -> dict[str, Any]:
    """For each region of `units`. Many regions, boxes or `comparisons` mean fewer points a box."""
    places = slots(sample)
    affordable = POINTS_IN_ALL // (comparisons * len(units) * len(places))
    most_points = min(max(affordable, FEWEST_POINTS), MOST_POINTS)
    found = {}
    for place, region in enumerate(sample.regions):
        if region not in units:
            continue
        factor, unit = readable_unit(units[region])
        scale = ValueAxis.of(factor * sample.values[place])
        heights = _heights(scale, [value for value, _ in scale.ticks])
        found[region] = {
            "unit": unit,
            "ticks": [[at, text] for at, (_, text) in zip(heights, scale.ticks, strict=True)],
            "boxes": _boxes(list(boxes(sample, places, place, most_points)), scale, factor),
        }
    return found


def _boxes(found: list[Box], scale: ValueAxis, factor: float) -> list[list[Any]]:
    """Each point is given as its step from the one below, which takes half the digits."""
    values = np.concatenate([part for box in found for part in (box.five, box.points)])
    heights, packed = iter(_heights(scale, factor * values)), []
    for box in found:
        five, points = (list(islice(heights, len(part))) for part in (box.five, box.points))
        packed.append([box.n, five, list(map(sub, points, [0, *points]))])
    return packed


def _heights(scale: ValueAxis, values: Sequence[float] | np.ndarray) -> list[int]:
    return np.rint(1000 * scale.height(values)).astype(int).tolist()
