"""report.html: one file that needs nothing else, and may load nothing else."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from graysift import __version__
from graysift.outliers.methods import ALPHA, MEAN_METHODS, NAMES, TOP
from graysift.report import cohort, findings, heat_map, wording
from graysift.report.methods_text import Section
from graysift.report.results import ComparisonResults, Results

TEMPLATES = Path(__file__).with_name("templates")


def described_columns() -> str:
    """columns.tsv: each stage's description of its own tables, under one header."""
    paths = sorted((TEMPLATES / "columns").glob("*.tsv"))
    parts = [path.read_text(encoding="utf-8").partition("\n") for path in paths]
    return parts[0][0] + "\n" + "".join(rows for _, _, rows in parts)


def render(results: Results, brain_maps: Mapping[str, bytes], methods: list[Section]) -> str:
    """The page. `brain_maps` holds a PNG file for each comparison that has one."""
    script = "".join(
        (TEMPLATES / name).read_text(encoding="utf-8") for name in ("boxplots.js", "report.js")
    )
    comparisons = results.comparisons
    cautions = {name: findings.cautions(results, each) for name, each in comparisons.items()}
    return (
        _environment()
        .get_template("report.html")
        .render(
            results=results,
            cautions=cautions,
            brain_maps=brain_maps,
            methods=methods,
            data=[_for_browser(each, cautions[name]) for name, each in comparisons.items()],
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    worded = (wording.number, wording.whole, wording.p_value, wording.percent, wording.counted)
    environment.filters |= {
        each.__name__: each for each in (*worded, wording.people, wording.listed)
    }
    environment.filters |= {"png": _png_address, "records": _records}
    environment.tests["known"] = pd.notna
    environment.globals.update(
        cohort=cohort,
        findings=findings,
        heat_map=heat_map,
        contrast=findings.contrast,
        method_names=NAMES,
        version=__version__,
        ALPHA=ALPHA,
        TOP=TOP,
    )
    return environment


def _png_address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.reset_index(drop=table.index.name is None).to_dict("records")


def _for_browser(
    comparison: ComparisonResults, cautions: Mapping[str, list[findings.Caution]]
) -> dict[str, Any]:
    """What a click on a region shows. Regions are listed, as a name could be `__proto__`."""
    by_method: dict[str, list[list[str]]] = {region: [] for region in comparison.regions.index}
    for row in comparison.ranking.itertuples():
        ranks = map(wording.whole, (row.rank, row.rank_raw))
        p_values = map(wording.p_value, (row.p, row.q, row.p_fwer))
        outliers = wording.MISSING if row.method in MEAN_METHODS else wording.whole(row.n_outliers)
        statistic = wording.number(row.statistic)
        by_method[row.region].append([NAMES[row.method], statistic, *ranks, *p_values, outliers])
    return {
        "name": comparison.name,
        "colours": list(comparison.colours.items()),
        "panels": comparison.panels,
        "regions": [
            {
                "name": region,
                "methods": rows,
                "cautions": [[note.label, note.text] for note in cautions[region]],
                "plot": comparison.boxplots[region],
            }
            for region, rows in by_method.items()
        ],
    }
