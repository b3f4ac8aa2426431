"""report.html: one file that needs nothing else, and may load nothing else."""

import base64
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from PIL import Image

from graysift import __version__
from graysift.digests import file_digest
from graysift.errors import counted
from graysift.outliers.catalogue import METHODS
from graysift.outliers.methods import ALPHA, TOP
from graysift.report import (
    cohort,
    findings,
    further,
    heat_map,
    page_boxplots,
    png,
    shift_plot,
    wording,
)
from graysift.report.cautions import Caution, cautions
from graysift.report.comparison_text import beyond_reference
from graysift.report.methods_text import Section
from graysift.report.region_names import readable, readable_names
from graysift.report.results import ComparisonResults, Results

TEMPLATES = Path(__file__).with_name("templates")
SHADED = 0.16
"""Bytes a pixel in a PNG file. Lines and dots take about 0.1, and brains 0.25."""


def described_columns() -> str:
    """columns.tsv: each stage's description of its own tables, under one header."""
    paths = sorted((TEMPLATES / "columns").glob("*.tsv"))
    parts = [path.read_text(encoding="utf-8").partition("\n") for path in paths]
    return parts[0][0] + "\n" + "".join(rows for _, _, rows in parts)


def render(results: Results, methods: list[Section]) -> str:
    script = "".join(
        (TEMPLATES / name).read_text(encoding="utf-8") for name in ("boxplots.js", "report.js")
    )
    comparisons = results.comparisons
    notes = {
        name: cautions(results, each, results.identifiers) for name, each in comparisons.items()
    }
    names = readable_names([] if results.regions is None else results.regions.index)
    environment = _environment()
    environment.filters["readable"] = lambda region: names.get(region) or readable(region)
    return environment.get_template("report.html").render(
        results=results,
        cautions=notes,
        stories={name: findings.story(each) for name, each in comparisons.items()},
        methods=methods,
        data=[_for_browser(each, notes[name], len(notes)) for name, each in comparisons.items()],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # which would take longer than it saves
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Compiled templates are kept in a private temporary folder. They hold no one's data.
    with suppress(OSError, RuntimeError):
        pattern = f"graysift-{file_digest(__file__)}-%s"
        environment.bytecode_cache = FileSystemBytecodeCache(pattern=pattern)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    worded = (wording.number, wording.whole, wording.p_value, wording.percent, counted)
    environment.filters |= {
        each.__name__: each for each in (*worded, wording.sds, wording.people, wording.listed)
    }
    environment.filters |= {"picture": _picture_address, "address": _address, "records": _records}
    environment.tests["known"] = pd.notna
    environment.globals.update(
        cohort=cohort,
        findings=findings,
        heat_map=heat_map,
        shift_plot=shift_plot,
        stages=further.STAGES,
        contrast=findings.contrast,
        beyond_reference=beyond_reference,
        agreed=_agreed,
        surviving=_surviving,
        METHODS=METHODS,
        version=__version__,
        ALPHA=ALPHA,
        TOP=TOP,
    )
    return environment


def _picture_address(figure: bytes) -> str:
    """A figure at about half its file's size: as JPEG if it is shaded, or else in 256 colours."""
    pixels = np.ascontiguousarray(png.decode(figure))
    height, width, _ = pixels.shape
    if len(figure) > SHADED * width * height:
        picture = Image.frombuffer("RGBX", (width, height), pixels, "raw", "RGBX", 0, 1)
        picture.save(file := BytesIO(), "jpeg", quality=72, subsampling=0)
        return _address(file.getvalue(), "jpeg")
    # Nine pixels in ten are white, and need no search.
    inked = np.flatnonzero(pixels.view(np.uint32) != 0xFFFFFFFF)
    ink = Image.fromarray(pixels.reshape(1, -1, 4).take(inked, axis=1))
    fewer = ink.quantize(255, Image.Quantize.FASTOCTREE)
    places = np.zeros(height * width, np.uint8)
    places[inked] = 1 + np.asarray(fewer)[0]
    palette = bytes([255, 255, 255, *(fewer.getpalette() or ())[: 3 * 255]])
    return _address(png.encode(places.reshape(height, width), palette=palette))


def _address(picture: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.reset_index(drop=table.index.name is None).to_dict("records")


def _agreed(top: pd.DataFrame) -> set[str]:
    """The regions that a top-15 table names in its column `agreed`. A name may hold a comma."""
    rows = top.dropna(subset="agreed").drop(columns="rank").to_dict("records")
    return {
        region
        for row in rows
        for method, region in row.items()
        if method != "agreed" and f", {region}, " in f", {row['agreed']}, "
    }


def _surviving(comparison: ComparisonResults) -> set[tuple[str, str]]:
    """Each method and region that survives correction, with and without the flagged people."""
    ranking = comparison.ranking
    rows = ranking[(ranking["p_fwer"] <= ALPHA) & ~(ranking["p_fwer_unflagged"] > ALPHA)]
    return set(zip(rows["method"], rows["region"], strict=True))


def _for_browser(
    comparison: ComparisonResults, notes: Mapping[str, list[Caution]], comparisons: int
) -> dict[str, Any]:
    """What a click on a region shows. Regions are listed, as a name could be `__proto__`."""
    shown, ranking = comparison.shown.index, comparison.ranking
    by_method: dict[str, list[list[str]]] = {region: [] for region in shown}
    for row in ranking[ranking["region"].isin(shown)].to_dict("records"):
        by_method[row["region"]].append(_method_row(row))
    units = {region: comparison.units[region] for region in shown}
    plots = page_boxplots.plots(comparison.sample, units, comparisons)
    found = set(comparison.findings.index)
    return {
        "name": comparison.name,
        "colours": list(comparison.colours.items()),
        "panels": page_boxplots.panels(comparison.sample),
        "regions": [
            {
                "key": region,
                "name": comparison.names[region],
                "finding": findings.statement(comparison, region) if region in found else "",
                "methods": rows,
                "cautions": [[note.label, note.text] for note in notes[region]],
                "plot": plots[region],
            }
            for region, rows in by_method.items()
        ],
    }


def _method_row(row: Mapping[Any, Any]) -> list[str]:
    method = METHODS[row["method"]]
    cells = [
        wording.number(row["statistic"]),
        *(wording.whole(row[name]) for name in ("rank", "rank_raw")),
        *(wording.p_value(row[name]) for name in ("p", "q", "p_fwer")),
        wording.whole(row["n_outliers"] if method.names_outliers else None),
    ]
    return [
        method.label,
        *(cell if pd.notna(row["statistic"]) else wording.MISSING for cell in cells),
    ]
