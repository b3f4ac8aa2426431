"""Whether a pattern holds in sites that were left out of the search."""

from concurrent.futures import Executor

import numpy as np
import pandas as pd

from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.patterns.background import standardised
from graysift.outliers.patterns.candidates import CandidateFamily
from graysift.outliers.patterns.evidence import Arm, ArmEvidence, permutation_p
from graysift.outliers.patterns.hypotheses import rows_of
from graysift.outliers.patterns.search import ALIKE, HIGH, Pattern, Search, why_not

FOLDS = 5
COLUMNS = ["pattern", "block", "n", "n_high", "reference_n", "reference_high"]


def left_out_scores(search: Search, blocks: pd.Series) -> np.ndarray:
    """People × patterns: each one's score on the like pattern of a search without their block.

    Blocks are dealt into folds by size. A fold scores NaN if the others show no like pattern.
    """
    block = pd.factorize(blocks)[0]
    fold = np.argsort(np.argsort(-np.bincount(block), kind="stable"))[block] % FOLDS
    z, codes, groups = search.drawn, search.codes, len(search.directions) + 1
    whole = [each._replace(shifts=each.shifts[search.regions]) for each in search.patterns]
    scores = np.full((len(z), len(whole)), np.nan)
    for out in (fold == number for number in np.unique(fold)):
        if why_not(z[~out], codes[~out], groups):
            continue
        others = codes[~out], search.strata[~out], search.directions, search.seed
        learnt = Search(z[~out], *others).best(len(whole))
        for column, pattern in enumerate(whole):
            if pattern.likeness(nearest := max(learnt, key=pattern.likeness)) > ALIKE:
                scores[out, column] = standardised(z[out] @ nearest.weights)
    return scores


def p_left_out(
    search: Search, pattern: Pattern, scores: np.ndarray, permutations: int, pool: Executor
) -> float:
    """The pattern test with one candidate, the left-out scores."""
    arm = Arm(pattern.description.groups, sign=1)
    codes = np.where(np.isnan(scores), -1, search.codes)
    people = arm.people(codes)
    if not 0 < np.count_nonzero(codes[people]) < len(people):
        return 1.0
    only = CandidateFamily(rows_of(scores[people, None]))
    evidence = ArmEvidence(arm, [only], codes, search.strata)
    relabellings = Permutations(search.strata, permutations, search.seed)
    return permutation_p([evidence], relabellings, pool, rough=False)


def by_block(search: Search, scores: np.ndarray, blocks: pd.Series) -> pd.DataFrame:
    """How many people of each block score high, in the pattern's groups and in the reference."""
    tables = []
    for number, (pattern, column) in enumerate(zip(search.patterns, scores.T, strict=True), 1):
        scored, high = ~np.isnan(column), column > HIGH
        group, reference = np.isin(search.codes, pattern.description.groups), search.codes == 0
        marks = np.column_stack(
            [each & which for each in (group, reference) for which in (scored, high)]
        )
        counts = (
            pd.DataFrame(marks, columns=COLUMNS[2:]).groupby(blocks.to_numpy(), sort=False).sum()
        )
        tables.append(counts.reset_index(names="block").assign(pattern=number))
    return pd.concat(tables, ignore_index=True)[COLUMNS]
