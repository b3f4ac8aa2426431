"""Varied, seeded starting values.

No one kind of start finds every optimum. Cutting the cohort into slices finds broad groups;
seeding on people who are far apart finds small groups with a course of their own. The last
starts are variations on the best fit so far.
"""

import numpy as np

from graysift.trajectories.cohort import Cohort, cross_products
from graysift.trajectories.model import Model, Parameters

RIDGE = 0.1  # in visits: how hard a person's own curve is pulled to the pooled one


class Sketch:
    """The pooled curves, and rough curves for each person, with limits taken at face value.

    One group's or person's curves are an array of scores × terms.
    """

    def __init__(self, cohort: Cohort) -> None:
        tt, ty, yy = cohort.split(cohort.face_value_moments.transpose(2, 0, 1))
        counts = tt[..., 0].sum(axis=0)
        xx, mean_ty = cross_products(tt), ty.sum(axis=0) / counts[:, None]
        # A score may be seen at too few times for the others' degree, so it borrows a little.
        own_times = xx.sum(axis=0) / counts[:, None, None]
        self.one_visit = own_times + 1e-7 * own_times.mean(axis=0)
        self.pooled = _solve(self.one_visit, mean_ty)
        explained = (self.pooled * mean_ty).sum(axis=1)
        self.variance = np.maximum(yy.sum(axis=0) / counts - explained, 1e-12)
        xr = ty - np.einsum("ikab,kb->ika", xx, self.pooled)
        self._sums = np.concatenate([tt, xr], axis=2).reshape(cohort.people, -1)
        self.own = _solve(xx + RIDGE * self.one_visit, xr)
        self._root = np.linalg.cholesky(self.one_visit)
        self.points = np.ascontiguousarray(self._coordinates(self.own).T)

    def _coordinates(self, curves: np.ndarray) -> np.ndarray:
        """In orthonormal polynomials: a score's first is the level, and the rest the shape."""
        return np.hstack(list(curves.swapaxes(0, 1) @ self._root))

    def sliced(self, direction: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The curves of slices of the cohort, cut across `direction` to the given shares."""
        position, (scores, terms) = direction @ self.points, self.pooled.shape
        ranks = (np.cumsum(shares[:-1]) * (len(position) - 1)).astype(int)
        slices = (position > np.sort(position)[ranks, None]).sum(axis=0)
        sums = (slices == np.arange(len(shares))[:, None]).astype(float) @ self._sums
        sums = sums.reshape(len(shares), scores, -1)
        xx = cross_products(sums[..., :-terms]) + self.one_visit
        return self.pooled + _solve(xx, sums[..., -terms:])

    def outsider(self, curves: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The curves of one person, drawn by distance⁴ from the nearest of `curves`.

        Half the time, distance is in shape alone, which differences in level would drown.
        """
        weights = np.ones(len(self.points))
        weights[:: self.pooled.shape[1]] = 1.0 if rng.random() < 0.5 else 0.01
        centres = self._coordinates(curves - self.pooled)
        nearest = np.min([weights @ (self.points - each[:, None]) ** 2 for each in centres], axis=0)
        odds = np.cumsum(nearest**2)
        return self.pooled + self.own[np.searchsorted(odds, rng.random() * odds[-1])]

    def in_order(self, curves: np.ndarray, by: str) -> np.ndarray:
        """Each start's groups from lowest to highest level, or slope, of the first score."""
        key = curves[:, :, 0] @ self.one_visit[0, 0 if by == "level" else 1]
        return np.take_along_axis(curves, key.argsort(axis=1)[..., None, None], axis=1)

    def truncated(self, curves: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        """The nearest curves, by least squares, that have each group's own degrees."""
        nearest = np.zeros_like(curves)
        for (group, score), terms in np.ndenumerate(degrees + 1):
            xx = self.one_visit[score]
            projection = np.linalg.solve(xx[:terms, :terms], xx[:terms])
            nearest[:, group, score, :terms] = curves[:, group, score] @ projection.T
        return nearest


def _solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def draw_starts(model: Model, sketch: Sketch, count: int, rng: np.random.Generator) -> Parameters:
    """`count` starts. The first is the usual one: equal slices by the first score's level."""
    groups, scores, terms = model.groups, model.cohort.scores, model.cohort.terms
    curves = np.empty((count, groups, scores, terms))
    shares = np.full((count, groups), 1 / groups)
    levels = np.eye(scores * terms)[::terms]
    curves[0] = sketch.sliced(levels[0], shares[0])
    for start in range(1, count):
        if start % 2:
            curves[start, 0] = sketch.pooled + rng.choice(sketch.own)
            for group in range(1, groups):
                curves[start, group] = sketch.outsider(curves[start, :group], rng)
        else:
            shares[start] = rng.dirichlet(np.full(groups, 1.5))
            level = levels[start // 6 % scores]
            direction = level if start % 6 == 0 else rng.normal(size=len(level))
            curves[start] = sketch.sliced(direction, shares[start])
    logits = np.zeros((count, groups, model.cohort.logit_terms))
    logits[..., 0] = np.log(shares / shares[:, :1])
    sd = np.tile(np.sqrt(sketch.variance / 2), (count, 1))
    return Parameters(curves, logits, np.log(sd), sd)


def vary(
    model: Model, sketch: Sketch, best: np.ndarray, count: int, rng: np.random.Generator
) -> Parameters:
    """`count` copies of the parameter vector `best`, each with one group moved.

    With many groups, a poorer optimum tends to have all but one of them right.
    """
    starts = model.unpack(np.tile(best, (count, 1)))
    for start, (curves, logits) in enumerate(zip(starts.curves, starts.logits, strict=True)):
        moved = rng.integers(model.groups)
        if start % 2:  # exaggerate its course, as limits hide how extreme a group is
            curves[moved] += rng.uniform(0.5, 3) * (curves[moved] - sketch.pooled)
        else:  # begin a small group round someone who fits no other
            curves[moved] = sketch.outsider(np.delete(curves, moved, axis=0), rng)
            logits[moved] = logits[logits[:, 0].argmax()]
            logits[moved, 0] -= 3
    starts.logits[:] -= starts.logits[:, :1].copy()
    return starts
