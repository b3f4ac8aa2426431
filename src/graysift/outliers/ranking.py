"""Rank regions by the evidence that a subset of a group is abnormal in them."""

import warnings
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import pandas as pd

from graysift.outliers import tables
from graysift.outliers.comparison import Comparison, join, marked, posterior_chances, prepare
from graysift.outliers.effects.tables import Effects
from graysift.outliers.family import MethodSettings
from graysift.outliers.inference.evidence import Evidence
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.inference.retest import without_flagged
from graysift.outliers.inference.stability import Membership, Stability
from graysift.outliers.outlier_lists import outlier_tables
from graysift.outliers.settings import RankSettings
from graysift.report.shown_ranking import ShownRanking
from graysift.threads import one_blas_thread


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(ShownRanking):
    """The result of `rank_regions`. It prints as a summary; see also `plot` and `plot_brain`.

    Attributes:
        table: A row for each method and region: `statistic` and `rank_raw`, the rank by it; the
            permutation `p`, its Benjamini-Hochberg `q` and Westfall-Young `p_fwer`, and `rank`,
            the rank by `p`; `n_outliers`; the people with a value, `n` and `n_<group>`; and the
            `reason` why there is no statistic, if there is none. Such regions rank last.
            `p_fwer_unflagged` is `p_fwer` without the flagged people.
        outliers: A row for each region, method and outlier, with the person's `group`, `value`
            and, for `mixture`, `probability` of being one. It names only the people of a subset.
        outlier_parts: A function that yields those rows a few regions at a time.
        headline: The method that orders `regions`: `mixture` if it ran, or else the first.
        regions: A row for each region, best first. Beside the headline's columns of `table`, it has
            `finding`, true if both family-wise p are at most 0.05; the `verdict`, `share` and
            `shift` of the `verdict_group`; the `direction` found; `n_methods_top`, how many of
            Pugh's methods have the region in their top 15; and `too_few_to_test`, which marks a
            region of the raw top 15 that has someone 4 robust SDs out, but too few such people to
            be significant. With `stability`, also the columns that docs/methods.md describes.
        effects: A row for each region and compared group: the verdict, and sizes with intervals.
        shift_functions: The difference between the groups at each quantile, in leading regions.
        outside_reference: Who lies beyond the reference group's covariates or sites.
        values: People × regions, as tested.
        groups: The group of each of those people.
        adjusted: Whether `values` are residuals from covariates or blocks, plus the grand mean.
        left_out: The `participant_id` of each person who took no part, and the `reason`.
        flagged: Whether each person who took part was flagged.
        notes: What `rank_regions` warned of.
    """

    table: pd.DataFrame
    outlier_parts: Callable[[], Iterator[pd.DataFrame]]
    headline: str
    regions: pd.DataFrame
    effects: pd.DataFrame
    shift_functions: pd.DataFrame
    outside_reference: pd.DataFrame
    values: pd.DataFrame
    groups: pd.Series
    adjusted: bool
    left_out: pd.DataFrame
    flagged: pd.Series
    notes: list[str]
    _estimates: Effects

    @property
    def deviations(self) -> pd.DataFrame:
        """People × regions: each person's z under the reference model."""
        return self._estimates.deviations

    @cached_property
    def values_by_reference(self) -> pd.DataFrame:
        """People × regions, adjusted by the reference model: what effects and figures show."""
        return self._estimates.values()

    @cached_property
    def outliers(self) -> pd.DataFrame:
        return pd.concat(self.outlier_parts(), ignore_index=True)

    def top_regions(self, raw: bool = False) -> pd.DataFrame:
        """Each method's top 15, by `rank`; by `rank_raw` if `raw`, or if nothing was permuted.

        The column `agreed` names the regions of a row that three or more of Pugh's methods have in
        their top 15. It is empty with 30 regions or fewer, where most would be.
        """
        raw = raw or self.table["rank"].isna().all()
        return tables.top_table(self.table, "rank_raw" if raw else "rank")


