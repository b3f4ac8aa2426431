"""Find one pattern after another, each tested given those before it. Arrays in, arrays out."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import InitVar, dataclass
from typing import NamedTuple

import numpy as np

from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.methods import ALPHA, SMALLEST_GROUP
from graysift.outliers.patterns.background import (
    LIMIT,
    add_outer,
    centre_and_scale,
    filled,
    in_parts,
    standardised,
)
from graysift.outliers.patterns.candidates import CandidateFamily, families
from graysift.outliers.patterns.description import Adjuster, Description, describe, overlap
from graysift.outliers.patterns.evidence import Arm, ArmEvidence, arms, permutation_p

MOST_REGIONS = 2_000  # Their covariance takes time as the cube of this.
MOST_CELLS = 50_000_000
FEWEST_PEOPLE = 12
MOST_ROUNDS = 8
STARTS = 20
HIGH = 2.5  # SDs of a pattern's score, above which people swap labels only with each other
ALIKE = 0.5  # the cosine of the shifts, above which a search of other people found a pattern too
SAME_REGIONS = 0.7  # the same, above which a pattern repeats an earlier one
SAME_PEOPLE = 0.6  # of each one's people


class Pattern(NamedTuple):
    """A description on the side `sign` of the reference, and its family-wise p.

    The description has the regions that were searched, and the other arrays have all regions.
    """

    sign: int
    description: Description
    p: float
    shifts: np.ndarray  # signed, in SDs
    weights: np.ndarray  # of the values, in their own units

    def likeness(self, other: "Pattern") -> float:
        """The cosine of the two patterns' shifts."""
        ours, theirs = self.shifts, other.shifts
        return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-12))

    def repeats(self, other: "Pattern") -> bool:
        """Whether it has the other's regions in the same group, or the other's people."""
        ours, theirs = self.description, other.description
        if ours.groups[0] not in theirs.groups:
            return False
        shared = overlap(ours.probability, theirs.probability)
        return self.likeness(other) > SAME_REGIONS or shared > SAME_PEOPLE


def why_not(values: np.ndarray, codes: np.ndarray, groups: int) -> str:
    """Why `values` (people × regions) cannot be searched; empty if they can."""
    people, regions = values.shape
    if regions > MOST_REGIONS or values.size > MOST_CELLS:
        return (
            f"{people:,} people × {regions:,} regions is past the search's limit of "
            f"{MOST_REGIONS:,} regions and {MOST_CELLS:,} cells. Choose fewer regions."
        )
    if people < FEWEST_PEOPLE or np.bincount(codes, minlength=groups).min() < SMALLEST_GROUP:
        return f"The search needs {FEWEST_PEOPLE} people, and {SMALLEST_GROUP} in each group."
    if searchable(values, codes).sum() < 2:
        return "A pattern needs two regions that vary, with values in every group."
    return ""


