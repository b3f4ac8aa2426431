"""Columns that are no region, but tell how well a person was measured."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graysift.not_regions import HEAD_SIZE, by_name, counts_holes, plain_name

# By `plain_name`, the best first.
BRAIN = (
    "brainsegvolnotvent",
    "brainsegvol",
    "tbv|totalbrain(vol(ume)?)?",
    "supratentorialvol(notvent)?",
)
GRAY = ("totalgrayvol", "t?gmv|(total|volabs)gm(vol(ume)?)?", "cortexvol")


@dataclass(frozen=True)
class SummaryColumn:
    """A column such as `BrainSegVol`, for the people under review."""

    name: str
    source: str
    values: np.ndarray


def helps_checks(name: object) -> bool:
    is_tissue = any(re.fullmatch(pattern, plain_name(name)) for pattern in BRAIN + GRAY)
    return is_tissue or counts_holes(name) or by_name(name) == HEAD_SIZE


def first_of(patterns: Sequence[str], summaries: Sequence[SummaryColumn]) -> SummaryColumn | None:
    matches = (s for p in patterns for s in summaries if re.fullmatch(p, plain_name(s.name)))
    return next(matches, None)


def surface_holes(summaries: Sequence[SummaryColumn]) -> np.ndarray | None:
    """Each person's largest count of holes, which is that of both hemispheres if it is given.

    An Euler number, 2 − 2·holes in a hemisphere, is used only where there is no count.
    """
    columns = [each for each in summaries if counts_holes(each.name)]
    counts = [each.values for each in columns if "holes" in plain_name(each.name)]
    counts = counts or [1 - each.values / 2 for each in columns]
    return np.fmax.reduce(np.abs(counts)) if counts else None
