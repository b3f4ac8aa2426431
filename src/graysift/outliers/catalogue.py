"""Every statistic: its names, its source and its formula. To add one, add its record here.

A formula is plain Python, which `published/kernel.py` compiles, so that checking a config imports
no numerical library. x is the reference group and y a compared one. Terms are written for `up`,
since `Side` shows negated values for `down`. A zero scale gives infinity.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from graysift.outliers import published as op

if TYPE_CHECKING:
    from graysift.outliers.published.blocks import Side, Term, Totals
    from graysift.outliers.published.lanes import Lanes


def _no_term(s: Side) -> Term:
    return op.every(0), op.every(0)


def _t(s: Side) -> Term:
    """(mean(y) − mean(x)) / its standard error, from the pooled variance"""
    error = op.sqrt(s.squares * ((1 / s.x.size + 1 / s.y.size) / (s.x.size + s.y.size - 2)))
    return op.ratio(s.mean_y - s.mean_x, error), op.every(0)


def _copa(s: Side) -> Term:
    """(q_r(y) − med) / mad"""
    percentile = op.quantile(s.y, s.plan.copa_quantile)
    least = percentile - op.maximum(s.pooled.grain, 1e-300)
    count = op.count_above(s.y, least) if s.plan.counting else op.every(0)
    return op.ratio(percentile - s.y.sign * s.pooled.median, s.pooled.mad), count


def _os(s: Side) -> Term:
    """Σ (y − med) / mad over y > fence(x and y pooled)"""
    fence = s.pooled.fence_up if s.y.sign > 0 else s.pooled.fence_down
    count = op.count_above(s.y, fence + s.pooled.grain)
    return op.outlier_sum(s.y, count, s.y.sign * s.pooled.median, s.pooled.mad)


def _ort(s: Side) -> Term:
    """Σ (y − median(x)) / mad′ over y > fence(x)"""
    return op.outlier_sum(s.y, s.beyond, s.median_x, s.joint_mad)


def _tort(s: Side) -> Term:
    """ORT, with the mad′ of x and the outliers alone"""
    scale = op.truncated_mad(s.x, s.y, s.beyond, s.work.arms)
    return op.outlier_sum(s.y, s.beyond, s.median_x, scale)


def _modified_z(s: Side) -> Term:
    """Σ z over z > 3.5, where z = 0.6745 (y − median(y)) / MAD(y)"""
    median, scale = op.quantile(s.y, 0.5), op.mad(s.y, s.work.arms) / 0.6745
    count = op.count_above(s.y, median + 3.5 * scale + s.pooled.grain)
    return op.outlier_sum(s.y, count, median, scale)


def _most(s: Side) -> Term:
    """max over k of (Σ top k of (y − median(x)) / mad′ − μ_k) / σ_k, with the mad′ of x and y"""
    y, plan, two_groups = s.y, s.plan, s.plan.groups == 2
    scale = s.joint_mad if two_groups else op.joint_mad(s.x, y, s.work.arms)
    total, best, count = op.every(0), op.every(-op.INFINITY), op.every(0)
    for k in range(y.size):
        total += op.largest(y, k) - s.median_x
        excess = (total - scale * plan.top_mean[y.start + k]) * plan.top_weight[y.start + k]
        if plan.counting:
            count = op.where(excess > best, k + 1, count)
        best = op.maximum(excess, best)
    return op.ratio(best, scale), count


def _lsoss(s: Side) -> Term:
    """k · (mean of the top k − mean(x))"""
    return s.split * (s.mean_top - s.mean_x), s.split


def _modified_lsoss(s: Side) -> Term:
    """mean of the top k − mean(x)"""
    return s.mean_top - s.mean_x, s.split


def _summed(totals: Totals) -> Lanes:
    return totals.terms


def _over_split_sd(totals: Totals) -> Lanes:
    return op.ratio(totals.terms, totals.split_sd)


def _f(totals: Totals) -> Lanes:
    return op.anova(totals.plan, totals.work.sets, -1)


def _outlier_f(totals: Totals) -> Lanes:
    return op.largest_outlier_f(totals.plan, totals.work, totals.row)


class Formula(NamedTuple):
    term: Callable[[Side], Term] = _no_term
    """A compared group's term on one side, and the number of its outliers."""
    needs: tuple[str, ...] = ()
    """The costly parts of `Side` that it reads, out of `published.blocks.Needs`."""
    statistic: Callable[[Totals], Lanes] = _summed


class Method(NamedTuple):
    label: str
    source: str
    """How a methods section names it."""
    formula: Formula | None = None
    references: tuple[str, ...] = ()
    compares: tuple[str, ...] = ("two groups",)
    family: str = "published"
    """Which of `statistics.FAMILIES` computes it."""
    default: bool = True
    fenced: bool = False
    names_outliers: bool = True
    by_verdict: bool = False
    """Whether its outliers are the people of a `subset` verdict, and not its formula's."""
    log_bayes_factor: bool = False


