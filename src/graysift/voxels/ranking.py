"""Map the evidence that a subset of a group is abnormal, voxel by voxel."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from nibabel.nifti1 import Nifti1Image

from graysift.compiling import announcing_compilation
from graysift.display import Summarised, Summary
from graysift.errors import InputError
from graysift.imaging.reading import read_header
from graysift.imaging.sources import BUILTIN, MapSettings
from graysift.imaging.volumes import Atlases, Paths, atlas_sources, check_maps
from graysift.outliers.comparison import AsGiven, Comparison
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.inference.retest import unflagged
from graysift.outliers.settings import Contrast
from graysift.threads import one_blas_thread, thread_pool
from graysift.voxels.clusters import cluster_numbers, describe_clusters, find_clusters
from graysift.voxels.cohort import Mask, VoxelCohort, choose_mask, read_cohort
from graysift.voxels.enhancement import Lattice
from graysift.voxels.inference import MapTest, permutation_test
from graysift.voxels.inputs import head_size, take_part
from graysift.voxels.settings import NATIVE, VoxelSettings
from graysift.voxels.space import Space
from graysift.voxels.statistics import VoxelSample

SHOWN = ["method", "size", "x", "y", "z", "p_fwer", "finding", "region", "verdict", "n_outliers"]


@dataclass(frozen=True, eq=False, repr=False)
class VoxelMaps(Summarised):
    """The result of `rank_voxels`. Maps are NIfTI images, by method, on the commonest input grid.

    Attributes:
        statistic: `mixture`'s log Bayes factor, t or F; 0 outside the mask. t is positive in the
            tested direction, or for `both` where the compared group is higher.
        tfce: The statistic after threshold-free cluster enhancement.
        p_fwer: The family-wise p of that, over all voxels and sides; 1 outside the mask.
        cluster_numbers: The `cluster` that each voxel belongs to, or 0.
        mask: 1 in the voxels that were tested.
        clusters: A row for each cluster of voxels with `p_fwer` of at most 0.05, by method and best
            first. docs/voxels.md has the columns. Its effects are read from the very voxels that
            were picked for showing one, and so are optimistic.
        cluster_regions: A row for each cluster and each atlas region that it touches.
        people: A row for each cluster and person: their adjusted volume there (`value`), whether
            they are an `outlier` of its subset, and if so with what `probability`.
        groups: The group of each person who took part.
        flagged: Who of them was left out for `p_fwer_unflagged`.
        left_out: The `participant_id` of each person who took no part, and the `reason`.
        icv_method: How head size was taken out of the maps.
        covariates: The names of those adjusted for, with `voxel size` if the maps differ in it.
        notes: The texts of the warnings about this analysis.
    """

    statistic: dict[str, Nifti1Image]
    tfce: dict[str, Nifti1Image]
    p_fwer: dict[str, Nifti1Image]
    cluster_numbers: dict[str, Nifti1Image]
    mask: Nifti1Image
    clusters: pd.DataFrame
    cluster_regions: pd.DataFrame
    people: pd.DataFrame
    groups: pd.Series
    flagged: pd.Series
    left_out: pd.DataFrame
    icv_method: str
    covariates: list[Hashable]
    notes: list[str]

    @property
    def neglog10_p_fwer(self) -> dict[str, Nifti1Image]:
        """−log₁₀ `p_fwer`, which is easier to show in a viewer: 0.05 is 1.3, and the outside 0."""
        return {
            method: Nifti1Image(np.abs(np.log10(p.dataobj)), p.affine, p.header, dtype=np.float32)
            for method, p in self.p_fwer.items()
        }

    @property
    def tests(self) -> pd.DataFrame:
        """A row for each method: the `voxels` tested, the smallest `p_fwer`, and `n_clusters`."""
        voxels = np.count_nonzero(self.mask.dataobj)
        rows = [
            (method, voxels, np.min(p.dataobj), (self.clusters["method"] == method).sum())
            for method, p in self.p_fwer.items()
        ]
        return pd.DataFrame(rows, columns=["method", "voxels", "p_fwer", "n_clusters"])

    def _summary(self) -> Summary:
        tests, counts = self.tests, self.groups.value_counts(sort=False)
        sizes = " + ".join(f"{count:,} {group}" for group, count in counts.items())
        return Summary(
            f"{tests['voxels'][0]:,} voxels of {sizes}; ICV method: {self.icv_method}",
            [
                f"{row.method}: smallest p_fwer {row.p_fwer:.2g}; clusters: {row.n_clusters}"
                for row in tests.itertuples()
            ],
            self.clusters[SHOWN],
            "Tables: .clusters, .cluster_regions, .people. Images, by method: .statistic, .p_fwer.",
        )


def rank_voxels(
    maps: Paths,
    groups: pd.Series,
    *,
    reference: Hashable,
    directions: Mapping[Any, str],
    kind: str = "modulated",
    icv: pd.Series | None = None,
    icv_method: str | None = None,
    smoothing: float | None = 6,
    mask: Mask | None = None,
    methods: Sequence[str] | None = None,
    covariates: pd.DataFrame | None = None,
    blocks: pd.Series | None = None,
    where: pd.Series | None = None,
    flagged: pd.Series | None = None,
    permutations: int = 5_000,
    seed: int = 0,
    atlases: Atlases = BUILTIN,
    threshold: float | None = None,
    label: int | None = None,
    check: bool = True,
    duplicates: bool = True,
    as_given: AsGiven = False,
    threads: int | None = None,
) -> VoxelMaps:
    """Find the voxels in which some people of a group lie outside the reference group.

    `groups`, `reference`, `directions`, `covariates`, `blocks`, `where`, `permutations`, `seed`,
    `as_given` and `threads` are as for `rank_regions`. `threshold`, `label`, `check` and
    `duplicates` are as for `regional_volumes`.

    Args:
        maps: The path of each person's gray-matter map in MNI space, by ID. Grids may differ.
        kind: modulated, modulated_nonlinear or unmodulated.
        icv: Each person's intracranial volume, in litres, mL or mm³.
        icv_method: ratio, residual or none. By default, modulated maps are divided by `icv`.
        smoothing: The Gaussian kernel's full width at half maximum, in mm; 0 or None for none.
        mask: An image or its path, non-zero in the voxels to test. By default, those in which the
            mean map is above 0.1.
        methods: By default `mixture`, and `t` or, with more than two groups, `f`.
        flagged: True for people whose scans are in doubt, beside those that the checks flag. The
            test is repeated without them. A `finding` is a cluster of the first method that passes
            both times.
        atlases: In which to look up each cluster, as for `regional_volumes`.

    Raises:
        InputError: If an argument is not usable, a scan fails its checks, or a covariate all but
            determines the group.

    Example:
        Synthetic maps, in which 12 of 30 patients have lost gray matter in a small cube:

        >>> import tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> gray = np.random.default_rng(0).normal(0.5, 0.05, (60, 10, 10, 10))
        >>> gray[:12, 3:6, 3:6, 3:6] -= 0.15
        >>> paths = {i: f"{folder.name}/{i}.nii" for i in range(60)}
        >>> for i, path in paths.items():
        ...     Nifti1Image(gray[i], np.diag([2, 2, 2, 1])).to_filename(path)
        >>> groups = pd.Series(["mci"] * 30 + ["control"] * 30)
        >>> found = rank_voxels(paths, groups, reference="control", directions={"mci": "down"},
        ...                     smoothing=0, permutations=199, check=False)
        >>> found.clusters[["method", "verdict", "n_outliers", "finding"]].head(1)
            method verdict  n_outliers  finding
        0  mixture  subset          12     True
        >>> folder.cleanup()
    """
    settings = VoxelSettings.checked(
        smoothing=0 if smoothing is None else smoothing, methods=methods, permutations=permutations
    )
    contrast = Contrast.checked(
        reference=reference, directions=directions, permutations=settings.permutations, seed=seed
    )
    methods = settings.methods_for(len(contrast.directions))
    if kind == "native":
        raise InputError(f"kind: {NATIVE}.")
    reading, (sources, _) = MapSettings(kind, threshold, label), atlas_sources(atlases)
    for atlas in filter(None, (source.image for source in sources)):
        read_header(atlas, volumes=None)  # A wrong path must not wait for the permutations.
    people = take_part(maps, groups, contrast, covariates, blocks, where, flagged, as_given)
    comparison, paths, flagged = people.comparison, people.paths, people.flagged
    icv_ml, icv_method = head_size(icv, icv_method, reading, paths.index)
    space = Space.commonest(list(people.grids), settings.smoothing)
    notes = people.notes(settings.smoothing)
    with announcing_compilation(), one_blas_thread(), thread_pool(threads) as pool:
        wanted = choose_mask(paths, space, reading, mask)
        if check:
            _, scans = check_maps(paths.to_dict(), atlases, reading, icv_ml, duplicates)
            flagged = flagged | scans["status"].eq("flagged").to_numpy()
        cohort = read_cohort(paths, space, wanted, reading, (icv_ml, icv_method), pool)
        notes += cohort.notes
        test = _Test(cohort, Lattice(cohort.mask), contrast, pool)
        everyone = test.sample(comparison)
        tests = {method: test.run(method, everyone) for method in methods}
        clusters = [c for m in tests for c in find_clusters(m, tests[m], cohort.mask, everyone)]
        p_unflagged = {cluster.method: tests[cluster.method].p_fwer for cluster in clusters}
        if clusters and flagged.any():
            p_unflagged = test.without(flagged, comparison, list(p_unflagged), notes)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    tables = describe_clusters(clusters, tests, p_unflagged, cohort, comparison, sources)
    image = partial(space.image, cohort.mask)
    return VoxelMaps(
        statistic={m: image(test.statistic.astype(np.float32)) for m, test in tests.items()},
        tfce={m: image(test.tfce) for m, test in tests.items()},
        p_fwer={m: image(test.p_fwer, outside=1) for m, test in tests.items()},
        cluster_numbers={m: image(cluster_numbers(clusters, m, len(cohort.mean))) for m in tests},
        mask=image(np.ones(len(cohort.mean), np.uint8)),
        clusters=tables.clusters,
        cluster_regions=tables.regions,
        people=tables.people,
        groups=comparison.groups,
        flagged=flagged,
        left_out=comparison.left_out,
        icv_method=icv_method,
        covariates=[] if comparison.covariates is None else list(comparison.covariates),
        notes=notes,
    )


@dataclass(frozen=True)
class _Test:
    """The test of a cohort's maps, in all its people or some."""

    cohort: VoxelCohort
    lattice: Lattice
    contrast: Contrast
    pool: Executor

    def sample(self, comparison: Comparison) -> VoxelSample:
        rows = self.cohort.people.get_indexer(comparison.raw.index)
        return VoxelSample(self.cohort.values, rows, comparison, self.contrast.ways)

    def run(self, method: str, sample: VoxelSample) -> MapTest:
        strata, contrast = sample.comparison.strata, self.contrast
        permutations = Permutations(strata, contrast.permutations, contrast.seed)
        return permutation_test(method, sample, self.lattice, permutations, self.pool)

    def without(
        self, flagged: pd.Series, comparison: Comparison, methods: list[str], notes: list[str]
    ) -> dict[str, np.ndarray]:
        """Each method's `p_fwer` in everyone else; NaN, and a note, if they cannot be tested."""
        try:
            rest = self.sample(unflagged(comparison, flagged))
        except InputError as error:
            notes.append(str(error))
            return dict.fromkeys(methods, np.full(self.lattice.size, np.nan))
        return {method: self.run(method, rest).p_fwer for method in methods}
