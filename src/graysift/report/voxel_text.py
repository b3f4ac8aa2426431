"""A comparison's voxel clusters, in words."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from graysift.errors import counted
from graysift.outliers.methods import ALPHA, NAMES
from graysift.report.lines import Line, effect_words
from graysift.report.region_names import readable
from graysift.report.results import ComparisonResults, Part
from graysift.report.wording import listed, number

REFERENCES = {
    "Smith & Nichols, 2009": "Smith SM, Nichols TE (2009). Threshold-free cluster enhancement: "
    "addressing problems of smoothing, threshold dependence and localisation in cluster inference. "
    "NeuroImage 44:83–98.",
}
MOST_LISTED = 100
"""Of each method's clusters, in the page."""

Cluster = Mapping[str, Any]
"""A row of clusters.tsv."""


def lines(comparison: ComparisonResults, part: Part) -> list[Line]:
    clusters = part.tables["clusters"].to_dict("records")
    return [line(comparison, part, cluster) for cluster in clusters if cluster["finding"]]


def line(comparison: ComparisonResults, part: Part, cluster: Cluster) -> Line:
    people = part.tables["people"]
    size = ((people["cluster"] == cluster["cluster"]) & (people["group"] == cluster["group"])).sum()
    place = readable(cluster["region"]) if isinstance(cluster["region"], str) else "No atlas region"
    return Line(
        subject=f"{place}: a voxel cluster of {number(cluster['size_ml'], 2)}\N{NBSP}mL",
        statement=effect_words(cluster, size, comparison.settings["reference"]),
        p_fwer=cluster["p_fwer"],
        p_fwer_unflagged=cluster["p_fwer_unflagged"] if comparison.flagged else float("nan"),
    )


def peak(cluster: Cluster) -> str:
    return ", ".join(str(round(cluster[axis])) for axis in "xyz").replace("-", "−")


def methods(comparison: ComparisonResults, part: Part) -> Iterator[str]:
    settings, tests = comparison.settings["voxels"], part.tables["tests"]
    smoothing, sizes = (
        settings["smoothing"],
        " × ".join(f"{mm:.3g}" for mm in part.about["voxel_mm"]),
    )
    yield (
        "For a voxel-wise test, the maps were "
        + (f"smoothed by {smoothing:g} mm FWHM" if smoothing else "not smoothed any further")
        + " and then corrected and adjusted as the regions were"
        + (
            ", with voxel size as a further covariate."
            if part.about["voxel_size_covariate"]
            else "."
        )
    )
    mask = "in the study's own mask" if settings["mask"] else "with mean gray matter above 0.1"
    yield (
        f"The {listed(NAMES[method] for method in tests['method'])} "
        f"{'statistic was' if len(tests) == 1 else 'statistics were'} computed in the "
        f"{counted(tests['voxels'].iloc[0], 'voxel')} of {sizes} mm {mask} that all maps covered."
    )
    yield (
        "Maps underwent threshold-free cluster enhancement (Smith & Nichols, 2009; tfce "
        f"{version('tfce')}) with 6 neighbours and H = 2: "
        + "; ".join(_ENHANCED[method] for method in tests["method"])
        + "."
    )
    yield (
        f"Family-wise p-values came from the maximum in each of "
        f"{counted(settings['permutations'], 'permutation')}. Clusters are the connected voxels "
        f"with p ≤ {ALPHA}; only those of {NAMES[tests['method'].iloc[0]]} count as findings"
        + (", and only if they remain without the flagged people." if comparison.flagged else ".")
    )
    if len(part.tables["clusters"]):
        yield (
            "Verdicts and sizes were estimated from each person's volume in a cluster, and are "
            "optimistic, since the same data selected it."
        )


_ENHANCED = {
    "mixture": "for the mixture, of √(2 ln BF) where BF exceeded 6, with E = 1 and after "
    "capping the evidence that a voxel gave under any labels",
    "t": "for t, of values above 1, with E = 0.5",
    "f": "for F, of equivalent z-scores above 1, with E = 0.5",
}