def rank_regions(
    values: pd.DataFrame,
    groups: pd.Series,
    *,
    reference: Hashable,
    directions: Mapping[Any, str],
    methods: Sequence[str] | None = None,
    covariates: pd.DataFrame | None = None,
    blocks: pd.Series | None = None,
    where: pd.Series | None = None,
    permutations: int = 10_000,
    seed: int = 0,
    fence: float = 1.0,
    copa_percentile: float = 90,
    stability: int = 0,
    posteriors: pd.DataFrame | None = None,
    flagged: pd.Series | None = None,
    as_given: bool | Collection[Hashable] = False,
    threads: int | None = None,
) -> Ranking:
    """Rank regions by the evidence that some people of a group lie outside the reference group.

    Tables and series are joined by their index, and the order of their rows does not matter.

    Args:
        values: People × regions. A missing cell leaves that person out of that region alone.
        groups: Each person's group.
        reference: The group to compare with.
        directions: For each group to compare, whether its outliers lie "up", "down" or "both".
            Groups that are not named are left out.
        methods: By default `mixture` and Pugh's methods for that number of groups.
        covariates: Columns to adjust for; give numbered categories the dtype `category`. Labels are
            then permuted only among people who were about equally likely to be in each group.
        blocks: Sites or the like, to adjust for and to permute within.
        where: True for the people to include.
        permutations: With 0, there is no `p`, `q`, `p_fwer` or `rank`.
        seed: Of the permutations. Results are the same for any number of `threads`.
        fence: The outliers of OS, ORT and their kin lie this many IQRs beyond the quartile.
        copa_percentile: The percentile of the compared group that COPA looks at.
        stability: The number of draws for judging how stable the headline ranking is; 200 will do.
        posteriors: People × groups, the probabilities of membership, for `stability`.
            A column is named as its group is, or `posterior_<group>`.
        flagged: True for people whose scans are in doubt. They take part, and the test is run
            again without them.
        as_given: Columns of `values` and `covariates` to take as they are; True for all. Others are
            checked as a study's tables are: a code such as −9999 or a word among numbers is
            refused, head size and row numbers are not ranked, and a volume of 0 is missing.
        threads: By default, one for each core.

    Raises:
        InputError: If an argument is not usable, or a covariate all but determines the group.

    Example:
        In synthetic volumes, 12 of 50 patients have lost 4 SDs of one region.

        >>> import numpy as np
        >>> noise = np.random.default_rng(1).normal(size=(100, 3))
        >>> volumes = pd.DataFrame(8 + noise / 2, columns=["caudate", "hippocampus", "putamen"])
        >>> volumes.loc[88:, "hippocampus"] -= 2
        >>> groups = pd.Series(["control"] * 50 + ["mci"] * 50)
        >>> result = rank_regions(volumes, groups, reference="control", directions={"mci": "down"})
        >>> result.regions.query("finding")[["region", "verdict"]]
                region verdict
        0  hippocampus  subset
    """
    settings = RankSettings.checked(
        reference=reference,
        directions=directions,
        methods=methods,
        permutations=permutations,
        seed=seed,
        fence=fence,
        copa_percentile=copa_percentile,
        stability=stability,
    )
    people = choose(
        values, groups, settings, covariates, blocks, where, posteriors, flagged, as_given
    )
    return rank_chosen(people, settings, threads)


class Chosen(NamedTuple):
    """Those who take part. It holds nothing else of the caller's table, which may then be freed."""

    comparison: Comparison
    flagged: pd.Series
    membership: Membership | None


def choose(
    values: pd.DataFrame,
    groups: pd.Series,
    settings: RankSettings,
    covariates: pd.DataFrame | None,
    blocks: pd.Series | None,
    where: pd.Series | None,
    posteriors: pd.DataFrame | None,
    flagged: pd.Series | None,
    as_given: bool | Collection[Hashable],
) -> Chosen:
    """The first half of `rank_regions`."""
    comparison = prepare(values, groups, settings, covariates, blocks, where, as_given, depth=1)
    doubtful = pd.Series(False, comparison.raw.index)
    if flagged is not None:
        doubtful = pd.Series(marked("flagged", flagged, values.index), values.index)[doubtful.index]
    names, membership = settings.names, None
    if settings.stability and posteriors is not None:
        others = (group for group in groups.dropna().unique() if group not in names)
        pool = join(values, groups, (*names, *others), covariates, blocks, where, as_given)
        if pool.raw.index.equals(comparison.raw.index):
            pool = replace(pool, raw=comparison.raw)  # Two copies of a biobank would not fit.
        membership = Membership(pool, posterior_chances(posteriors, pool, names))
    return Chosen(comparison, doubtful, membership)


def rank_chosen(chosen: Chosen, settings: RankSettings, threads: int | None) -> Ranking:
    """The second half."""
    (comparison, doubtful, membership), headline = chosen, settings.headline
    with one_blas_thread():
        evidence = weigh_evidence(comparison, settings, threads)
        unflagged, notes = without_flagged(comparison, evidence, doubtful, threads)
        corrected = tables.corrected_p(comparison, evidence, headline)
        effects = Effects(comparison, settings.ways, corrected)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    table = tables.ranking_table(comparison, evidence, effects, unflagged)
    regions = tables.region_table(comparison, evidence, effects, table, headline)
    if settings.stability:
        steadiness = Stability(comparison, evidence, headline, threads)
        columns = steadiness.table(settings.stability, membership).set_axis(comparison.raw.columns)
        regions = regions.join(columns.reindex(regions["region"]).reset_index(drop=True))
    return Ranking(
        table=table,
        outlier_parts=partial(outlier_tables, comparison, evidence, effects),
        headline=headline,
        regions=regions,
        effects=effects.table,
        shift_functions=effects.shift_functions,
        outside_reference=effects.outside(),
        values=comparison.values,
        groups=comparison.groups,
        adjusted=comparison.adjusted,
        left_out=comparison.left_out,
        flagged=doubtful,
        notes=[*comparison.notes, *notes],
        _estimates=effects,
    )


def weigh_evidence(comparison: Comparison, settings: RankSettings, threads: int | None) -> Evidence:
    """The statistics and their permutation tests, as arrays."""
    methods = tuple(settings.methods)
    return Evidence(
        comparison.values.to_numpy(),
        comparison.codes,
        MethodSettings(methods, settings.ways, settings.fence, settings.copa_percentile),
        Permutations(comparison.strata, settings.permutations, settings.seed, threads),
        threads,
        keep_null=settings.headline if settings.stability else None,
    )
