"""A pattern's regions and people, worked out with the labels once the test is done."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import entr, expit

from graysift.outliers.patterns.background import Background, add_outer, in_parts, standardised
from graysift.outliers.patterns.hypotheses import membership

ROUNDS = 4
MOST_STARTS = 3
INFLATION = 1.35  # of the noise in a region's mean, for what the factors leave unexplained
LEAST_UNIQUE = 0.35  # of a region's variance, or twin regions would vouch for each other
LEAST_MEAN = 0.6  # keeps a side's mean shift near its largest, or noise would join in crowds
COST = 0.3  # of the nats that naming a set of regions takes, when descriptions are compared
DOUBT = 0.3  # the same, of the entropy of who has the pattern
SPREAD = 0.3  # the SD of the shifts among a pattern's regions, as a share of their mean
APART = 0.45  # the overlap of two sets of people, below which they have a pattern each
PRESENT = 3  # the log Bayes factor above which another group is said to have the pattern too

Adjuster = Callable[[np.ndarray], np.ndarray]


class Description(NamedTuple):
    """Everything is on the scale of the `z` described, where the tested direction is up."""

    shifts: np.ndarray  # β: each region's expected shift, allowing that it may not belong
    chances: np.ndarray  # (up, down) × regions: of belonging to the pattern, on that side
    weights: np.ndarray  # of the regions in a person's score
    scores: np.ndarray  # each person's, had they been left out of β, in SDs of the reference
    probability: np.ndarray  # each person's, of having the pattern
    groups: tuple[int, ...]  # that have the pattern, the clearest first
    fit: float  # for choosing between descriptions

    @property
    def wrong_way(self) -> bool:
        """Whether regions only look raised because others, which predict them, are lowered."""
        up, down = self.chances.max(axis=1)
        return bool(down > 0.5 and up < 0.99 and -self.shifts.min() > self.shifts.max())

    def mirrored(self) -> "Description":
        """The same pattern, were the values negated."""
        return self._replace(shifts=-self.shifts, chances=self.chances[::-1], weights=-self.weights)


def describe(
    z: np.ndarray,
    codes: np.ndarray,
    groups: tuple[int, ...],
    first_scores: np.ndarray,
    adjust: Adjuster,
) -> Description:
    """From first scores, in turn: who has the pattern, and where those people differ.

    Args:
        z: People × regions, the tested direction up.
        codes: Each person's group, 0 for the reference.
        groups: Those that may have the pattern.
        first_scores: People × starts. The start that ends with the best fit is kept.
        adjust: What took covariates and blocks out of `z`.
    """
    reference = codes == 0
    starts = [_people(each, codes, groups)[0] for each in standardised(first_scores, reference).T]
    refine = partial(_refine, z, codes, groups, adjust=adjust)
    best = max(map(refine, _distinct(starts)), key=lambda each: each.fit)
    # Two subsets together explain more labels than either, and so can pass for one.
    halves = [refine(people, barred=barred) for people, barred in _halves(z, best)]
    if halves and overlap(*(each.probability for each in halves)) < APART:
        return max(halves, key=lambda each: each.fit)
    return best


def overlap(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The share of the larger set of people that is in both, from their probabilities."""
    return float(np.minimum(ours, theirs).sum() / max(ours.sum(), theirs.sum()))


def _halves(z: np.ndarray, found: Description) -> list[tuple[np.ndarray, np.ndarray]]:
    """If its people differ in which regions they have: two parts, each with the other's regions.

    Apart from how strongly they have it, k people of one pattern vary in its m regions as others
    do. The largest ratio of the variances is then about (1 + √(m/k))² (Marchenko & Pastur, 1967).
    """
    likely, probability = found.chances.sum(axis=0) > 0.5, found.probability
    regions, people = int(likely.sum()), probability.sum()
    if not 2 <= regions <= people:
        return []
    usual = np.cov(z[:, likely].T, aweights=1 - probability) + 0.1 * np.eye(regions)
    whitening = np.linalg.inv(np.linalg.cholesky(usual))
    others = whitening.T @ linalg.null_space((whitening @ found.shifts[likely])[None])
    shapes = z[:, likely] @ others
    shapes -= probability @ shapes / people
    ratios, axes = np.linalg.eigh(shapes.T * probability @ shapes / people)
    if ratios[-1] < 1.3 * (1 + np.sqrt((regions - 1) / people)) ** 2:
        return []
    side = shapes @ axes[:, -1] > 0
    first, second = probability * side, probability * ~side
    in_first = np.greater(
        *(np.abs(each.astype(z.dtype) @ z / each.sum()) for each in (first, second))
    )
    if in_first[likely].all() or not in_first[likely].any():
        return []
    return [(first, likely & ~in_first), (second, likely & in_first)]


def _distinct(starts: list[np.ndarray]) -> list[np.ndarray]:
    """The first few sets of probabilities that do not name much the same people."""
    kept: list[np.ndarray] = []
    for start in starts:
        if all(overlap(start, other) < 0.75 for other in kept):
            kept.append(start)
    return kept[:MOST_STARTS]


