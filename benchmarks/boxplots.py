"""One region's boxplot as a PNG file, beside a new matplotlib figure of the same content."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.peers import fresh_boxplot
from benchmarks.timing import in_turn
from graysift.report.boxplots import BoxplotFigure
from graysift.report.palette import group_colours
from graysift.report.panels import Sample

REGIONS, PEER_REGIONS = 198, 25


def synthetic_sample(sizes, methods):
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    z = rng.normal(size=(REGIONS, len(codes)))
    outliers = [(z > limit) & (codes > 0) for limit in np.linspace(0, 2, len(methods))]
    return Sample(
        ids=list(map(str, range(len(codes)))),
        regions=[f"aal.Region_{number}_L" for number in range(REGIONS)],
        groups=["middle", "high", "low"][: len(sizes)],
        codes=codes,
        values=(10 + z) * rng.uniform(1e-4, 1e-3, (REGIONS, 1)),
        methods=methods,
        packed_outliers=np.packbits(outliers, axis=-1),
    )


def result(region):
    return (
        f"Mixture statistic 1.{region}, rank {region}: p = 0.{region}, q = 0.5, family-wise p = 1"
    )


def ours(sample, folder):
    figure = BoxplotFigure(sample, group_colours(sample.groups))
    for region in range(REGIONS):
        figure.show(region, result(region), "mL / mL of ICV")
        figure.save(folder / f"{region}.png")


def fresh(sample, folder):
    members = {group: sample.codes == code for code, group in enumerate(sample.groups)}
    for region in range(PEER_REGIONS):
        by_group = {group: sample.values[region, people] for group, people in members.items()}
        outliers = {
            (method, group): sample.is_outlier(method, region)[members[group]]
            for method in sample.methods
            for group in sample.groups[1:]
        }
        path = folder / f"fresh{region}.png"
        fresh_boxplot.draw(path, sample.regions[region], result(region), by_group, outliers)


def compare(sizes, methods):
    sample = synthetic_sample(sizes, methods)
    with tempfile.TemporaryDirectory() as folder:
        works = (partial(work, sample, Path(folder)) for work in (ours, fresh))
        (each, _), (peer, _) = in_turn(*works, rounds=3)
    each, peer = each / REGIONS, peer / PEER_REGIONS
    print(
        f"{' + '.join(map(str, sizes))} people: {each * 1e3:.1f} ms a figure, set-up included; "
        f"a fresh figure {peer * 1e3:.0f} ms: {peer / each:.1f}×"
    )


if __name__ == "__main__":
    compare((103, 103), ["mixture", "copa", "os", "ort", "most", "lsoss"])
    compare((167, 102, 103), ["mixture", "orf", "mg_most", "mg_lsoss"])
