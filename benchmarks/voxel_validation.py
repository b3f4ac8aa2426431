"""False findings and power of the voxel-wise tests, in synthetic smooth noise.

`python -m benchmarks.voxel_validation [errors|power]`. Each takes about five minutes on one core.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy import ndimage
from threadpoolctl import threadpool_limits

from graysift.imaging.reading import Grid
from graysift.outliers.comparison import prepare
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.settings import Contrast
from graysift.voxels.clusters import describe_clusters, find_clusters
from graysift.voxels.cohort import VoxelCohort
from graysift.voxels.enhancement import Lattice
from graysift.voxels.inference import permutation_test
from graysift.voxels.space import FWHM_PER_SD, Space
from graysift.voxels.statistics import VoxelSample

SEED = 2014
SMALL, LARGE = (14, 14, 12), (30, 30, 24)
TWO_GROUPS = np.arange(206) // 103


def smooth_noise(rng, people, shape):
    """People × voxels, with an SD of 1 and a FWHM of 2 voxels."""
    noise = rng.standard_normal((people, *shape), np.float32)
    for length in shape:
        kernel = ndimage.gaussian_filter1d(np.eye(length, dtype="f4"), 2 / FWHM_PER_SD, mode="wrap")
        noise = np.tensordot(noise, kernel / np.linalg.norm(kernel[0]), axes=(1, 0))
    return noise.reshape(people, -1)


def skewed_at_the_edge(noise, shape):
    """Log-normal in the two outer layers, with a skewness of 24 and then 3."""
    depth = ndimage.distance_transform_cdt(np.pad(np.ones(shape), 1))[1:-1, 1:-1, 1:-1].ravel()
    for layer, spread in ((1, 1.4), (2, 0.7)):
        noise[:, depth == layer] = np.exp(spread * noise[:, depth == layer])
    return noise


def run_tests(values, shape, codes, ways, permutations, rng, pool, **terms):
    contrast = Contrast.checked(reference=0, directions=dict(enumerate(ways, 1)))
    comparison = prepare(
        pd.DataFrame({"map": 0.5 + 0 * codes}), pd.Series(codes), contrast, **terms
    )
    sample = VoxelSample(values, np.arange(len(codes)), comparison, ways)
    shuffles = Permutations(comparison.strata, permutations, int(rng.integers(2**31)))
    lattice, methods = Lattice(np.ones(shape, bool)), ("mixture", "t" if len(ways) == 1 else "f")
    return sample, {m: permutation_test(m, sample, lattice, shuffles, pool) for m in methods}


def skewed_edge(rng):
    return skewed_at_the_edge(smooth_noise(rng, 206, SMALL), SMALL), TWO_GROUPS, ("up",), {}


def age_confounding(rng):
    """Cases are 1 SD older. With age, gray matter falls ever faster and spreads more."""
    age = rng.normal(TWO_GROUPS - 0.5)[:, None]
    slopes = 0.5 + 0.25 * smooth_noise(rng, 1, SMALL)
    noise = skewed_at_the_edge(smooth_noise(rng, 206, SMALL), SMALL)
    values = -noise * np.exp(0.2 * age) - slopes * (age + 0.2 * age**2)
    covariates = pd.DataFrame(70 + 8 * age, columns=["age"])
    return values.astype("f4"), TWO_GROUPS, ("down",), {"covariates": covariates}


def three_groups_at_two_sites(rng):
    """60 + 30 + 20 people. The site with more of the cases has another mean and more spread."""
    codes = np.repeat([0, 1, 2], [60, 30, 20])
    site = rng.random(110) < np.where(codes > 0, 0.7, 0.3)
    noise = skewed_at_the_edge(smooth_noise(rng, 110, SMALL), SMALL)
    values = noise + site[:, None] * (0.5 * noise + smooth_noise(rng, 1, SMALL))
    return values.astype("f4"), codes, ("both", "down"), {"blocks": pd.Series(site)}


def errors(pool, studies=1000):
    print(f"Studies with a finding, of {studies:,} with no true difference; 99 permutations each")
    for number, scenario in enumerate((skewed_edge, age_confounding, three_groups_at_two_sites)):
        found = []
        for study in range(studies):
            rng = np.random.default_rng([SEED, number, study])
            values, codes, ways, terms = scenario(rng)
            _, tests = run_tests(values, SMALL, codes, ways, 99, rng, pool, **terms)
            found.append({method: test.p_fwer.min() <= 0.05 for method, test in tests.items()})
        print(f"  {scenario.__name__}: {pd.DataFrame(found).mean().round(3).to_dict()}", flush=True)


# The people moved, by how many SD, the ball's radius, whether the edge is skewed, and the studies.
PLANTED = (
    (15, 2.0, 2.6, False, 200),
    (10, 3.0, 2.6, False, 100),
    (103, 0.45, 2.6, False, 100),
    (15, 2.0, 2.6, True, 100),
    (103, 0.2, 5.0, False, 50),
)


def power(pool):
    print("Studies with a significant voxel in the ball; 103 + 103 people, 199 permutations")
    mask, space = np.ones(LARGE, bool), Space(Grid(LARGE, np.eye(4)), 0)
    distance = np.linalg.norm(np.argwhere(mask) - np.array(LARGE) // 2, axis=1)
    for number, (moved, shift, radius, skewed, studies) in enumerate(PLANTED):
        found, best = [], []
        for study in range(studies):
            rng, ball = np.random.default_rng([SEED, 10 + number, study]), distance <= radius
            values = smooth_noise(rng, 206, LARGE)
            values = skewed_at_the_edge(values, LARGE) if skewed else values
            values[-moved:, ball] += shift
            sample, tests = run_tests(values, LARGE, TWO_GROUPS, ("up",), 199, rng, pool)
            p = {method: test.p_fwer for method, test in tests.items()}
            found.append({method: each[ball].min() <= 0.05 for method, each in p.items()})
            if clusters := find_clusters("mixture", tests["mixture"], mask, sample)[:1]:
                comparison = sample.comparison
                cohort = VoxelCohort(comparison.raw.index, space, mask, values, 0 * distance, [])
                best.append(describe_clusters(clusters, tests, p, cohort, comparison, []).clusters)
        best = pd.concat(best)
        print(
            f"  {moved} by {shift} SD, radius {radius}{', skewed edge' * skewed}, {studies} "
            f"studies: {pd.DataFrame(found).mean().round(3).to_dict()}\n"
            f"    mixture's best cluster: {best['verdict'].value_counts().to_dict()};"
            f" median people named {best['n_outliers'].median():.0f}",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1), ThreadPoolExecutor(1) as threads:
        for part in sys.argv[1:] or ("errors", "power"):
            {"errors": errors, "power": power}[part](threads)
