"""The methods section of a paper, worded from the settings that ran."""

import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from graysift import __version__
from graysift.outliers.methods import ALPHA, NAMES, TOP
from graysift.report import trajectory_text
from graysift.report.findings import contrast
from graysift.report.results import ComparisonResults, GroupingResults, Results
from graysift.report.wording import counted, listed, people

Section = tuple[str, list[str]]
"""A heading and its paragraphs."""

LIBRARIES = ("snakemake", "numpy", "scipy", "pandas", "numba", "nibabel", "matplotlib")

_SOURCES = {
    "mixture": "graysift's mixture statistic",
    "t": "Student's pooled-variance t",
    "copa": "COPA (Tomlins et al., 2005)",
    "os": "the outlier sum (OS; Tibshirani & Hastie, 2007)",
    "ort": "the outlier robust t (ORT; Wu, 2007)",
    "most": "the maximum ordered subset t (MOST; Lian, 2008)",
    "lsoss": "LSOSS (Wang & Rekaya, 2010)",
    "modified_lsoss": "modified LSOSS (Pugh, 2013)",
    "tort": "the truncated ORT (TORT), as read from equation 6 of Obikee & Okoli (n.d.)",
    "modified_z": "the sum of modified Z-scores beyond 3.5 (Obikee & Okoli, n.d.)",
    "f": "the one-way ANOVA F",
    "orf": "the outlier robust F (ORF; Liu & Wu, 2007)",
    "of": "the outlier F (OF; Liu & Wu, 2007)",
    "mg_most": "multi-group MOST (Pugh, 2013)",
    "mg_lsoss": "multi-group LSOSS (Pugh, 2013)",
    "modified_mg_lsoss": "modified multi-group LSOSS (Pugh, 2013)",
}
_FENCED = ("os", "ort", "tort", "orf", "of")

_REFERENCES = {
    "Benjamini & Hochberg, 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery "
    "rate: a practical and powerful approach to multiple testing. Journal of the Royal Statistical "
    "Society B 57(1), 289–300.",
    "Lian, 2008": "Lian H (2008). MOST: detecting cancer differential gene expression. "
    "Biostatistics 9(3), 411–418.",
    "Liu & Wu, 2007": "Liu F, Wu B (2007). Multi-group cancer outlier differential gene expression "
    "detection. Computational Biology and Chemistry 31(2), 65–71.",
    "Obikee & Okoli": "Obikee AC, Okoli CN (n.d.). Evaluation of some outlier detection methods "
    "based on real life data application.",
    "Pugh, 2013": "Pugh NA (2013). The use of multiple group outlier detection methods to identify "
    "informative brain regions in magnetic resonance images. PhD thesis, University of Pittsburgh.",
    "Rorden & Brett, 2000": "Rorden C, Brett M (2000). Stereotaxic display of brain lesions. "
    "Behavioural Neurology 12(4), 191–200.",
    "Tibshirani & Hastie, 2007": "Tibshirani R, Hastie T (2007). Outlier sums for differential "
    "gene expression analysis. Biostatistics 8(1), 2–8.",
    "Tomlins et al., 2005": "Tomlins SA, et al. (2005). Recurrent fusion of TMPRSS2 and ETS "
    "transcription factor genes in prostate cancer. Science 310(5748), 644–648.",
    "Tzourio-Mazoyer et al., 2002": "Tzourio-Mazoyer N, et al. (2002). Automated anatomical "
    "labeling of activations in SPM using a macroscopic anatomical parcellation of the MNI MRI "
    "single-subject brain. NeuroImage 15(1), 273–289.",
    "Wang & Rekaya, 2010": "Wang Y, Rekaya R (2010). LSOSS: detection of cancer outlier "
    "differential gene expression. Biomarker Insights 5, 69–78.",
    "Westfall & Young, 1993": "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing: "
    "Examples and Methods for p-Value Adjustment. Wiley.",
    "ORT; Wu, 2007": "Wu B (2007). Cancer outlier differential gene expression detection. "
    "Biostatistics 8(3), 566–575.",
}
_MAPS = {
    "modulated": "modulated gray-matter maps in MNI space",
    "modulated_nonlinear": "gray-matter maps in MNI space, modulated for the nonlinear warp only",
    "unmodulated": "unmodulated gray-matter maps in MNI space, and so reflect concentration",
    "native": "gray-matter maps in native space",
}
_BUILTIN = {
    "aal": "the AAL atlas ({}; Tzourio-Mazoyer et al., 2002)",
    "brodmann": "MRIcron's Brodmann atlas, split at the midline ({}; Rorden & Brett, 2000)",
}
_HEAD_SIZE = {
    "ratio": "Each value was divided by the person's intracranial volume (ICV).",
    "residual": "Each region was regressed on intracranial volume (ICV) across everyone measured, "
    "and taken at the mean ICV.",
    "none": "Values were not divided by, or regressed on, intracranial volume at this step.",
}


