"""The colours of a comparison's groups, for every stage that draws them."""

from pathlib import Path

from graysift.report.palette import group_colours
from graysift.stages.tsv import read_tsv


def colours_of(output: Path, grouping: str, reference: str) -> dict[str, str]:
    """Each group's colour. Only a grouping's own table says which groups a model came to have."""
    groups = read_tsv(output / f"groups/{grouping}/groups.tsv")["group"]
    return group_colours(list(groups), reference)
