"""`plan_study`: family-wise power against sample size, from one's own reference people."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from concurrent.futures import Executor

import numpy as np
import pandas as pd
from scipy import interpolate, special, stats

from graysift.errors import InputError, suggestion
from graysift.outliers.adjustment.covariates import adjust
from graysift.outliers.comparison import Comparison, join, prepare
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns.background import Background, filled
from graysift.outliers.patterns.search import MOST_CELLS, MOST_REGIONS, Search, searchable
from graysift.outliers.ranking import weigh_evidence
from graysift.outliers.settings import RankSettings
from graysift.progress import track
from graysift.simulation.planning_settings import PlanSettings
from graysift.threads import one_blas_thread, thread_pool

METHODS = ("t", "mixture", "pattern")
FEWEST_PEOPLE = 20


def plan_study(
    values: pd.DataFrame,
    *,
    sizes: Sequence[int] = (25, 50, 100, 200),
    share: float = 0.15,
    shift: float = 2.0,
    regions: Sequence[Hashable] = (),
    direction: str = "down",
    covariates: pd.DataFrame | None = None,
    blocks: pd.Series | None = None,
    studies: int = 100,
    permutations: int = 499,
    seed: int = 0,
    as_given: bool | Collection[Hashable] = False,
    threads: int | None = None,
) -> pd.DataFrame:
    """How often a study of each size would find an effect, corrected over all regions.

    Each simulated study splits your people at random into two groups, and moves a share of one.
    Nobody is used twice in a study: where your people run out, the rest are synthetic, with the
    same distribution in each region and the same correlations.

    Args:
        values: Reference people × all the regions that the study will test.
        sizes: People in each of the two groups.
        share: Of the compared group, who are affected; 1 for everyone.
        shift: How far they move, in SDs.
        regions: Where they move, all at once. By default one region, drawn anew for each study.
        direction: "up" or "down", as planted and tested. "both" plants down, and tests both sides.
        covariates, blocks: To take out of the values first.
        studies: Simulated for each size.
        permutations: In each of those.
        seed: Results are the same for any number of `threads`.
        as_given: See `rank_regions`.

    Returns:
        A row for each `size` and `method` (`t`, `mixture`, `pattern`): the `power`, which is the
        share of studies with a planted region found at a family-wise p of at most 0.05, and its
        95% interval, `power_low` to `power_high`. `.attrs["people"]` counts the real people.

    Raises:
        InputError: If an argument is not usable, or there are fewer than 20 people.

    Example:
        >>> from graysift.simulation.planted import example
        >>> controls = example()[0].head(80)
        >>> planted = ["region_0", "region_1", "region_2"]
        >>> power = plan_study(controls, sizes=[80], shift=3, regions=planted, studies=5)
        >>> power.set_index("method").loc["pattern", ["size", "power"]].tolist()
        [80.0, 1.0]
    """
    settings = PlanSettings.checked(
        sizes=sizes,
        share=share,
        shift=shift,
        regions=regions,
        direction=direction,
        studies=studies,
        permutations=permutations,
        seed=seed,
    )
    everyone = pd.Series(0, values.index if isinstance(values, pd.DataFrame) else [])
    joined = join(values, everyone, (0,), covariates, blocks, None, as_given)
    for note in joined.notes:
        warnings.warn(note, stacklevel=2)
    usable = _usable(joined, settings)
    planted = usable.columns.get_indexer(pd.Index(settings.regions).unique())
    rows = []
    with one_blas_thread(), thread_pool(threads) as pool:
        population = Population(usable.to_numpy(), np.random.default_rng(settings.seed))
        for size in sorted(set(settings.sizes)):
            found = np.zeros(len(METHODS), dtype=int)
            for study in track(range(settings.studies), f"Studies of {size:,} + {size:,}"):
                rng = np.random.default_rng([settings.seed, size, study])
                where = planted if planted.size else rng.integers(usable.shape[1], size=1)
                found += _finds(population.draw(2 * size, rng), where, settings, rng, pool, threads)
            for method, count in zip(METHODS, found, strict=True):
                interval = stats.binomtest(count, settings.studies).proportion_ci(method="wilson")
                rows.append((size, method, count / settings.studies, *interval))
    table = pd.DataFrame(rows, columns=["size", "method", "power", "power_low", "power_high"])
    table.attrs["people"] = len(usable)
    return table


def _usable(joined: Comparison, settings: PlanSettings) -> pd.DataFrame:
    """The adjusted values of the regions that can be tested."""
    raw, (people, regions) = joined.raw, joined.raw.shape
    if people < FEWEST_PEOPLE:
        raise InputError(f"values: planning needs {FEWEST_PEOPLE} people, and there are {people}.")
    if regions > MOST_REGIONS or max(2 * max(settings.sizes), people) * regions > MOST_CELLS:
        raise InputError(
            f"values: planning takes at most {MOST_REGIONS:,} regions, and {MOST_CELLS:,} cells in "
            "a study. Choose fewer regions or smaller sizes."
        )
    cells = adjust(raw.to_numpy(), joined.covariates, joined.blocks)
    usable = pd.DataFrame(cells, raw.index, raw.columns).loc[:, searchable(cells, joined.codes)]
    for region in settings.regions:
        if region not in raw:
            near = suggestion(str(region), map(str, raw.columns))
            raise InputError(f"regions: there is no region `{region}`.{near}")
        if region not in usable:
            raise InputError(f"regions: `{region}` is constant or mostly missing. Choose another.")
    if usable.shape[1] < 2:
        raise InputError(
            "values: planning needs two regions that vary. Give all that you will test."
        )
    return usable


class Population:
    """Real people, in SDs, and as many more like them as a study needs.

    The others come from a Gaussian copula: normal draws with the covariance of the real people's
    normal scores, put through each region's own quantiles, which go on straight past the extremes.
    """

    def __init__(self, values: np.ndarray, rng: np.random.Generator) -> None:
        self._real = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0, ddof=1)
        known = np.isfinite(values).sum(axis=0)
        normal = special.ndtri((stats.rankdata(values, axis=0, nan_policy="omit") - 0.5) / known)
        complete = filled(normal.astype(np.float32), rng)[1]
        covariance = np.linalg.inv(Background.of(complete, (-4, 4)).precision.astype(float))
        root = np.linalg.cholesky(covariance)
        self._root = root / np.linalg.norm(root, axis=1, keepdims=True)
        self._quantiles = []
        for column, count in zip(np.sort(self._real, axis=0).T, known, strict=True):
            scores = special.ndtri((np.arange(count) + 0.5) / count)
            ends = np.r_[column[0] - 10, column[:count], column[count - 1] + 10]
            knots = np.r_[scores[0] - 10, scores, scores[-1] + 10]
            self._quantiles.append(interpolate.make_interp_spline(knots, ends, k=1))

    def draw(self, people: int, rng: np.random.Generator) -> np.ndarray:
        """That many different people, in a random order."""
        real = self._real[rng.permutation(len(self._real))[:people]]
        if len(real) == people:
            return real
        normal = self._root @ rng.standard_normal((len(self._root), people - len(real)))
        more = np.column_stack([of(z) for of, z in zip(self._quantiles, normal, strict=True)])
        more[np.isnan(real[rng.integers(len(real), size=len(more))])] = np.nan
        return rng.permutation(np.vstack([real, more]))


def _finds(
    values: np.ndarray,
    planted: np.ndarray,
    settings: PlanSettings,
    rng: np.random.Generator,
    pool: Executor,
    threads: int | None,
) -> list[bool]:
    """Plant the effect in the second half of `values`. Does each method find a planted region?"""
    codes, seed = np.arange(len(values)) // (len(values) // 2), int(rng.integers(2**31))
    affected = max(1, round(settings.share * len(values) / 2))
    values[-affected:, planted] += settings.shift * (1 if settings.direction == "up" else -1)
    test = RankSettings.checked(
        reference=0,
        directions={1: settings.direction},
        methods=METHODS[:2],
        permutations=settings.permutations,
        seed=seed,
    )
    study = prepare(pd.DataFrame(values), pd.Series(codes), test, as_given=True)
    by_region = [any(p[planted] <= ALPHA) for p in weigh_evidence(study, test, threads).p_fwer]
    if searchable(values, codes).sum() < 2:
        return [*by_region, False]
    search = Search(values, codes, study.strata, test.ways, seed).run(test.permutations, pool)
    is_planted = np.isin(np.flatnonzero(search.regions), planted)
    found = (each.description for each in search.patterns if each.p <= ALPHA)
    return [*by_region, any((each.chances.sum(axis=0)[is_planted] > 0.5).any() for each in found)]