def methods_sections(results: Results) -> list[Section]:
    worded = [("Regional measures", _measures(results))] if results.scans is not None else []
    for name, grouping in results.groupings.items():
        sentences = (
            trajectory_text.methods(grouping) if grouping.fit else _column_groups(results, grouping)
        )
        worded.append((f"Groups: {name}", sentences))
    for name, comparison in results.comparisons.items():
        worded.append((f"Comparison: {name}", _comparison(results, comparison)))
    sections = [(heading, [" ".join(sentences)]) for heading, sentences in worded]
    sections.append(("Software", list(_software(results))))
    text = " ".join(paragraph for _, paragraphs in sections for paragraph in paragraphs)
    references = _REFERENCES | trajectory_text.REFERENCES
    cited = sorted(reference for key, reference in references.items() if key in text)
    return [*sections, ("References", cited)] if cited else sections


def as_text(sections: list[Section]) -> str:
    blocks = [[f"{heading}\n{'-' * len(heading)}", *paragraphs] for heading, paragraphs in sections]
    return "\n\n".join(block for section in blocks for block in section) + "\n"


def _measures(results: Results) -> Iterator[str]:
    assert results.regions is not None
    config, measured = results.config, len(results.with_status("ok", "flagged"))
    if config["images"]:
        yield f"Regional volumes of {people(measured)} came from {_MAPS[config['images']['kind']]}."
        yield from _extraction(results)
    else:
        regions = counted(len(results.regions), "regional measure")
        yield f"Ready-made tables gave {regions} of {people(measured)}."
    yield from _selection(results, (config["images"] or config["measures"])["where"])
    failed, flagged = (len(results.with_status(status)) for status in ("failed", "flagged"))
    yield (
        f"Automatic checks left out {people(failed) if failed else 'nobody'}, and flagged "
        + (f"{people(flagged)}, who stayed in the analysis." if flagged else "nobody.")
    )
    if results.excluded:
        yield f"The study's own list of exclusions held {people(len(results.excluded))}."
    yield _HEAD_SIZE[config["icv"]["method"]]


def _extraction(results: Results) -> Iterator[str]:
    assert results.regions is not None
    images, sizes = results.config["images"], results.regions["atlas"].value_counts()
    atlases = []
    for name, atlas in results.config["atlases"].items():
        regions = counted(sizes.get(name, 0), "region")
        if atlas == "builtin":
            atlases.append(_BUILTIN[name].format(regions))
        elif "image" in results.checksums[name]:
            split = ", split at the midline" if atlas["split_hemispheres"] else ""
            atlases.append(f"the atlas “{name}”{split} ({regions})")
        else:
            atlases.append(f"each person's own label image “{name}” ({regions})")
    yield f"Regions were those of {listed(atlases)}."
    if images["label"] is not None:
        summed = f"the voxels labelled {images['label']}"
    elif images["threshold"] is not None:
        summed = f"the voxels above {images['threshold']:g}"
    else:
        summed = "the map's values"
    yield f"A region's volume was the sum of {summed} within it, times the volume of a voxel."
    if images["deformation"]:
        yield "MNI atlases were carried to native space by each person's own deformation field."
    else:
        yield "Maps were not resampled: a voxel counted by the fraction of it inside the region."


def _selection(results: Results, where: Mapping[str, Any]) -> Iterator[str]:
    conditions = []
    for column, wanted in where.items():
        if isinstance(wanted, dict):
            ends = (("≥", wanted["min"]), ("≤", wanted["max"]))
            conditions += [f"{column} {sign} {end:.12g}" for sign, end in ends if end is not None]
        elif results.would_identify(wanted):
            conditions.append(f"{column} in a list of {len(wanted):,}")
        else:
            conditions.append(f"{column} = {' or '.join(wanted)}")
    if conditions:
        yield f"Only people with {listed(conditions)} were included."