def _refine(
    adjusted: np.ndarray,
    codes: np.ndarray,
    groups: tuple[int, ...],
    probability: np.ndarray,
    adjust: Adjuster,
    barred: np.ndarray | bool = False,
) -> Description:
    """The description that a first `probability` leads to, without the `barred` regions."""
    reference = codes == 0
    for step in range(ROUNDS):
        others = (1 - probability) * np.isin(codes, (0, *groups))
        contrast = (probability / probability.sum() - others / others.sum()).astype(np.float32)
        rest = _restored(adjusted, probability, reference, adjust)
        add_outer(rest, -probability, means := contrast @ rest)
        if step % 2 == 0:
            background = Background.of(rest, (-3, 3))
            sd = np.sqrt(np.einsum("ij,ij->j", rest, rest) / len(rest) - rest.mean(0) ** 2) + 1e-6
        free = np.where(barred, 0, means / sd)
        shifts, chances, slopes, cost = _regions(free, contrast @ contrast, background)
        options = []
        for metric in (background.precision, None):
            weights = (shifts if metric is None else metric @ shifts) / sd
            scores = np.empty(len(rest))
            for some in in_parts(*rest.shape):
                seen = add_outer(rest[some].copy(), probability[some], means) / sd
                seen = seen if metric is None else seen @ metric
                # To first order, this is what each person added to β. Without taking it out again,
                # noise that someone brought into the pattern would count as their likeness to it.
                own = contrast[some] * ((seen * rest[some]) @ (slopes / sd).astype(np.float32))
                scores[some] = seen @ shifts.astype(np.float32) - own
            scores = standardised(scores, reference)
            chance, having, evidence = _people(scores, codes, groups)
            options.append(
                Description(shifts * sd, chances, weights, scores, chance, having, evidence - cost)
            )
        del rest
        best = max(options, key=lambda each: each.fit)
        probability = best.probability
    # A loose set of people explains more labels than a clear one, so its entropy is charged too.
    doubt = (entr(probability) + entr(1 - probability)).sum()
    return best._replace(fit=best.fit - DOUBT * doubt)


def _restored(
    z: np.ndarray, probability: np.ndarray, reference: np.ndarray, adjust: Adjuster
) -> np.ndarray:
    """`z` about the reference's mean, with the part of the pattern that adjusting took put back.

    A site's mean, for one, falls with every affected person there. If the adjustment turns the
    people's indicator s into (I − H)s, it turned their shift m into z = (I − H)s·m′.
    """
    left = adjust(probability[:, None])[:, 0]
    taken, left = probability - left, left - left.mean()
    shift = left.astype(np.float32) @ z / (left @ left + probability @ (1 - probability))
    z = add_outer(z.copy(), taken, shift)
    z -= reference.astype(np.float32) @ z / np.count_nonzero(reference)
    return z


def _people(
    scores: np.ndarray, codes: np.ndarray, groups: tuple[int, ...]
) -> tuple[np.ndarray, tuple[int, ...], float]:
    """Each person's probability, the groups that have the pattern, and their log evidence."""
    fits = {group: membership(scores[codes == group]) for group in groups}
    clearest, *others = sorted(groups, key=lambda group: -fits[group][0])
    having = (clearest, *(group for group in others if fits[group][0] > PRESENT))
    probability = np.zeros(len(codes))
    for group, (evidence, chances) in fits.items():
        probability[codes == group] = chances * (group == clearest or expit(evidence - PRESENT))
    return probability, having, sum(fits[group][0] for group in having)


def _regions(
    means: np.ndarray, variance: float, background: Background
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """β, each region's chances, the slope of β in the means, and the nats that the set costs.

    means = β + Lf + e, where the factors f and the noise e have `variance` times one person's.
    A region's β is 0, or else normal around the mean μ of its side. Each side's μ and share of
    the regions are estimated by EM; the untested side starts, and tends to stay, all but empty.
    """
    loadings, regions = background.loadings, len(means)
    unique = (1 - (loadings**2).sum(axis=1)).clip(LEAST_UNIQUE)
    weighted = loadings.T / unique
    to_factors = np.linalg.solve(np.eye(loadings.shape[1]) + weighted @ loadings, weighted)
    noise, sides = INFLATION * variance * unique, np.array([[1], [-1]])
    least = 1.5 * np.sqrt(noise.mean())
    first = np.maximum(0.8 * (sides * means).max(axis=1, keepdims=True), least)
    prior_count = np.array([[1], [0.05]])
    mean, rate, local = first, prior_count / (regions + 2), means
    for _ in range(25):
        spread = (SPREAD * mean) ** 2
        total = noise + spread
        odds = np.log(rate / (1 - rate.sum())) + np.log(noise / total) / 2
        odds += local**2 / (2 * noise) - (local - sides * mean) ** 2 / (2 * total)
        top = np.maximum(odds.max(axis=0), 0)
        chances = np.exp(odds - top)
        chances /= chances.sum(axis=0) + np.exp(-top)
        given = (local * spread + sides * mean * noise) / total
        shifts = (chances * given).sum(axis=0)
        count = chances.sum(axis=1, keepdims=True)
        rate = (count + prior_count) / (regions + 4)
        mean = ((chances * sides * local).sum(axis=1, keepdims=True) + first / 4) / (count + 0.25)
        mean = mean.clip(np.maximum(least, LEAST_MEAN * first))
        local = means - loadings @ (to_factors @ (means - shifts))
    uncertainty = (chances * (given**2 + spread * noise / total)).sum(axis=0) - shifts**2
    return shifts, chances, uncertainty / noise, -COST * float((chances * np.log(rate)).sum())
