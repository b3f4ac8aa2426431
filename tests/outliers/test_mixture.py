"""`mixture` against the formulas of docs/methods.md, written with scipy's own densities."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import johnsonsu

from graysift.outliers.mixture import model
from graysift.outliers.mixture.statistic import Mixture

NO_EFFECT = ((0, 0, 1),)


def log_evidence(z, signs, shape, effects, labelled=True):
    """ln Σ prior·exp ℓ over one shape's effects; `signs` is each person's direction, or 0."""
    family = johnsonsu(-shape.skew / shape.tail, 1 / shape.tail)
    mean, sd = family.mean(), family.std()
    up, down = np.mean(signs == 1), np.mean(signs == -1)

    def log_p(u):
        return family.logpdf(mean + sd * u) + np.log(sd)

    terms = []
    for shift, share, weight in effects:
        m = shift * share * (up - down)
        v = 1 + shift**2 * share * (up + down) - m**2
        u = z * np.sqrt(v) + m
        r = {s: 1 - share + share * np.exp(log_p(u - s * shift) - log_p(u)) for s in (1, -1)}
        c = 1 - up - down + up * r[1] + down * r[-1]
        fit = min(1, 60 / len(z)) * np.sum(np.log(np.sqrt(v) * c) + log_p(u))
        if labelled:
            fit += sum(np.log(r[s][signs == s]).sum() for s in r) - np.log(c).sum()
        terms.append(fit + np.log(shape.prior * weight / sum(w for *_, w in effects)))
    return logsumexp(terms)


def log_bayes_factor(values, signs):
    """For samples no larger than 20 + 20, whose effects are those listed."""
    z = np.round((values - values.mean()) / values.std() * 64) / 64
    shapes = (model.NORMAL, *model.OTHER_SHAPES)
    null = logsumexp([log_evidence(z, signs, shape, NO_EFFECT) for shape in shapes])
    other = max(shapes[1:], key=lambda s: log_evidence(z, signs, s, model.TYPICAL_EFFECT, False))
    effect = np.logaddexp(
        log_evidence(z, signs, model.NORMAL, model.NORMAL_EFFECTS),
        log_evidence(z, signs, other, model.OTHER_EFFECTS),
    )
    return effect - null


def statistic(values, codes, directions):
    return Mixture(values, codes, directions).statistics(codes[None])[0]


def regions(people):
    """Normal, skewed each way, heavy-tailed and tied; then with the last five people moved."""
    rng = np.random.default_rng(people)
    skewed = rng.lognormal(0, 0.5, people)
    others = rng.normal(size=people), rng.standard_t(4, people), rng.poisson(3, people)
    plain = np.column_stack([skewed, -skewed, *others])
    last = (np.arange(people) >= people - 5)[:, None]
    return np.hstack([plain, plain + 3 * last, plain - 3 * last])


@pytest.mark.parametrize("sizes", [(20, 20), (9, 25), (60, 11)])
@pytest.mark.parametrize(("direction", "sides"), [("up", [1]), ("down", [-1]), ("both", [1, -1])])
def test_two_groups(sizes, direction, sides):
    values, codes = regions(sum(sizes)), np.repeat([0, 1], sizes)
    expected = [max(log_bayes_factor(x, codes * side) for side in sides) for x in values.T]
    np.testing.assert_allclose(statistic(values, codes, (direction,)), expected, atol=2e-3)


def test_three_groups_average_each_group_alone_and_both():
    values, codes = regions(39), np.repeat([0, 1, 2], [15, 11, 13])
    sets = np.array([[0, 1, 0], [0, 0, -1], [0, 1, -1]])
    each = [[log_bayes_factor(x, signs[codes]) for signs in sets] for x in values.T]
    expected = logsumexp(each, b=[0.25, 0.25, 0.5], axis=1)
    np.testing.assert_allclose(statistic(values, codes, ("up", "down")), expected, atol=2e-3)


@given(st.integers(0, 999), st.integers(-20, 20))
def test_unit_order_and_mirror_change_nothing(seed, power):
    rng = np.random.default_rng(seed)
    values, codes = rng.standard_t(3, (90, 4)), np.arange(90) % 2
    order = rng.permutation(90)
    mirrored = statistic(-values[order] * 2.0**power, codes[order], ("down",))
    np.testing.assert_allclose(mirrored, statistic(values, codes, ("up",)), atol=2e-3)