def _column_groups(results: Results, grouping: GroupingResults) -> Iterator[str]:
    levels = [value for values in (grouping.settings["levels"] or {}).values() for value in values]
    private = results.would_identify(levels)
    groups = [
        f"“{row.group}” ({'' if private else f'{row.definition}; '}n = {row.n:,})"
        for row in grouping.groups.itertuples()
    ]
    yield f"People were grouped by “{grouping.settings['column']}” into {listed(groups)}."


def _comparison(results: Results, comparison: ComparisonResults) -> Iterator[str]:
    settings = comparison.settings
    yield (
        f"Following the outlier approach to regional analysis (Pugh, 2013), we looked in each of "
        f"{counted(len(comparison.regions), 'region')} for {contrast(comparison)}, in some or all "
        "of the people."
    )
    yield from _selection(results, settings["where"])
    if untested := len(comparison.regions) - len(comparison.tested):
        yield f"Of these regions, {untested:,} could not be tested."
    if comparison.tested.empty:
        return
    yield from _adjustment(comparison)
    yield from _statistics(comparison)
    if not comparison.permuted:
        yield "No permutations were run, so regions were ordered by the statistic, with no test."
        return
    yield (
        f"P-values came from {counted(settings['permutations'], 'random permutation')} of the "
        "group labels, the same for every region, and regions were ranked by them. For each "
        "statistic, across this comparison's regions, the family-wise error rate was controlled by "
        f"step-down min-p (Westfall & Young, 1993) at {ALPHA}, and the false discovery rate was "
        "reported beside it (Benjamini & Hochberg, 1995). No correction was made across statistics "
        "or comparisons."
    )
    if "rank_low" in comparison.regions and settings["stability"]:
        yield from _stability(comparison)


def _adjustment(comparison: ComparisonResults) -> Iterator[str]:
    covariates, blocks = comparison.settings["covariates"], comparison.settings["blocks"]
    terms = [f"{listed(covariates)} (with the square of any numeric one)"] if covariates else []
    terms += [f"a mean for each level of {blocks}"] if blocks else []
    if terms:
        yield (
            f"Values were first adjusted for {' and '.join(terms)}, by least squares on everyone "
            "in the comparison, without the group."
        )
    within = [f"levels of {blocks}"] if blocks else []
    within += ["small strata of like propensity for the group"] if covariates else []
    if within and comparison.permuted:
        yield f"Labels were permuted only within {', and there within '.join(within)}."


def _statistics(comparison: ComparisonResults) -> Iterator[str]:
    settings, headline = comparison.settings, comparison.headline
    if headline == "mixture":
        yield (
            "The primary statistic was graysift's mixture statistic: the log Bayes factor of “a "
            "share of the group is shifted” against “nobody is”, averaged over shares, shifts and "
            "shapes of the distribution"
            + (", and over the sets of affected groups" if len(settings["directions"]) > 1 else "")
            + ". Outliers were the people with a posterior probability above 0.5 of being shifted."
        )
    else:
        yield f"The primary statistic was {_SOURCES[headline]}."
    if others := [_SOURCES[method] for method in settings["methods"] if method != headline]:
        yield f"We also computed {listed(others)}."
    if fenced := [NAMES[method] for method in settings["methods"] if method in _FENCED]:
        yield f"The fence of {listed(fenced)} lay {settings['fence']:g} × IQR beyond the quartile."
    if "copa" in settings["methods"]:
        yield f"COPA used percentile {settings['copa_percentile']:g}."


def _stability(comparison: ComparisonResults) -> Iterator[str]:
    draws = comparison.settings["stability"]
    yield (
        f"The primary ranking's stability was judged from {counted(draws, 'bootstrap sample')} "
        f"(an interval for each rank, and the chance of a place in the top {TOP}), and by leaving "
        "out each leading region's most influential person."
    )
    if comparison.regions.filter(like="_membership").notna().any(axis=None):
        yield (
            f"It was also repeated over {counted(draws, 'draw')} of the groups from their "
            "posterior probabilities."
        )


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
