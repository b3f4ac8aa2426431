"""The stages that add to a comparison's report, each from a module and a template of its own.

A module has `lines(comparison, part)`, `methods(comparison, part)` and `REFERENCES`. The template
is `<stage>.html`.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType

from graysift.report import voxel_text
from graysift.report.lines import Line
from graysift.report.results import ComparisonResults

STAGES: dict[str, ModuleType] = {"voxels": voxel_text}


def further_lines(comparison: ComparisonResults) -> list[Line]:
    parts = comparison.parts.items()
    lines = [line for stage, part in parts for line in STAGES[stage].lines(comparison, part)]
    return lines if comparison.flagged else [replace(x, p_fwer_unflagged=math.nan) for x in lines]


def further_methods(comparison: ComparisonResults) -> Iterator[str]:
    """A paragraph for each stage."""
    for stage, part in comparison.parts.items():
        yield " ".join(STAGES[stage].methods(comparison, part))
