"""The stages that add to a comparison's report, each from a module and a template of its own.

A module has `lines(comparison, part)`, `methods(comparison, part)` and `REFERENCES`. The template
is `<stage>.html`.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType

from graysift.report import pattern_text, voxel_text
from graysift.report.lines import Line
from graysift.report.results import ComparisonResults

STAGES: dict[str, ModuleType] = {"patterns": pattern_text, "voxels": voxel_text}


def further_lines(comparison: ComparisonResults) -> dict[str, list[Line]]:
    """The findings of each stage that has some, by what one of them is called."""
    nouns = {"patterns": "pattern", "voxels": "voxel cluster"}
    found: dict[str, list[Line]] = {}
    for stage, part in comparison.parts.items():
        lines = STAGES[stage].lines(comparison, part)
        if not comparison.flagged:
            lines = [replace(line, p_fwer_unflagged=math.nan) for line in lines]
        found |= {nouns[stage]: lines} if lines else {}
    return found


def further_methods(comparison: ComparisonResults) -> Iterator[str]:
    """A paragraph for each stage."""
    for stage, part in comparison.parts.items():
        yield " ".join(STAGES[stage].methods(comparison, part))
