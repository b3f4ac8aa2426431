"""`find_patterns`: subsets of a group who are abnormal in the same regions."""

import warnings
from collections.abc import Collection, Hashable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from graysift.errors import InputError
from graysift.outliers.adjustment.covariates import adjuster
from graysift.outliers.comparison import Comparison, lined_up, marked, prepare
from graysift.outliers.inference.retest import unflagged
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns import holdout, tables
from graysift.outliers.patterns.recipes import recipes
from graysift.outliers.patterns.result import Patterns
from graysift.outliers.patterns.search import ALIKE, Search, why_not
from graysift.outliers.patterns.traits import NAMED, QUALITY, SITE, compare_traits
from graysift.outliers.settings import Contrast
from graysift.threads import one_blas_thread, thread_pool


class UnsearchableError(InputError):
    """The comparison is sound, but too small or too large for a search."""


def find_patterns(
    values: pd.DataFrame,
    groups: pd.Series,
    *,
    reference: Hashable,
    directions: Mapping[Any, str],
    covariates: pd.DataFrame | None = None,
    blocks: pd.Series | None = None,
    where: pd.Series | None = None,
    permutations: int = 10_000,
    seed: int = 0,
    flagged: pd.Series | None = None,
    traits: pd.DataFrame | None = None,
    sites: pd.Series | None = None,
    quality: pd.DataFrame | None = None,
    as_given: bool | Collection[Hashable] = False,
    threads: int | None = None,
) -> Patterns:
    """Find subsets of a group who lie outside the reference group in the same regions.

    The arguments that `rank_regions` also has mean the same, and are checked in the same way.

    Args:
        values: People × regions, at most 2,000 of them. Missing cells are allowed.
        groups: Each person's group.
        reference: The group to compare with.
        directions: For each group to compare, whether its subsets lie "up", "down" or "both".
        covariates: Columns to adjust for.
        blocks: Sites or the like, to adjust for and to permute within. Each pattern is also tested
            in blocks that were left out of the search.
        where: True for the people to include.
        permutations: With 0, the best candidate is described and nothing is tested.
        seed: Results are the same for any number of `threads` and any order of the rows.
        flagged: True for people whose scans are in doubt. The search is run again without them.
        traits: Columns, such as test scores or genotype, on which to compare a pattern's people
            with the rest of their group. Give numbered categories the dtype `category`.
        sites: To be compared in the same way; by default `blocks`.
        quality: Measures of scan quality, to be compared in the same way, as `flagged` always is.
        as_given: Columns of `values` and `covariates` to take unchecked; True for all.
        threads: By default, one for each core.

    Raises:
        InputError: If an argument is not usable, a covariate all but determines the group, or
            there are fewer than 12 people or 2 regions.

    Example:
        In synthetic volumes, the last 12 of 80 patients have lost 2 SDs in 4 of 30 regions.

        >>> from graysift.simulation.planted import example
        >>> volumes, groups = example(seed=0)
        >>> found = find_patterns(volumes, groups, reference="control", directions={"mci": "down"})
        >>> found.patterns[["group", "verdict", "finding"]]
          group verdict  finding
        0   mci  subset     True
        >>> sorted(found.regions.query("chance > 0.5")["region"])
        ['region_0', 'region_1', 'region_2', 'region_3']
    """
    settings = Contrast.checked(
        reference=reference, directions=directions, permutations=permutations, seed=seed
    )
    comparison = prepare(values, groups, settings, covariates, blocks, where, as_given)
    people = comparison.raw.index
    doubtful = pd.Series(False, people, name="flagged")
    if flagged is not None:
        doubtful[:] = pd.Series(marked("flagged", flagged, values.index), values.index)[people]
    columns = _traits(values.index, traits, blocks if sites is None else sites, quality)
    if doubtful.any():
        columns[QUALITY] = pd.concat([doubtful, columns.get(QUALITY)], axis=1)

    with one_blas_thread(), thread_pool(threads) as pool:
        search = _search(comparison, settings, pool)
        p_unflagged, notes = _without_flagged(comparison, settings, search, doubtful, pool)
        p_left_out, by_block = _in_left_out_blocks(comparison, settings, search, pool)
        saved = recipes(comparison, search.patterns)
        deviations = tables.deviations(comparison)
        compared = compare_traits(tables.members(comparison, search), columns, settings.seed)
        scores = saved.score(
            comparison.raw, comparison.covariates, comparison.blocks, as_given=True
        )
    if (skipped := np.count_nonzero(~search.regions)) > 0:
        notes.append(
            f"The search for patterns left out {skipped:,} of {len(search.regions):,} regions, as "
            "constant or mostly missing."
        )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    regions = tables.region_table(search, deviations)
    return Patterns(
        patterns=tables.pattern_table(
            comparison, search, regions, compared, p_unflagged, p_left_out
        ),
        regions=regions,
        people=tables.people_table(comparison, search, scores),
        traits=compared,
        blocks=by_block,
        deviations=deviations,
        groups=comparison.groups,
        left_out=comparison.left_out,
        notes=[*comparison.notes, *notes],
        saved=saved,
    )