def searchable(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Which regions vary, and have a value for a third of the people and a few of each group."""
    known = ~np.isnan(values)
    counts = np.array([known[codes == code].sum(axis=0) for code in range(codes.max() + 1)])
    enough = (counts.min(axis=0) >= SMALLEST_GROUP) & (3 * counts.sum(axis=0) >= len(codes))
    return enough & (np.fmax.reduce(values) > np.fmin.reduce(values))


@dataclass
class Search:
    """The search of one comparison's `values` (people × regions), which `adjust` has adjusted.

    After `run`, `patterns` holds those found, and `p_rest` the p of there being one more.
    """

    values: InitVar[np.ndarray]
    codes: np.ndarray
    strata: np.ndarray
    directions: Sequence[str]
    seed: int
    adjust: Adjuster = np.asarray

    def __post_init__(self, values: np.ndarray) -> None:
        self.regions = searchable(values, self.codes)
        searched = np.flatnonzero(self.regions)
        z, self.scale = np.empty((len(values), len(searched)), np.float32), np.empty(len(searched))
        for some in in_parts(len(searched), len(values)):
            centre, self.scale[some] = centre_and_scale(cells := values[:, searched[some]])
            z[:, some] = ((cells - centre) / self.scale[some]).clip(-LIMIT, LIMIT)
        self._expected, self.drawn = filled(z, np.random.default_rng(self.seed))
        self._known: list[Pattern] = []  # reported or not
        self.patterns: list[Pattern] = []
        self.p_rest = 1.0
        self._candidates: dict[Arm, tuple[int, list[CandidateFamily]]] = {}

    def run(self, permutations: int, pool: Executor) -> "Search":
        """Go on while each test is significant. A p is never below the one before it.

        So the first test of a true null is the only way to a false pattern, and the family-wise
        rate is that test's. The best candidate is kept whatever its p.
        """
        for _ in range(MOST_ROUNDS):
            evidence, p = self.test(permutations, pool)
            p = max([p, *(each.p for each in self._known)])
            if p <= ALPHA or not self.patterns:
                self._add(evidence, p)
            del evidence
            if not p <= ALPHA:
                self.p_rest = p
                break
        self._candidates.clear()
        if not self.patterns:
            self.patterns.append(self._known[-1]._replace(p=1.0))
        return self

    def test(self, permutations: int, pool: Executor) -> tuple[list[ArmEvidence], float]:
        """The evidence for one more pattern, given those known, and its p."""
        strata = self._strata()
        evidence = self._evidence(strata)
        relabellings = Permutations(strata, permutations, self.seed)
        return evidence, permutation_p(evidence, relabellings, pool, rough=bool(self.patterns))

    def best(self, count: int) -> list[Pattern]:
        """The first `count` patterns, untested."""
        while len(self.patterns) < count and len(self._known) < MOST_ROUNDS:
            self._add(self._evidence(self._strata()), 0)
        return self.patterns or self._known

    def _evidence(self, strata: np.ndarray) -> list[ArmEvidence]:
        evidence = []
        for arm in arms(self.directions):
            known = [
                p.description for p in self._known if set(p.description.groups) & set(arm.groups)
            ]
            # A pattern in other groups leaves this arm's candidates as they were.
            if self._candidates.get(arm, [None])[0] != len(known):
                self._candidates.pop(arm, None)
                z = _without(known, self.drawn[arm.people(self.codes)])
                z *= arm.sign
                self._candidates[arm] = len(known), list(families(z, arm.either_way))
            evidence.append(ArmEvidence(arm, self._candidates[arm][1], self.codes, strata))
        return evidence

    def _strata(self) -> np.ndarray:
        """The comparison's strata, split by who scores high on each known pattern.

        Whatever else sets those people apart then counts for no new pattern.
        """
        strata = self.strata
        for pattern in self._known:
            scores = self.drawn @ (pattern.sign * pattern.description.weights).astype(np.float32)
            high = standardised(scores[:, None], self.codes == 0)[:, 0] > HIGH
            strata = np.unique(2 * strata + high, return_inverse=True)[1]
        return strata

    def _add(self, evidence: list[ArmEvidence], p: float) -> None:
        """Describe the best candidate. It is reported unless it is significant but nothing new."""
        best = max(evidence, key=lambda each: each.log_evidence)
        sign = best.arm.sign
        leading = best.leading_scores(STARTS)
        starts = np.zeros((len(self.codes), leading.shape[1]))
        starts[best.people] = leading
        z = sign * self._expected
        for known in self._known:
            add_outer(
                z, known.description.probability, -sign * known.sign * known.description.shifts
            )
        on_side = [arm for arm in arms(self.directions) if arm.sign == sign]
        groups = max((arm.groups for arm in on_side), key=len)
        found = describe(z, self.codes, groups, starts, self.adjust)
        either_way = self.directions[found.groups[0] - 1] == "both"
        if either_way and found.shifts.sum() < 0:
            sign, found = -sign, found.mirrored()
        shifts, weights = np.zeros((2, len(self.regions)))
        shifts[self.regions] = sign * found.shifts
        weights[self.regions] = sign * found.weights / self.scale
        pattern = Pattern(sign, found, p, shifts, weights)
        misleads = found.wrong_way and not either_way
        if not (p <= ALPHA and (misleads or any(map(pattern.repeats, self.patterns)))):
            self.patterns.append(pattern)
        self._known.append(pattern)


def _without(known: list[Description], z: np.ndarray) -> np.ndarray:
    """`z` less its regression on the scores of the `known` patterns, in place."""
    if known:
        z -= z.mean(axis=0)
        scores = z @ np.column_stack([each.weights for each in known]).astype(np.float32)
        fit = np.linalg.pinv(scores, np.finfo(z.dtype).eps * len(z))
        for some in in_parts(*z.shape[::-1]):
            z[:, some] = standardised(z[:, some] - scores @ (fit @ z[:, some])).clip(-LIMIT, LIMIT)
    return z
