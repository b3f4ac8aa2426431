"""Whether the headline ranking would hold with other people, one person fewer, or other groups.

Draws are judged against the main run's permutations, so none are nested.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from graysift.outliers.adjustment.covariates import adjuster
from graysift.outliers.comparison import Comparison
from graysift.outliers.family import MethodSettings
from graysift.outliers.inference.evidence import Columns, Evidence, Known
from graysift.outliers.methods import ALPHA, TOP, top_is_telling
from graysift.outliers.statistics import CELLS_AT_ONCE, panels, slices
from graysift.progress import track
from graysift.threads import one_blas_thread, thread_pool

FAR_WEAKER = 10
"""One person carries a result only if, without them, p is above 0.05 and this many times larger."""

# Each kind of draw has its own random stream, apart from those of the permutations.
_BOOTSTRAP, _MEMBERSHIP = 1, 2


@dataclass(frozen=True)
class Membership:
    """Everyone who could be drawn into a comparison, with their values not yet adjusted."""

    pool: Comparison
    chances: np.ndarray
    """People × the comparison's groups. What is left of 1 is the chance of taking no part."""


class Stability:
    """The stability columns of `regions.tsv`, each in the order of the comparison's regions."""

    def __init__(
        self, comparison: Comparison, evidence: Evidence, headline: str, threads: int | None
    ) -> None:
        assert evidence.null is not None
        self._comparison, self._null, self._threads = comparison, evidence.null, threads
        self._values, self._codes = comparison.values.to_numpy(), comparison.codes
        self._permutations, self._every_side = evidence.permutations, evidence.every_side
        self._settings = evidence.settings._replace(methods=(headline,))
        method = evidence.settings.methods.index(headline)
        self._p, self._p_fwer = evidence.p[method], evidence.p_fwer[method]
        self._sides, self._side = self._settings.sides(), evidence.side[method]
        self._tested = ~np.isnan(self._p)
        own = self._by_chunk(lambda chunk: self._values[:, chunk], self._codes)
        self._level = self._null.observed - own

    def table(self, draws: int, membership: Membership | None) -> pd.DataFrame:
        columns = self._bootstrap(draws) | self._without_one()
        if membership is not None:
            columns |= self._regrouped(draws, membership)
        table = pd.DataFrame(columns).astype({"carried_by_one": "boolean"})
        return table.where(pd.Series(self._tested), axis=0)

    def _bootstrap(self, draws: int) -> dict[str, np.ndarray]:
        """Resample the people of each group, with replacement."""
        groups = [np.flatnonzero(self._codes == g) for g in np.unique(self._codes)]

        def draw(rng: np.random.Generator) -> np.ndarray:
            people = np.empty(len(self._codes), dtype=np.intp)
            for group in groups:  # Sorted, so that a region is read from end to end.
                people[group] = np.sort(rng.choice(group, len(group)))
            return self._by_chunk(partial(_of_people, self._values, people), self._codes)

        ranks = self._ranks(self._statistics(draw, draws, _BOOTSTRAP))
        return {
            "rank_low": np.quantile(ranks, 0.025, axis=0, method="lower"),
            "rank_high": np.quantile(ranks, 0.975, axis=0, method="higher"),
            "top15_chance": self._chance_of_top(ranks),
        }

    def _regrouped(self, draws: int, membership: Membership) -> dict[str, np.ndarray]:
        """Draw everyone's group from their posterior probabilities, and adjust those drawn."""
        pool, cumulative = membership.pool, membership.chances.cumsum(axis=1)
        values = pool.raw.to_numpy()

        def draw(rng: np.random.Generator) -> np.ndarray:
            codes = (rng.random((len(cumulative), 1)) >= cumulative).sum(axis=1)
            people = np.flatnonzero(codes < cumulative.shape[1])
            covariates = None if pool.covariates is None else pool.covariates.iloc[people]
            blocks = None if pool.blocks is None else pool.blocks.iloc[people]
            adjust = adjuster(covariates, blocks, len(people))
            return self._by_chunk(
                lambda chunk: adjust(_of_people(values, people, chunk)), codes[people]
            )

        statistics = self._statistics(draw, draws, _MEMBERSHIP)
        survives = self._null.survives(statistics, ALPHA, known=self._p_fwer <= ALPHA)
        return {
            "top15_chance_membership": self._chance_of_top(self._ranks(statistics)),
            "significant_chance_membership": survives.mean(axis=0),
        }

    def _ranks(self, statistics: np.ndarray) -> np.ndarray:
        some_draws = slices(len(statistics), CELLS_AT_ONCE // statistics.shape[1])
        return np.vstack([self._null.ranks(statistics[draws]) for draws in some_draws])

    def _chance_of_top(self, ranks: np.ndarray) -> np.ndarray:
        return np.where(top_is_telling(self._tested.sum()), (ranks <= TOP).mean(axis=0), np.nan)

    def _without_one(self) -> dict[str, np.ndarray]:
        """Test again, with each leading region's most influential person left out of it.

        Those regions are permuted anew: the main run's statistics hold that person's value, and
        would hide whatever evidence is left.
        """
        leading = (self._p <= ALPHA) | (self._null.ranks(self._null.observed) <= TOP)
        leading &= self._tested
        regions, values = np.flatnonzero(leading), self._values
        names, left_out = np.full(len(leading), None), np.full(len(leading), -1)
        for chunk in slices(len(regions), CELLS_AT_ONCE // max(1, len(values))):
            weigh = partial(self._on_own_side, codes=self._codes, regions=regions[chunk])
            people = _most_influential(values[:, regions[chunk]], self._codes, weigh)
            left_out[regions[chunk]] = people
            names[regions[chunk]] = self._comparison.values.index[people]
        everyone = np.arange(len(values))
        fewer = Columns(
            values.shape,
            lambda some: np.where(everyone == left_out[some, None], np.nan, values.T[some]).T,
        )
        known = None if self._every_side is None else Known(self._every_side, ~leading)
        again = Evidence(
            fewer, self._codes, self._settings, self._permutations, self._threads, known=known
        )
        p, p_fwer = again.p[0], again.p_fwer[0]
        lost = ~(p <= np.maximum(ALPHA, FAR_WEAKER * self._p))
        return {
            "most_influential": names,
            "p_without_one": np.where(leading, p, np.nan),
            "p_fwer_without_one": np.where(leading, p_fwer, np.nan),
            "carried_by_one": lost & (self._p <= ALPHA),
        }

    def _statistics(
        self, draw: Callable[[np.random.Generator], np.ndarray], draws: int, stream: int
    ) -> np.ndarray:
        """Draws × regions, on the scale of the main run's permutations."""
        seeds = np.random.SeedSequence(self._permutations.seed, spawn_key=[stream]).spawn(draws)
        with one_blas_thread(), thread_pool(self._threads) as pool:
            drawn = pool.map(draw, map(np.random.default_rng, seeds))
            return np.array(list(track(drawn, "Judging stability", draws))) + self._level

    def _by_chunk(self, values_of: Callable[[slice], np.ndarray], codes: np.ndarray) -> np.ndarray:
        chunks = slices(len(self._tested), CELLS_AT_ONCE // max(1, len(codes)))
        return np.concatenate([self._on_own_side(values_of(c), codes, c) for c in chunks])

    def _on_own_side(
        self, values: np.ndarray, codes: np.ndarray, regions: slice | np.ndarray
    ) -> np.ndarray:
        """Under `both`, each region stays on the side where it was found."""
        evidence, side = np.empty(values.shape[1]), self._side[regions]
        for each in np.unique(side):
            columns = side == each if len(self._sides) > 1 else slice(None)
            evidence[columns] = _label_evidence(values[:, columns], codes, self._sides[each])
        return evidence


def _of_people(values: np.ndarray, people: np.ndarray, regions: slice) -> np.ndarray:
    """`values[people, regions]`, gathered a region at a time so that it stays in the cache."""
    return values.T[regions].take(people, axis=1).T


def _label_evidence(values: np.ndarray, codes: np.ndarray, settings: MethodSettings) -> np.ndarray:
    """Each region's statistic: only the part that is owed to the labels.

    The rest comes from the pooled values. It moves a sample's permutations as much as its
    statistic, so it must not count when one sample is judged by another's permutations.
    """
    if np.isnan(values).any():
        # Sorting lines up the missing cells, so that far fewer regions need a panel of their own.
        values = np.vstack([np.sort(values[codes == g], axis=0) for g in np.unique(codes)])
        codes = np.sort(codes)
    evidence = np.full(values.shape[1], np.nan)
    for panel in panels(values, codes, settings):
        evidence[panel.regions] = panel.observed()[0] - panel.families[0].pooled_evidence()
    return evidence


def _most_influential(
    values: np.ndarray, codes: np.ndarray, weigh: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """For each region, whose removal leaves least evidence, of every group's highest and lowest."""
    groups = [np.flatnonzero(codes == g) for g in np.unique(codes)]
    ends = (np.nanargmin, np.nanargmax)
    candidates = np.array([group[end(values[group], axis=0)] for group in groups for end in ends])
    everyone = np.arange(len(values))[:, None]
    left = [weigh(np.where(everyone == people, np.nan, values)) for people in candidates]
    return candidates[np.fmax(left, -np.inf).argmin(axis=0), np.arange(values.shape[1])]