def _traits(
    people: pd.Index,
    traits: pd.DataFrame | None,
    sites: pd.Series | None,
    quality: pd.DataFrame | None,
) -> dict[str, pd.DataFrame]:
    columns = {}
    for kind, name, table in ((NAMED, "traits", traits), (QUALITY, "quality", quality)):
        if table is not None:
            table = table.to_frame() if isinstance(table, pd.Series) else table
            columns[kind] = lined_up(name, table, pd.DataFrame, people)
    if sites is not None:
        sites = lined_up("sites", sites, pd.Series, people).astype("category")
        columns[SITE] = sites.to_frame("site" if sites.name is None else sites.name)
    return columns


def _search(comparison: Comparison, settings: Contrast, pool: Executor) -> Search:
    codes, groups = comparison.codes, len(comparison.names)
    raw, adjust = (
        comparison.raw.to_numpy(),
        adjuster(comparison.covariates, comparison.blocks, len(codes)),
    )
    # The raw values come first, so that a table past the limit is refused before it is adjusted.
    if reason := why_not(raw, codes, groups) or why_not(cells := adjust(raw), codes, groups):
        raise UnsearchableError(reason)
    search = Search(cells, codes, comparison.strata, settings.ways, settings.seed, adjust)
    del cells
    return search.run(settings.permutations, pool)


def _without_flagged(
    comparison: Comparison, settings: Contrast, search: Search, flagged: pd.Series, pool: Executor
) -> tuple[list[float], list[str]]:
    """Each pattern's p in a new search of everyone else, and a note if there can be none.

    A pattern that this search does not find gets the p of there being any other.
    """
    if not flagged.any() or not settings.permutations:
        return [each.p for each in search.patterns], []
    try:
        again = _search(unflagged(comparison, flagged), settings, pool)
    except InputError as error:
        lead = "Without the flagged people: " if isinstance(error, UnsearchableError) else ""
        return [np.nan] * len(search.patterns), [f"{lead}{error}"]
    return [
        min((new.p for new in again.patterns if new.likeness(old) > ALIKE), default=again.p_rest)
        for old in search.patterns
    ], []


def _in_left_out_blocks(
    comparison: Comparison, settings: Contrast, search: Search, pool: Executor
) -> tuple[list[float], pd.DataFrame]:
    blocks = comparison.blocks
    if blocks is None or blocks.nunique() < 2 or not search.patterns[0].p <= ALPHA:
        return [np.nan] * len(search.patterns), pd.DataFrame(columns=holdout.COLUMNS)
    scores = holdout.left_out_scores(search, blocks)
    p = [
        holdout.p_left_out(search, pattern, column, settings.permutations, pool)
        for pattern, column in zip(search.patterns, scores.T, strict=True)
    ]
    return p, holdout.by_block(search, scores, blocks)
