"""Find one pattern after another, each tested given those before it. Arrays in, arrays out."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.methods import ALPHA, SMALLEST_GROUP
from graysift.outliers.patterns.background import LIMIT, centre_and_scale, filled, standardised
from graysift.outliers.patterns.candidates import families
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

    values: np.ndarray
    codes: np.ndarray
    strata: np.ndarray
    directions: Sequence[str]
    seed: int
    adjust: Adjuster = np.asarray

    def __post_init__(self) -> None:
        self.regions = searchable(self.values, self.codes)
        values = self.values[:, self.regions]
        centre, self.scale = centre_and_scale(values)
        z = ((values - centre) / self.scale).clip(-LIMIT, LIMIT).astype(np.float32)
        self._expected, self.drawn = filled(z, np.random.default_rng(self.seed))
        self._known: list[Pattern] = []  # reported or not
        self.patterns: list[Pattern] = []
        self.p_rest = 1.0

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
            if not p <= ALPHA:
                self.p_rest = p
                break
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
            z = arm.sign * self._without_known(self.drawn[arm.people(self.codes)], arm)
            evidence.append(ArmEvidence(arm, families(z, arm.either_way), self.codes, strata))
        return evidence

    def _without_known(self, z: np.ndarray, arm: Arm) -> np.ndarray:
        """`z` less its regression on the scores of the patterns known in the arm's groups."""
        known = [p.description for p in self._known if set(p.description.groups) & set(arm.groups)]
        if not known:
            return z
        z = z - z.mean(axis=0)
        scores = z @ np.column_stack([each.weights for each in known]).astype(np.float32)
        return standardised(z - scores @ np.linalg.lstsq(scores, z)[0]).clip(-LIMIT, LIMIT)

    def _strata(self) -> np.ndarray:
        """The comparison's strata, split by who scores high on each known pattern.

        Whatever else sets those people apart then counts for no new pattern.
        """
        strata = self.strata
        for pattern in self._known:
            scores = self.drawn @ (pattern.sign * pattern.description.weights)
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
        z = self._expected.copy()
        for known in self._known:
            z -= known.sign * np.outer(known.description.probability, known.description.shifts)
        on_side = [arm for arm in arms(self.directions) if arm.sign == sign]
        groups = max((arm.groups for arm in on_side), key=len)
        found = describe(sign * z, self.codes, groups, starts, self.adjust)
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
