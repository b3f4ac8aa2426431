"""The methods text of a comparison."""

from collections.abc import Iterator

from graysift.errors import counted
from graysift.outliers.catalogue import METHODS, PUGH_2013
from graysift.outliers.methods import ALPHA, TOP
from graysift.report import cohort
from graysift.report.findings import contrast, summary
from graysift.report.further import further_methods
from graysift.report.results import ComparisonResults, Results
from graysift.report.wording import conditions, listed, people

MOST_FINDINGS = 10
REFERENCES = {
    "Benjamini & Hochberg, 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery "
    "rate: a practical and powerful approach to multiple testing. Journal of the Royal Statistical "
    "Society B 57(1), 289–300.",
    "Pugh, 2013": PUGH_2013[0],
    "Westfall & Young, 1993": "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing: "
    "Examples and Methods for p-Value Adjustment. Wiley.",
}


def paragraphs(results: Results, comparison: ComparisonResults) -> Iterator[str]:
    yield " ".join(_design(results, comparison))
    if comparison.tested.empty:
        return
    yield " ".join([*_statistics(comparison), *_inference(comparison)])
    yield " ".join(_effects(comparison))
    yield from further_methods(comparison)
    if comparison.permuted:
        yield " ".join(
            ["Result, with 95% intervals:", *summary(results, comparison, MOST_FINDINGS)]
        )


def _design(results: Results, comparison: ComparisonResults) -> Iterator[str]:
    yield (
        f"Following the outlier approach to regional analysis (Pugh, 2013), we looked in each of "
        f"{counted(len(comparison.regions), 'region')} for {contrast(comparison)}, in some or all "
        "of the people."
    )
    if where := comparison.settings["where"]:
        yield f"Only people with {conditions(where)} were included."
    step = cohort.comparison_step(comparison, results.with_status("ok", "flagged"))
    if lost := [f"{len(who):,} ({reason})" for reason, who in step.lost.items()]:
        measured = people(step.kept + sum(map(len, step.lost.values())))
        yield f"Of the {measured} measured, we left out {listed(lost)}."
    if (comparison.regions["n"] < len(comparison.members)).any():
        yield "A person with no value in a region was left out of that region alone."
    if untested := len(comparison.regions) - len(comparison.tested):
        yield f"Of the regions, {untested:,} could not be tested."
    if len(comparison.tested):
        yield from _adjustment(comparison)


def _covariates(comparison: ComparisonResults) -> tuple[list[str], list[str]]:
    """The numeric ones, and those that were taken as categories."""
    names, categorical = comparison.settings["covariates"], comparison.settings["categorical"]
    return [n for n in names if n not in categorical], [n for n in names if n in categorical]


def _adjustment(comparison: ComparisonResults) -> Iterator[str]:
    covariates, blocks = comparison.settings["covariates"], comparison.settings["blocks"]
    numeric, categorical = _covariates(comparison)
    factors = [*categorical, *filter(None, [blocks])]
    terms = [f"linear and quadratic terms in {listed(numeric)}"] if numeric else []
    terms += [f"a mean for each level of {listed(factors)}"] if factors else []
    if terms:
        yield (
            "For the test, values were adjusted by a least-squares model with "
            f"{', and '.join(terms)}, fitted to everyone in the comparison without their group."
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
            + "."
        )
    else:
        yield f"The primary statistic was {METHODS[headline].source}."
    methods = {name: METHODS[name] for name in settings["methods"]}
    if others := [method.source for name, method in methods.items() if name != headline]:
        yield f"We also computed {listed(others)}."
    if fenced := [method.label for method in methods.values() if method.fenced]:
        yield f"The fence of {listed(fenced)} lay {settings['fence']:g} × IQR beyond the quartile."
    if "copa" in settings["methods"]:
        yield f"COPA used percentile {settings['copa_percentile']:g}."


def _inference(comparison: ComparisonResults) -> Iterator[str]:
    settings = comparison.settings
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
    if "both" in settings["directions"].values():
        yield (
            "Where both directions were sought, each side was ranked among its own permutations, "
            "and every labelling was scored by its better rank."
        )
    if flagged := comparison.flagged:
        yield (
            f"The test was repeated without the {people(flagged)} whom the checks had flagged, and "
            "a region counted as a finding only if it survived correction both times."
        )
    if "rank_low" in comparison.regions and settings["stability"]:
        yield from _stability(comparison)


def _stability(comparison: ComparisonResults) -> Iterator[str]:
    draws = comparison.settings["stability"]
    chance = f", and the chance of a place in the top {TOP}" if comparison.top_is_selective else ""
    yield (
        f"The primary ranking's stability was judged from {counted(draws, 'bootstrap sample')} "
        f"(an interval for each rank{chance}), and by leaving out each leading region's most "
        "influential person."
    )
    if comparison.regions.filter(like="_membership").notna().any(axis=None):
        yield (
            f"It was also repeated over {counted(draws, 'draw')} of the groups from their "
            "posterior probabilities."
        )


def _effects(comparison: ComparisonResults) -> Iterator[str]:
    yield from _reference_model(comparison)
    yield (
        "Differences of means are given in SDs of the reference group (Glass's Δ), with Welch's "
        "95% intervals. Each person's deviation is their studentised prediction error, put on a "
        "normal scale to allow for skew and heavy tails."
    )
    if not comparison.permuted:
        return
    yield (
        f"Each region with a family-wise p or a false discovery rate of at most {ALPHA} was given "
        "a verdict, from a test of whether the group's tail reached further from its own mean "
        "than the reference's, and from a two-component mixture of shifted and unshifted people. "
        f"The verdict was “subset” if that test gave p ≤ {ALPHA}, and neither a common shift, a "
        "proportional change nor a wider spread explained it; “whole group” if the 95% interval of "
        "the shifted share lay above a half; “wider spread” if both tails grew; and otherwise "
        "“unclear”. Only in a subset were people counted, as those with a probability above 0.5 "
        "of being shifted."
    )


def _reference_model(comparison: ComparisonResults) -> Iterator[str]:
    numeric, categorical = _covariates(comparison)
    terms = [f"a penalised spline in {listed(numeric)}"] if numeric else []
    terms += [f"a mean for each level of {listed(categorical)}"] if categorical else []
    if blocks := comparison.settings["blocks"]:
        terms.append(f"a random offset and a shrunken variance for each level of {blocks}")
    if terms:
        yield (
            "Effect sizes and deviations came from a model of the reference group alone, with "
            f"{', and '.join(terms)}."
        )
    yield from beyond_reference(comparison)


def beyond_reference(comparison: ComparisonResults) -> Iterator[str]:
    """Of whom the reference model can say little, or nothing."""
    outside, settings = comparison.outside_reference, comparison.settings
    lacking = outside["covariate"].isin([*settings["categorical"], settings["blocks"]])
    if len(rows := outside[~lacking]):
        yield (
            f"For {people(rows['participant_id'].nunique())}, the reference model was extended "
            f"past that group's range of {listed(rows['covariate'].unique())}."
        )
    if len(rows := outside[lacking]):
        yield (
            f"Effect sizes and figures leave out {people(rows['participant_id'].nunique())} whose "
            f"{' or '.join(rows['covariate'].unique())} nobody in the reference group had; the "
            "test does not."
        )
