"""How likely each person was to be in each group, given their covariates and block."""

import numpy as np

from graysift.outliers.adjustment.regression import residuals

MOST_SITES = 200
FEW_TERMS = 4
PEOPLE_PER_TERM = 20
MOST_PRODUCTS = 40
PEOPLE_PER_PRODUCT = 100
LEAST_CHI_SQUARED = 4
"""Where terms or products are picked, their score test must be above this."""
RIDGE = 20
"""In `shrunk`, each term's effect is pulled towards 0 as if by this many people more."""


def fit(codes: np.ndarray, terms: np.ndarray, block: np.ndarray) -> np.ndarray:
    """People × groups: multinomial logistic regression, by Newton steps on one group at a time."""
    member = np.eye(codes.max() + 1)[codes]
    # Labels shrunk by a thousandth keep the fit finite where a site holds one group only.
    member = 0.999 * member + 0.001 * member.mean(axis=0)
    logits = np.tile(np.log(member.mean(axis=0)), (len(codes), 1))
    for _ in range(50):
        before = _probabilities(logits)
        for group in range(member.shape[1]):
            chance = _probabilities(logits)[:, [group]]
            weights = np.maximum(chance * (1 - chance), 1e-6)
            working = (member[:, [group]] - chance) / weights
            step = working - residuals(working, terms, block, weights[:, 0])
            logits[:, [group]] += step / max(1, np.sqrt(np.mean(step**2)) / 2)
        if np.abs(_probabilities(logits) - before).max() < 1e-5:
            break
    return logits


def overlap(logits: np.ndarray) -> float:
    """The least share, over the compared groups, of the information that the covariates leave.

    A person carries p₀·p_g / (p₀ + p_g) of information on group g against the reference. The share
    is 1 if propensities are all alike, and 0 if they tell the two groups apart without fail.
    """

    def information(chance: np.ndarray) -> np.ndarray:
        reference, compared = chance[:, :1], chance[:, 1:]
        return (reference * compared / np.maximum(reference + compared, 1e-300)).mean(axis=0)

    chance = _probabilities(logits)
    return float((information(chance) / information(chance.mean(axis=0, keepdims=True))).min())


def refined(
    codes: np.ndarray, logits: np.ndarray, terms: np.ndarray, block: np.ndarray
) -> np.ndarray:
    """`logits`, fitted again with fewer terms if the sample is small, and more if it is large."""
    model = np.hstack(
        [_telling_terms(codes, terms, block), _telling_products(codes, logits, terms, block)]
    )
    return logits if np.array_equal(model, terms) else fit(codes, model, block)


def is_small(plain: np.ndarray, terms: np.ndarray) -> bool:
    """Whether there are too few people to fit `terms`, and few enough `plain` ones to keep all."""
    few_people = len(terms) < PEOPLE_PER_TERM * terms.shape[1]
    return few_people and np.linalg.matrix_rank(plain - plain.mean(axis=0)) <= FEW_TERMS


def shrunk(
    codes: np.ndarray, plain: np.ndarray, terms: np.ndarray, block: np.ndarray
) -> np.ndarray:
    """Logits within blocks, from one ridge step on the `plain` terms and any telling others.

    In a small sample a score test misses a true confounder half of the time, and its effect on the
    spread then goes unmatched. Shrinking keeps every covariate without fitting much noise.
    """
    model = np.hstack([plain, _picked_terms(codes, terms, block)])
    model = residuals(model / model.std(axis=0), model[:, :0], block)
    member = np.eye(codes.max() + 1)[codes]
    effects = np.linalg.solve(model.T @ model + RIDGE * np.eye(model.shape[1]), model.T @ member)
    return model @ effects / member.mean(axis=0)


def _telling_terms(codes: np.ndarray, terms: np.ndarray, block: np.ndarray) -> np.ndarray:
    """All terms if they are few, or else those that score tests pick, one by one.

    A fit balances the true labels on each of its terms better than their permutations are
    balanced, so each needless term makes p-values a little too small.
    """
    if terms.shape[1] <= max(FEW_TERMS, len(codes) // PEOPLE_PER_TERM):
        return terms
    return _picked_terms(codes, terms, block)


def _picked_terms(codes: np.ndarray, terms: np.ndarray, block: np.ndarray) -> np.ndarray:
    kept = np.zeros(terms.shape[1], dtype=bool)
    while True:
        misses = _misses(codes, fit(codes, terms[:, kept], block))
        new = residuals(terms, terms[:, kept], block)
        scores = ((new.T @ misses) ** 2 / (new.T**2 @ misses**2 + 1e-9)).max(axis=1)
        if scores.max() <= LEAST_CHI_SQUARED:
            return terms[:, kept]
        kept[scores.argmax()] = True


def _telling_products(
    codes: np.ndarray, logits: np.ndarray, terms: np.ndarray, block: np.ndarray
) -> np.ndarray:
    """The products of two terms, or of a term and a block, that best mend the propensity model.

    What the model misses biases a test in proportion to √n, so it must grow with the sample.
    """
    if not terms.size:
        return terms
    sites = np.eye(block.max() + 1)[block] if 0 < block.max() < MOST_SITES else terms[:, :0]
    factors = np.hstack([terms, sites])
    factors -= factors.mean(axis=0)
    misses = _misses(codes, logits)
    squares = factors**2
    chi_squared = np.max(
        [
            ((factors.T * m) @ factors) ** 2 / ((squares.T * m**2) @ squares + 1e-9)
            for m in misses.T
        ],
        axis=0,
    )
    first, second = np.triu_indices(terms.shape[1], m=factors.shape[1])
    scores = np.round(chi_squared[first, second], 6)
    # Scores that tie at the cut are all left out, so that the order of the terms does not matter.
    most = min(MOST_PRODUCTS, len(codes) // PEOPLE_PER_PRODUCT)
    chosen = scores > max([LEAST_CHI_SQUARED, *np.sort(scores)[::-1][most : most + 1]])
    return factors[:, first[chosen]] * factors[:, second[chosen]]


def _misses(codes: np.ndarray, logits: np.ndarray) -> np.ndarray:
    return np.eye(logits.shape[1])[codes] - _probabilities(logits)


def _probabilities(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
