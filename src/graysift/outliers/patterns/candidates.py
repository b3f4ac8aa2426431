"""Sets of regions in which a subset might lie, and everyone's score on each.

They are found without the labels. So one search serves every permutation, and the test is exact.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from graysift.outliers.patterns.background import Background, in_parts, moments, standardised
from graysift.outliers.patterns.hypotheses import rows_of, skew_evidence

NARROW = 54  # regions
SEED_SCORES = 60
SEED_PEOPLE = 40
SIZES = (3, 6, 12, 24)
STEPS = 5


class CandidateFamily(NamedTuple):
    """Candidates of one kind, which share the prior `weight`."""

    rows: np.ndarray  # people × candidates: the scores, as rows of `hypotheses.SCORES`
    weight: float = 1
    prior: np.ndarray | float = 1  # of each candidate, up to a factor
    cost: np.ndarray | None = None  # if they were learnt, the nats that their fit owes to that


def families(z: np.ndarray, either_way: bool) -> Iterator[CandidateFamily]:
    """The candidates for `z` (people × regions, the tested direction up).

    With weights β on a set of regions, a plain score is β′z, and a whitened one β′Σ⁻¹z: how far
    the set lies from what the person's other regions predict. Focal change shows in the second,
    and broad change, which follows the natural covariance, in the first.
    """
    background = Background.of(z)
    strongest = background.loadings[:, -1]
    branches = _branches(background.correlation - np.outer(strongest, strongest))
    # The region-wise test's own question counts double, so that little of its power is lost, and
    # more in a narrow table, where the other regions predict less.
    yield CandidateFamily(_rows(z), weight=2 * max(1, NARROW / z.shape[1]))
    whitened = z @ background.precision
    single, joint = _rows(whitened), _rows(whitened @ branches)
    yield from map(CandidateFamily, (single, joint))
    yield CandidateFamily(_rows(z @ branches), prior=branches.sum(axis=0))

    axis = (strongest / (np.linalg.norm(strongest) + 1e-9)).astype(np.float32)
    local = np.outer(z @ axis, -axis)
    local += z
    local /= moments(local.copy())[1] + 1e-6
    yield _learnt(whitened, local, _seeds(whitened, branches, single, joint), either_way)
    del whitened
    # Where atlases overlap, whitening punishes a set that lacks a region's twin, and stalls there.
    seeds = _seeds(local, branches, _rows(local), _rows(local @ branches))
    yield _learnt(local, local, seeds, either_way)._replace(weight=0.5)


def _rows(scores: np.ndarray) -> np.ndarray:
    parts = in_parts(*scores.shape[::-1])
    return np.hstack([rows_of(standardised(scores[:, some])) for some in parts])


def _branches(covariance: np.ndarray) -> np.ndarray:
    """Regions × the branches of an average-linkage tree: 1 for a branch's regions."""
    regions = len(covariance)
    sd = np.sqrt(np.diag(covariance).clip(1e-9))
    distances = squareform(1 - covariance / np.outer(sd, sd), checks=False).clip(0)
    members = np.eye(2 * regions - 1, regions, dtype=np.float32)
    for branch, joined in enumerate(linkage(distances, "average")[:, :2].astype(int), regions):
        members[branch] = members[joined].sum(axis=0)
    return members[regions:].T


def _seeds(
    scored: np.ndarray, branches: np.ndarray, single: np.ndarray, joint: np.ndarray
) -> np.ndarray:
    """People × first guesses: the most skewed scores, and likeness to the most deviant people.

    `single` and `joint` are the `_rows` of the regions' and the branches' scores.
    """
    skew = np.concatenate([skew_evidence(single), skew_evidence(joint)])
    skewed = np.argsort(-skew, kind="stable")[:SEED_SCORES]
    sets = np.hstack([np.eye(len(branches), dtype=np.float32), branches])[:, skewed]
    excess = standardised(scored)
    np.maximum(np.subtract(excess, 1, out=excess), 0, out=excess)
    deviant = np.argsort(-np.einsum("ij,ij->i", excess, excess), kind="stable")[:SEED_PEOPLE]
    return standardised(scored @ np.hstack([sets, excess[deviant].T]))


def _learnt(
    scored: np.ndarray, local: np.ndarray, seeds: np.ndarray, either_way: bool
) -> CandidateFamily:
    """From each seed, in turn: pick the regions where high scorers stand out, and score everyone.

    `local` is the values without their strongest factor, and a score is a weighted sum of `scored`.
    A set of m among p regions costs m(1 + ln(p/m)) nats, about the log of the number of such sets.
    """
    regions = local.shape[1]
    scores = np.repeat(seeds, 2, axis=1)
    sizes = np.resize(SIZES, scores.shape[1]).clip(max=regions - 1)
    for _ in range(STEPS):
        high = 1 / (1 + np.exp(np.minimum(3 * (np.float32(2.3) - scores), 80)))
        means = local.T @ high / high.sum(axis=0)
        strength = np.abs(means) if either_way else means
        cut = np.sort(strength, axis=0)[regions - 1 - sizes, np.arange(len(sizes))].clip(0)
        weights = (strength > cut) * (means - np.sign(means) * cut / 2)
        scores = standardised(scored @ weights)
    distinct = np.unique(np.packbits(weights != 0, axis=0), axis=1, return_index=True)[1]
    cost = sizes[distinct] * (1 + np.log(regions / sizes[distinct]))
    return CandidateFamily(rows_of(scores[:, distinct]), cost=cost)
