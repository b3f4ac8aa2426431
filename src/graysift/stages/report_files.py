"""Write report.html, and beside it the maps, the methods text and the description of columns."""

import hashlib
import json
from typing import TYPE_CHECKING, Any

import deflate
import numpy as np
import pandas as pd

from graysift.imaging.sources import AtlasSource, files_of
from graysift.outliers.methods import TOP
from graysift.report import findings, methods_text, page, page_boxplots
from graysift.report.results import (
    ComparisonResults,
    GroupingResults,
    Results,
    TrajectoryResults,
)
from graysift.stages.job import Job
from graysift.stages.sample import load_sample, value_labels
from graysift.stages.tsv import Matrix, read_tsv

if TYPE_CHECKING:
    from graysift.stages.report import WriteReport


def write(job: Job, order: "WriteReport") -> None:
    results = _results(job, order)
    methods = methods_text.methods_sections(results)
    html = page.render(results, _write_maps(job, order, results), methods)
    job.create("report.html").write_text(html, encoding="utf-8")
    claims = (f"{n}: {findings.verdict(c).claim}\n" for n, c in results.comparisons.items())
    job.create("summary.txt").write_text("".join(claims), encoding="utf-8")
    job.create("methods.txt").write_text(methods_text.as_text(methods), encoding="utf-8")
    job.create("columns.tsv").write_text(page.described_columns(), encoding="utf-8")


def _results(job: Job, order: "WriteReport") -> Results:
    config = order.config
    scans = regions = None
    if config["images"] or config["measures"]:
        scans = read_tsv(job.output / "qc/scans.tsv").set_index("participant_id")
        regions = read_tsv(job.output / "volumes/regions.tsv").set_index("region")
    groupings = {name: _grouping(job, order, name) for name in config["groupings"]}
    return Results(
        config=config,
        participants=order.participants,
        excluded=order.excluded,
        characteristics=pd.DataFrame(order.characteristics, index=order.participants),
        scans=scans,
        regions=regions,
        groupings=groupings,
        comparisons={
            name: _comparison(job, config, name, groupings[comparison["grouping"]])
            for name, comparison in config["comparisons"].items()
        },
        checksums={source.name: _checksums(source) for source in order.atlases.sources(job)},
    )


def _grouping(job: Job, order: "WriteReport", name: str) -> GroupingResults:
    settings, folder = order.config["groupings"][name], job.output / "groups" / name
    fit = None
    if settings["trajectory"]:
        models, figures = (
            read_tsv(folder / "models.tsv"),
            job.output / "figures/trajectories" / name,
        )
        drawn = ["curves", "people", *(["bic"] if len(models) > 1 else [])]
        fit = TrajectoryResults(
            models=models,
            coefficients=read_tsv(folder / "coefficients.tsv"),
            about=json.loads((folder / "fit.json").read_bytes()),
            figures={figure: (figures / f"{figure}.png").read_bytes() for figure in drawn},
        )
    return GroupingResults(
        name=name,
        settings=settings,
        order=order.groups[name],
        members=read_tsv(folder / "assignments.tsv").set_index("participant_id")["group"],
        groups=read_tsv(folder / "groups.tsv", text=["definition"]),
        left_out=read_tsv(folder / "left_out.tsv"),
        fit=fit,
    )


def _comparison(
    job: Job, config: dict[str, Any], name: str, grouping: GroupingResults
) -> ComparisonResults:
    settings, folder = config["comparisons"][name], job.output / "rankings" / name
    regions = read_tsv(folder / "regions.tsv").set_index("region")
    best = list(regions.index[regions["statistic"].notna()][:TOP])
    names = [*settings["methods"], "agreed"]
    sample = load_sample(job.output, name)
    groups, ids = sample.groups, pd.Index(sample.ids)
    present = ~np.isnan(sample.values)
    observed = [present[:, sample.codes == code].sum(axis=1) for code in range(len(groups))]
    units = value_labels(
        job.output,
        [*settings["covariates"], *filter(None, [settings["blocks"]])],
        config["icv"]["method"],
    )
    return ComparisonResults(
        name=name,
        settings=settings,
        colours={group: grouping.colours[group] for group in groups},
        members=pd.Series(np.array(groups, dtype=object)[sample.codes], ids),
        regions=regions,
        ranking=read_tsv(folder / "ranking.tsv"),
        top=read_tsv(folder / "top_regions.tsv", text=names),
        top_raw=read_tsv(folder / "top_regions_raw.tsv", text=names),
        screening=read_tsv(folder / "screening.tsv"),
        people=read_tsv(folder / "people.tsv", text=["most_extreme_region"]),
        left_out=read_tsv(folder / "left_out.tsv"),
        observed=pd.DataFrame(observed, groups, sample.regions),
        outliers=pd.DataFrame(sample.is_outlier(regions["method"].iloc[0]).T, ids, sample.regions),
        deviations=Matrix.read(folder / "deviations.tsv", best).frame()[best],
        panels=page_boxplots.panels(sample),
        boxplots=page_boxplots.plots(sample, units, len(config["comparisons"])),
    )


def _checksums(source: AtlasSource) -> dict[str, str]:
    """The SHA-256 of the files that everyone shares; of an image in two files, both in turn."""
    files = {
        "image": list(files_of(source.image)) if source.image else [],
        "labels": [source.labels] if source.labels else [],
    }
    return {
        role: hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
        for role, paths in files.items()
        if paths
    }


def _write_maps(job: Job, order: "WriteReport", results: Results) -> dict[str, bytes]:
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
        pictures[comparison.name] = job.create(f"{stem}.png").read_bytes()
    return pictures
