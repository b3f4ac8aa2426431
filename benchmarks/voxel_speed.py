"""A permutation with TFCE of 206 synthetic people × 164,000 voxels, beside nilearn and plain tfce.

All tests are one-sided. Set-up is left out, by timing two numbers of permutations.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import tfce
from nibabel import Nifti1Image
from nilearn.datasets import load_mni152_gm_template
from nilearn.maskers import NiftiMasker
from nilearn.mass_univariate import permuted_ols
from threadpoolctl import threadpool_limits

from benchmarks.timing import cpu_clock
from graysift.imaging.reading import Grid
from graysift.outliers.comparison import prepare
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.settings import Contrast
from graysift.voxels.enhancement import Lattice
from graysift.voxels.inference import permutation_test
from graysift.voxels.space import Space
from graysift.voxels.statistics import VoxelSample

VOXELS = 164_000
CODES = np.arange(206) // 103


def cohort():
    """Noise smoothed by 6 mm, in the 2 mm template's grayest voxels."""
    template, rng = load_mni152_gm_template(resolution=2), np.random.default_rng(0)
    gray, space = template.get_fdata(), Space(Grid(template.shape, template.affine), 6)
    mask = np.zeros(gray.shape, bool)
    mask.flat[np.argsort(gray, axis=None)[-VOXELS:]] = True
    values = [space.smooth(rng.standard_normal(gray.shape, np.float32))[mask] for _ in CODES]
    return np.array(values), mask, template.affine


def ours(values, mask, method, threads):
    contrast = Contrast.checked(reference=0, directions={1: "up"})
    comparison = prepare(pd.DataFrame({"map": 0.5 + 0 * CODES}), pd.Series(CODES), contrast)
    sample, lattice = VoxelSample(values, np.arange(206), comparison, ("up",)), Lattice(mask)

    def run(count):
        with ThreadPoolExecutor(threads) as pool:
            permutations = Permutations(comparison.strata, count, 0)
            return permutation_test(method, sample, lattice, permutations, pool).statistic

    return run


def nilearn(values, mask, affine):
    masker = NiftiMasker(Nifti1Image(mask.astype(np.uint8), affine)).fit()
    options = {"tfce": True, "masker": masker, "two_sided_test": False, "random_state": 0}
    return lambda count: permuted_ols(1.0 * CODES[:, None], values, n_perm=count, **options)["t"][0]


def plain(values, mask):
    """One float32 matrix product for all permutations, then `tfce` on each one's volume."""
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    rng, volume = np.random.default_rng(0), np.zeros(mask.shape, np.float32, order="F")

    def run(count):
        contrasts = np.array([rng.permutation(2 * CODES - 1) for _ in range(count)], np.float32)
        for r in contrasts / 206 @ scaled:
            volume[mask] = r * np.sqrt(204 / (1 - r * r))
            tfce.tfce(volume, connectivity=6, two_sided=False).max()

    return run


def per_permutation(run, few, many, clock=cpu_clock):
    """Milliseconds, and the result. The first call compiles and imports."""
    times = []
    for count in (few, few, many):
        start, result = clock(), run(count)
        times.append(clock() - start)
    return 1000 * (times[2] - times[1]) / (many - few), result


if __name__ == "__main__":
    values, mask, affine = cohort()
    with threadpool_limits(1):
        peer, their_t = per_permutation(nilearn(values, mask, affine), 2, 10)
        product, _ = per_permutation(plain(values, mask), 1, 129)
        print(f"nilearn's permuted_ols {peer:.0f} ms; a matrix product and tfce {product:.1f} ms")
        for method, count in (("mixture", 640), ("t", 1280)):
            one, two = (ours(values, mask, method, threads) for threads in (1, 2))
            alone, statistic = per_permutation(one, 128, count, time.perf_counter)
            shared, _ = per_permutation(two, 128, count, time.perf_counter)
            print(
                f"{method}: {alone:.1f} ms, {peer / alone:.0f}× nilearn, {product / alone:.1f}×"
                f" the product and tfce; two threads {alone / shared:.2f}×"
            )
        print(f"t differs from nilearn's by at most {np.abs(statistic - their_t).max():.1g}")
