"""The methods section of a paper, worded from the settings that ran."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

from graysift import __version__
from graysift.outliers.catalogue import METHODS
from graysift.report import comparison_text, further, measure_text, trajectory_text
from graysift.report.results import GroupingResults, Results
from graysift.report.wording import conditions, listed

Section = tuple[str, list[str]]
"""A heading and its paragraphs."""

LIBRARIES = ("snakemake", "numpy", "scipy", "pandas", "numba", "nibabel", "matplotlib")


def methods_sections(results: Results) -> list[Section]:
    sections = []
    if results.scans is not None:
        sections.append(("Regional measures", list(measure_text.paragraphs(results))))
    for name, grouping in results.groupings.items():
        sentences = trajectory_text.methods(grouping) if grouping.fit else _column_groups(grouping)
        sections.append((f"Groups: {name}", [" ".join(sentences)]))
    for name, comparison in results.comparisons.items():
        paragraphs = comparison_text.paragraphs(results, comparison)
        sections.append((f"Comparison: {name}", list(paragraphs)))
    sections.append(("Software", list(_software(results))))
    cited = _references(results, " ".join(part for _, parts in sections for part in parts))
    return [*sections, ("References", cited)] if cited else sections


def _references(results: Results, text: str) -> list[str]:
    modules = (measure_text, trajectory_text, comparison_text, *further.STAGES.values())
    cited = {work for each in modules for key, work in each.REFERENCES.items() if key in text}
    for comparison in (each for each in results.comparisons.values() if len(each.tested)):
        cited.update(*(METHODS[method].references for method in comparison.settings["methods"]))
    return sorted(cited)


def as_text(sections: list[Section]) -> str:
    blocks = [[f"{heading}\n{'-' * len(heading)}", *paragraphs] for heading, paragraphs in sections]
    return "\n\n".join(block for section in blocks for block in section) + "\n"


def _column_groups(grouping: GroupingResults) -> Iterator[str]:
    column, levels = grouping.settings["column"], grouping.settings["levels"]
    groups = []
    for row in grouping.groups.to_dict("records"):
        rule = conditions({column: levels[row["group"]]}) if levels else row.get("definition")
        groups.append(f"“{row['group']}” ({f'{rule}; ' if rule else ''}n = {row['n']:,})")
    yield f"People were grouped by “{column}” into {listed(groups)}."


def _software(results: Results) -> Iterator[str]:
    libraries = [f"{name} {version(name)}" for name in LIBRARIES]
    yield (
        f"Analyses used graysift {__version__} with the random seed {results.config['seed']}, on "
        f"Python {platform.python_version()} with {listed(libraries)}."
    )
    for name, files in results.checksums.items():
        if files:
            sums = "; ".join(f"{role} {checksum}" for role, checksum in files.items())
            yield f"SHA-256 of the atlas “{name}”: {sums}."
