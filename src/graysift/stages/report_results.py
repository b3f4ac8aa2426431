"""Read what the other stages wrote, for the report."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from graysift.imaging.atlases import load_atlas
from graysift.imaging.sources import AtlasSource, files_of
from graysift.imaging.steps import Steps
from graysift.outliers.methods import TOP
from graysift.report.further import STAGES
from graysift.report.places import places
from graysift.report.results import (
    ComparisonResults,
    GroupingResults,
    Part,
    Results,
    TrajectoryResults,
)
from graysift.stages.colours import colours_of
from graysift.stages.job import Job
from graysift.stages.sample import load_sample, value_labels
from graysift.stages.tsv import Matrix, read_tsv

if TYPE_CHECKING:
    from graysift.stages.report import WriteReport


def read_results(job: Job, order: "WriteReport") -> Results:
    config = order.config
    scans = regions = steps = None
    if config["images"] or config["measures"]:
        scans = read_tsv(job.output / "qc/scans.tsv").set_index("participant_id")
        regions = read_tsv(job.output / "volumes/regions.tsv").set_index("region")
        steps = Steps.read(job.output / "volumes/steps.json")
    results = Results(
        config=config,
        participants=order.participants,
        excluded=order.excluded,
        characteristics=pd.DataFrame(order.characteristics, index=order.participants),
        scans=scans,
        regions=regions,
        steps=steps,
        groupings={name: _grouping(job, order, name) for name in config["groupings"]},
        comparisons={},
        checksums={source.name: _checksums(source) for source in _measured_in(job, order)},
    )
    for name in config["comparisons"]:
        results.comparisons[name] = _comparison(job, order, results, name)
    return results


def _measured_in(job: Job, order: "WriteReport") -> list[AtlasSource]:
    """A study of tables may name atlases too, but only to draw on."""
    return order.atlases.sources(job) if order.config["images"] else []


def _grouping(job: Job, order: "WriteReport", name: str) -> GroupingResults:
    settings, folder = order.config["groupings"][name], job.output / "groups" / name
    fit = None
    if settings["trajectory"]:
        fit = TrajectoryResults(
            models=read_tsv(folder / "models.tsv"),
            coefficients=read_tsv(folder / "coefficients.tsv"),
            about=json.loads((folder / "fit.json").read_bytes()),
            figures=_pictures(job.output / "figures/trajectories" / name),
        )
    groups = read_tsv(folder / "groups.tsv", text=["definition"])
    left_out = read_tsv(folder / "left_out.tsv")
    return GroupingResults(
        name=name,
        settings=settings,
        order=list(groups["group"]),
        members=read_tsv(folder / "assignments.tsv").set_index("participant_id")["group"],
        groups=groups,
        left_out=left_out.replace({"participant_id": {"n/a": None}}),
        fit=fit,
    )


def _comparison(job: Job, order: "WriteReport", results: Results, name: str) -> ComparisonResults:
    settings, folder = _settings(order, name), job.output / "rankings" / name

    def table(stem: str, *text: str) -> pd.DataFrame:
        return read_tsv(folder / f"{stem}.tsv", text=text)

    regions = table("regions", "verdict_group").set_index("region")
    best = list(regions.index[regions["statistic"].notna()][:TOP])
    sample = load_sample(job.output, name)
    colours = colours_of(job.output, settings["grouping"], settings["reference"])
    terms = [*settings["covariates"], *filter(None, [settings["blocks"]])]
    return ComparisonResults(
        name=name,
        settings=settings,
        colours={group: colours[group] for group in sample.groups},
        sample=sample,
        flagged=int(results.with_status("flagged").isin(sample.ids).sum()),
        units=value_labels(job.output, terms, order.config["icv"]["method"]),
        regions=regions,
        ranking=table("ranking"),
        effects=table("effects"),
        shift_functions=table("shift_functions"),
        top=table("top_regions", *settings["methods"], "agreed"),
        top_raw=table("top_regions_raw", *settings["methods"], "agreed"),
        screening=table("screening"),
        people=table("people", "most_extreme_region"),
        left_out=table("left_out"),
        outside_reference=table("outside_reference", "covariate"),
        deviations=Matrix.read(folder / "deviations.tsv", best).frame()[best],
        places=_places(regions[regions["finding"]], results, _measured_in(job, order)),
        figures={},
        finding_figures={},
        parts={
            stage: _part(job.output / stage / name, job.output / "figures" / name / stage)
            for stage in STAGES
            if settings[stage] and (job.output / stage / name).is_dir()
        },
    )


def _settings(order: "WriteReport", comparison: str) -> dict[str, Any]:
    """With every covariate that was taken as categories under `categorical`."""
    settings = order.config["comparisons"][comparison]
    judged = {name: order.columns[name] for name in settings["covariates"] if name in order.columns}
    found = [name for name, c in judged.items() if not c.numeric or len(c.shared_labels) == 2]
    return settings | {"categorical": [*settings["categorical"], *found]}


def _places(
    findings: pd.DataFrame, results: Results, sources: Sequence[AtlasSource]
) -> list[list[str]]:
    """Atlases are read only where findings lie in two that everyone shares."""
    assert results.regions is not None
    used = set(results.regions["atlas"][findings.index]) if sources else set()
    shared = [source for source in sources if source.image and source.name in used]
    return places(findings, list(map(load_atlas, shared)) if len(shared) > 1 else [])


def _part(folder: Path, drawn_apart: Path) -> Part:
    about = folder / "about.json"
    return Part(
        tables={
            path.stem: read_tsv(path, ["people", "trait", "level"])
            for path in sorted(folder.glob("*.tsv"))
        },
        figures=_pictures(folder) | _pictures(drawn_apart),
        about=json.loads(about.read_bytes()) if about.exists() else {},
    )


def _pictures(folder: Path) -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in sorted(folder.glob("*.png"))}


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
