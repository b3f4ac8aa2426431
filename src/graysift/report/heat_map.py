"""People × top regions: do the same few people stand out everywhere?"""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from graysift.report import png
from graysift.report.results import ComparisonResults

LIMIT = 4
MOST_COLUMNS = 600
STOPS = ("#542788", "#b2abd2", "#f7f7f7", "#f7f7f7", "#dfb77d", "#7f3b08")
PLACES = (0, 0.28, 0.44, 0.56, 0.72, 1)
_COLOURS = LinearSegmentedColormap.from_list("", list(zip(PLACES, STOPS, strict=True)))


@dataclass(frozen=True)
class Strip:
    """One group's part of the map: a pixel for each region and person."""

    group: str
    people: int
    png: bytes


def strips(comparison: ComparisonResults) -> list[Strip]:
    """People stand in the order of their mean deviation, which says nothing of who they are.

    In a large group a column is the mean of neighbours in that order.
    """
    found = []
    for group, size in comparison.sizes.items():
        z = comparison.deviations[comparison.members == group].clip(-LIMIT, LIMIT)
        if z.empty:
            continue
        z = z.iloc[np.lexsort([*z.to_numpy().T, z.mean(axis=1)])]
        z = z.groupby(np.arange(size) * min(size, MOST_COLUMNS) // size).mean()
        pixels = _COLOURS.with_extremes(bad="#999999")(
            z.to_numpy().T / (2 * LIMIT) + 0.5, bytes=True
        )
        found.append(Strip(group, size, png.encode(pixels)))
    return found
