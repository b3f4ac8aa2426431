"""Write report.html, and beside it the maps, the summary, the methods text and columns.tsv."""

from dataclasses import replace
from typing import TYPE_CHECKING

import deflate

from graysift.report import findings, methods_text, page
from graysift.report.anonymity import anonymous
from graysift.report.results import Results
from graysift.stages.job import Job
from graysift.stages.report_results import read_results

if TYPE_CHECKING:
    from graysift.stages.report import WriteReport


def write(job: Job, order: "WriteReport") -> None:
    results = read_results(job, order)
    for name, figures in _write_maps(job, order, results).items():
        results.comparisons[name] = replace(results.comparisons[name], figures=figures)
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


def _write_maps(job: Job, order: "WriteReport", results: Results) -> dict[str, dict[str, bytes]]:
    """Write each comparison's NIfTI maps and slices, and return the slices as PNG files."""
    shared = [source for source in order.atlases.sources(job) if source.image]
    comparisons = [each for each in results.comparisons.values() if len(each.tested)]
    if not shared or not comparisons or results.regions is None:
        return {}
    from graysift.report.brain_maps import Canvas, evidence_figure, quantities

    regions = results.regions
    canvases = [Canvas.of(each, regions.index[regions["atlas"] == each.name]) for each in shared]
    pictures = {}
    for comparison in comparisons:
        for quantity, values in quantities(comparison).items():
            for canvas in canvases:
                # libdeflate takes a fraction of the time of nibabel's own gzip.
                packed = deflate.gzip_compress(canvas.image(values).to_bytes(), 2)
                name = f"maps/{comparison.name}/{canvas.name}_{quantity}.nii.gz"
                job.create(name).write_bytes(packed)
        figure = evidence_figure(comparison, canvases, regions["z"])
        stem = f"figures/{comparison.name}/brain_maps"
        for ending in results.config["figures"]["formats"]:
            figure.savefig(job.create(f"{stem}.{ending}"))
        pictures[comparison.name] = {"brain_maps": job.create(f"{stem}.png").read_bytes()}
    return pictures
