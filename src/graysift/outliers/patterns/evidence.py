"""The statistic of the pattern test, and its permutation p.

It is the Bayes factor of the labels, given the values, averaged over arms, candidates and effects.
For one of those, with r from `hypotheses.terms` and f the group's part of a person's stratum:

    ln BF = Σ_group ln r − Σ_everyone ln(1 − f + f·r)

Only the first sum changes with the labels, and `subset_sums` gives it for every permutation.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from graysift.instructions import aligned
from graysift.outliers import subset_sums
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.patterns import hypotheses
from graysift.outliers.patterns.candidates import CandidateFamily
from graysift.outliers.statistics import slices

TRUST = 0.6
"""The power to which the pooled likelihood is raised to weigh a candidate, at up to 200 people.
Real regions are skewed without any disease, and in a larger sample that would take all weight."""

EVEN = 0.15  # of a family's weight ignores the pooled values, in case they mislead
COST = 0.25  # of `Family.cost` is charged
ENOUGH = 100  # permutations above the observed statistic, when a rough p will do
TIE = 1e-4
FAR = 2**29  # in whole terms

IN_A_ROW, CANDIDATES_AT_ONCE = 32, 256
PEOPLE_AT_ONCE = 1024
FIRST_LABELLINGS, MOST_LABELLINGS = 1000, 4000


class Arm(NamedTuple):
    """One question: do these groups hold a subset on this side of the reference?"""

    groups: tuple[int, ...]
    sign: int
    either_way: bool = False  # whether some regions of a pattern may go the other way

    def people(self, codes: np.ndarray) -> np.ndarray:
        """The places of its groups' people and the reference's."""
        return np.flatnonzero(np.isin(codes, (0, *self.groups)))


def arms(directions: Sequence[str]) -> list[Arm]:
    """Each group alone and, with as much weight as those, all that are tested on one side."""
    found = []
    for sign, way in ((1, "up"), (-1, "down")):
        groups = [code for code, each in enumerate(directions, 1) if each in (way, "both")]
        for some in [*zip(groups), *([tuple(groups)] if len(groups) > 1 else [])]:
            either_way = all(directions[code - 1] == "both" for code in some)
            found.append(Arm(some, sign, either_way))
    return found


class _Block(NamedTuple):
    """Some candidates of a family, each under the family's effects."""

    rows: np.ndarray  # people × candidates
    log_ratio: np.ndarray  # `SCORES` × effects
    offset: np.ndarray  # candidates × effects: all that does not depend on the labels

    def each_log_evidence(self, labels: np.ndarray) -> np.ndarray:
        """Candidates × effects under one labelling, each with its prior weight."""
        return self.offset + hypotheses.histograms(self.rows[labels > 0]) @ self.log_ratio

    def in_rows(self, observed: float) -> Callable[[np.ndarray], np.ndarray]:
        """From `picks` to each row's log evidence, less `observed`: rows × labellings."""
        # A row of terms is some candidates under one effect. Spare places get no weight.
        people, spare = len(self.rows), -self.rows.shape[1] % IN_A_ROW
        scores = np.pad(self.rows, ((0, 0), (0, spare))).reshape(people, -1, IN_A_ROW)
        unit = hypotheses.units(self.log_ratio)
        terms = aligned((len(unit), scores.shape[1], people, IN_A_ROW), np.int16)
        whole = np.rint(self.log_ratio * unit).astype(np.int16)
        whole.T.take(scores.swapaxes(0, 1), axis=1, out=terms, mode="clip")
        start = np.rint((self.offset - observed) * unit).clip(-FAR, FAR).astype(np.int32)
        start = np.pad(start, ((0, spare), (0, 0)), constant_values=-FAR).T.reshape(-1, IN_A_ROW)
        rows = np.tile(np.arange(people, dtype=np.min_scalar_type(256 + people)), (len(start), 1))
        tables, choice = terms.reshape(1, len(start), people, IN_A_ROW), np.arange(len(start))
        arguments = np.ascontiguousarray(start), tables, choice, rows
        units = unit.repeat(scores.shape[1])
        return lambda picks: subset_sums.log_sum_exp(*arguments, picks[None], units)


