"""Write report.html, and beside it the figures, maps, summary, methods text and columns.tsv."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from graysift.imaging.sources import AtlasSource
from graysift.report import brain_maps, findings, methods_text, page
from graysift.report.anonymity import anonymous
from graysift.report.comparison_figures import ComparisonFigures
from graysift.report.figure import Figure
from graysift.report.parcellations import atlas_parcellation
from graysift.report.results import ComparisonResults
from graysift.stages.job import Job, file_names
from graysift.stages.report_results import read_results

if TYPE_CHECKING:
    from graysift.stages.report import WriteReport

MOST_FIGURES = 20
"""Findings of a comparison that get a figure."""


def write(job: Job, order: "WriteReport") -> None:
    results, atlases = read_results(job, order), order.atlases.sources(job)
    for name, comparison in results.comparisons.items():
        if len(comparison.tested):
            _write_maps(job, comparison, atlases if results.config["images"] else [])
            formats = results.config["figures"]["formats"]
            results.comparisons[name] = _with_figures(job, comparison, atlases, formats)
    if not results.identifiers:
        results = anonymous(results, order.columns)
    methods = methods_text.methods_sections(results)
    texts = {
        "report.html": page.render(results, methods),
        "summary.txt": findings.summary_text(results),
        "methods.txt": methods_text.as_text(methods),
        "columns.tsv": page.described_columns(),
    }
    for name, text in texts.items():
        job.create(name).write_text(text, encoding="utf-8")


def _write_maps(job: Job, comparison: ComparisonResults, atlases: Sequence[AtlasSource]) -> None:
    maps = brain_maps.quantities(comparison)
    for source in (each for each in atlases if each.image):
        images = brain_maps.painted(atlas_parcellation(source), list(maps.values()))
        for quantity, image in zip(maps, images, strict=True):
            job.create(f"maps/{comparison.name}/{source.name}_{quantity}.nii.gz").write_bytes(image)


def _with_figures(
    job: Job, found: ComparisonResults, atlases: Sequence[AtlasSource], formats: Sequence[str]
) -> ComparisonResults:
    """Write the figures of the brain and of the findings, and keep them for the page."""

    def saved(figure: Figure, name: str) -> bytes:
        for ending in formats:
            figure.save(job.create(f"figures/{found.name}/{name}.{ending}"))
        return job.create(f"figures/{found.name}/{name}.png").read_bytes()

    tables = found.regions, found.effects, found.shift_functions
    draw = ComparisonFigures(found.sample, *tables, found.units, found.colours, atlases)
    brains = {}
    if figure := draw.brain():
        brains["brain_maps"] = saved(figure, "brain_maps")
        if small := draw.brain(small=True):
            brains["brain"] = small.png()
    leading = [place[0] for place in findings.places_in_order(found)]
    regions = list(dict.fromkeys([*leading, *found.findings.index]))[:MOST_FIGURES]
    own = {r: saved(draw.finding(r), f"findings/{name}") for r, name in file_names(regions).items()}
    return replace(found, figures=brains, finding_figures=own)