_MORE = ("three or more groups",)
_ORT, _MOST = Formula(_ort, ("joint_mad",)), Formula(_most, ("joint_mad", "top_sums"))
_LSOSS = Formula(_lsoss, ("split",), _over_split_sd)
_MODIFIED_LSOSS = Formula(_modified_lsoss, ("split",), _over_split_sd)

PUGH_2013 = (
    "Pugh NA (2013). The use of multiple group outlier detection methods to identify informative "
    "brain regions in magnetic resonance images. PhD thesis, University of Pittsburgh.",
)
_LIU_WU = (
    "Liu F, Wu B (2007). Multi-group cancer outlier differential gene expression detection. "
    "Computational Biology and Chemistry 31(2), 65–71.",
)
_OBIKEE_OKOLI = (
    "Obikee AC, Okoli CN (2021). Evaluation of some outlier detection methods based on real life "
    "data application. International Journal of Innovative Engineering, Technology & Science "
    "4(1), 1–10.",
)

# fmt: off
METHODS = {
    "mixture": Method(
        "Mixture", "graysift's mixture statistic", compares=("two groups", *_MORE),
        family="mixture", by_verdict=True, log_bayes_factor=True,
    ),
    "t": Method("t", "Student's pooled-variance t", Formula(_t), names_outliers=False),
    "copa": Method(
        "COPA", "COPA (Tomlins et al., 2005)", Formula(_copa, ("pooled",)),
        ("Tomlins SA, et al. (2005). Recurrent fusion of TMPRSS2 and ETS transcription factor "
         "genes in prostate cancer. Science 310(5748), 644–648.",),
    ),
    "os": Method(
        "OS", "the outlier sum (OS; Tibshirani & Hastie, 2007)", Formula(_os, ("pooled",)),
        ("Tibshirani R, Hastie T (2007). Outlier sums for differential gene expression analysis. "
         "Biostatistics 8(1), 2–8.",), fenced=True,
    ),
    "ort": Method(
        "ORT", "the outlier robust t (ORT; Wu, 2007)", _ORT,
        ("Wu B (2007). Cancer outlier differential gene expression detection. Biostatistics 8(3), "
         "566–575.",), fenced=True,
    ),
    "most": Method(
        "MOST", "the maximum ordered subset t (MOST; Lian, 2008)", _MOST,
        ("Lian H (2008). MOST: detecting cancer differential gene expression. Biostatistics 9(3), "
         "411–418.",),
    ),
    "lsoss": Method(
        "LSOSS", "LSOSS (Wang & Rekaya, 2010)", _LSOSS,
        ("Wang Y, Rekaya R (2010). LSOSS: detection of cancer outlier differential gene "
         "expression. Biomarker Insights 5, 69–78.",),
    ),
    "modified_lsoss": Method(
        "Modified LSOSS", "modified LSOSS (Pugh, 2013)", _MODIFIED_LSOSS, PUGH_2013
    ),
    "tort": Method(
        "TORT", "the truncated ORT (TORT), as read from equation 6 of Obikee & Okoli (2021)",
        Formula(_tort), _OBIKEE_OKOLI, default=False, fenced=True,
    ),
    "modified_z": Method(
        "Modified Z", "the sum of modified Z-scores (Iglewicz & Hoaglin, 1993) beyond 3.5, after "
        "Obikee & Okoli (2021)", Formula(_modified_z),
        ("Iglewicz B, Hoaglin DC (1993). How to Detect and Handle Outliers. ASQC Quality Press.",
         *_OBIKEE_OKOLI), default=False,
    ),
    "f": Method("F", "the one-way ANOVA F", Formula(statistic=_f), (), _MORE, names_outliers=False),
    "orf": Method(
        "ORF", "the outlier robust F (ORF; Liu & Wu, 2007)", _ORT, _LIU_WU, _MORE, fenced=True
    ),
    "of": Method(
        "OF", "the outlier F (OF; Liu & Wu, 2007)", Formula(_no_term, ("outliers",), _outlier_f),
        _LIU_WU, _MORE, fenced=True,
    ),
    "mg_most": Method("MG-MOST", "multi-group MOST (Pugh, 2013)", _MOST, PUGH_2013, _MORE),
    "mg_lsoss": Method("MG-LSOSS", "multi-group LSOSS (Pugh, 2013)", _LSOSS, PUGH_2013, _MORE),
    "modified_mg_lsoss": Method(
        "Modified MG-LSOSS", "modified multi-group LSOSS (Pugh, 2013)", _MODIFIED_LSOSS, PUGH_2013,
        _MORE,
    ),
}
# fmt: on