class ArmEvidence:
    """The hypotheses of one arm, and the evidence of the observed labels for them.

    Args:
        families: The candidates, with the scores of the arm's `people`.
        codes, strata: Everyone's.
    """

    def __init__(
        self, arm: Arm, families: Iterable[CandidateFamily], codes: np.ndarray, strata: np.ndarray
    ) -> None:
        self.arm, self.people = arm, arm.people(codes)
        self.labels = labels = (codes[self.people] > 0).astype(np.int8)
        strata = strata[self.people]
        fractions = np.bincount(strata, labels)[strata] / np.bincount(strata)[strata]
        self._fractions = fractions.astype(np.float32)
        self.blocks = [block for family in families for block in self._blocks(family)]
        self._observed = [block.each_log_evidence(labels) for block in self.blocks]
        self.log_evidence = float(logsumexp(np.concatenate(self._observed, axis=None)))

    def leading_scores(self, count: int) -> np.ndarray:
        """People × the scores of the `count` candidates with most evidence, best first."""
        evidence = [np.logaddexp.reduce(observed, axis=1) for observed in self._observed]
        columns = [column for block in self.blocks for column in block.rows.T]
        best = np.argsort(-np.concatenate(evidence), kind="stable")[:count]
        return hypotheses.SCORES[np.column_stack([columns[place] for place in best])]

    def _blocks(self, family: CandidateFamily) -> Iterator[_Block]:
        people, affected = len(self.labels), int(self.labels.sum())
        which = slice(None) if family.cost is None else hypotheses.CLEAR
        share, shift = (each[which] for each in hypotheses.effects(affected, people - affected))
        log_ratio, pooled = hypotheses.terms(share, shift, affected / people)
        fit = hypotheses.histograms(family.rows) @ pooled
        fit -= 0 if family.cost is None else COST * family.cost[:, None]
        prior = np.broadcast_to(family.prior, len(fit))[:, None]
        fit = np.log(prior) + TRUST * min(1, 200 / people) ** 0.5 * fit
        weights = (1 - EVEN) * softmax(fit, axis=0) + EVEN * prior / prior.sum()
        log_weights = np.log(weights * family.weight * len(self.arm.groups) / len(share))
        excess = np.expm1(log_ratio).astype(np.float32)
        at_once = np.clip(2**21 // people // IN_A_ROW, 1, CANDIDATES_AT_ONCE // IN_A_ROW)
        for some in slices(len(log_weights), at_once * IN_A_ROW):
            rows = family.rows[:, some]
            yield _Block(rows, log_ratio, log_weights[some] - self._unlabelled(rows, excess))

    def _unlabelled(self, rows: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """Σ ln(1 + f(r − 1)), for candidates × effects."""
        parts = [
            np.log(1 + self._fractions[some, None, None] * excess.take(rows[some], axis=0)).sum(0)
            for some in slices(len(rows), PEOPLE_AT_ONCE)
        ]
        return np.sum(parts, axis=0)


def permutation_p(
    evidence: Sequence[ArmEvidence], permutations: Permutations, pool: Executor, rough: bool
) -> float:
    """(1 + permutations at or above the statistic) / (1 + permutations); NaN without any.

    An arm's labels are permuted among its own people, so another group's effect is not taken for
    its. If `rough`, the count stops once p is plainly above 0.1 (Besag & Clifford, 1991).
    """
    observed = float(logsumexp([each.log_evidence for each in evidence]))
    blocks = [(arm, block) for arm, each in enumerate(evidence) for block in each.blocks]
    small = len(permutations.strata) <= PEOPLE_AT_ONCE  # Else all their terms would not fit.
    in_rows = lru_cache(len(blocks) * small)(lambda place: blocks[place][1].in_rows(observed))

    def relative_evidence(place: int, batches: Sequence[np.ndarray]) -> np.ndarray:
        """Each labelling's sum of a block's Bayes factors, over exp(observed)."""
        found = in_rows(place)(batches[blocks[place][0]])
        return np.exp(found.astype(np.float32).clip(-40, 40)).sum(axis=0)

    done = above = 0
    for batches in zip(*(_picks(each, permutations) for each in evidence), strict=True):
        parts = pool.map(relative_evidence, range(len(blocks)), repeat(batches))
        sums = np.sum(list(parts), axis=0)
        above += int(np.sum(sums[1:] >= sums[0] * (1 - TIE)))
        done += len(sums) - 1
        if rough and above >= max(ENOUGH, done / 10):
            break
    return (1 + above) / (1 + done) if done else np.nan


def _picks(evidence: ArmEvidence, permutations: Permutations) -> Iterator[np.ndarray]:
    """Batches large enough to repay the sums of subsets, however many people there are.

    Each starts with the observed labels, so that they are rounded just as the others are.
    """
    waiting, wanted = [evidence.labels[None]], FIRST_LABELLINGS
    for labels in permutations.labellings(evidence.labels, evidence.people):
        waiting.append(labels)
        if sum(map(len, waiting)) >= wanted:
            yield subset_sums.picks(np.vstack(waiting))
            waiting, wanted = waiting[:1], MOST_LABELLINGS
    if len(waiting) > 1:
        yield subset_sums.picks(np.vstack(waiting))
