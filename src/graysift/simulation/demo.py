"""A synthetic cohort of the shape of Pugh's (2013), with a known truth."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from nibabel.nifti1 import Nifti1Image
from nilearn.datasets import load_mni152_gm_template
from scipy import ndimage

from graysift.imaging.atlases import paint
from graysift.imaging.sources import AtlasSource

# Each group's memory score over the years (start, slope, curvature), and its share of the cohort
# and of those scanned. The thesis's two-group comparison has 206 of its 372 scanned people.
CURVES = {"low": (43.0, -0.6, -0.12), "middle": (50.0, 0.1, -0.02), "high": (55.5, 1.1, -0.07)}
SHARES = (0.22, 0.58, 0.20)
SCANNED_SHARES = (103 / 372, 166 / 372, 103 / 372)
VISITS = 8
TYPICAL_ICV_ML = 1400.0
# The template's head is larger than most; this gives about 630 mL of gray matter.
TEMPLATE_SCALE = 0.62


@dataclass(frozen=True)
class Planting:
    region: str
    group: str
    share: float
    shift_sd: float
    """In SDs of the region's volume over ICV."""


PLANTINGS = (
    Planting("aal.Caudate_R", "high", 0.25, 3.0),
    Planting("aal.Thalamus_L", "high", 0.20, 3.0),
    Planting("aal.Cerebelum_6_R", "high", 0.25, 2.5),
    Planting("aal.Hippocampus_L", "low", 0.25, -3.0),
    Planting("aal.Amygdala_R", "low", 0.20, -3.0),
)

PATTERN = tuple(
    Planting(f"aal.{name}_{side}", "high", 0.15, 1.3)
    for name in ("Precuneus", "Cingulum_Post", "Angular", "Frontal_Sup_Medial", "Temporal_Mid")
    for side in "LR"
)
"""The same people in all of these, who have no other planting. No one region is significant."""


@dataclass(frozen=True)
class SyntheticCohort:
    participants: pd.DataFrame
    visits: pd.DataFrame
    true_groups: pd.DataFrame
    """participant_id, group"""
    true_outliers: pd.DataFrame
    """region, group, participant_id, shift_sd"""
    true_pattern: pd.DataFrame
    """The same columns."""


def make_cohort(people: int, scanned: int, seed: int) -> SyntheticCohort:
    rng = np.random.default_rng(seed)
    groups = np.concatenate([_groups(scanned, SCANNED_SHARES), _groups(people - scanned, SHARES)])
    order = rng.permutation(people)
    groups, has_scan = groups[order], order < scanned
    ids = np.array([f"sub-{number + 1:04d}" for number in range(people)])
    male = rng.random(people) < 0.42
    icv_ml = rng.normal(np.where(male, 1500, 1330), 105).clip(1000, 1900).round(1)
    participants = pd.DataFrame(
        {
            "participant_id": ids,
            "age": rng.uniform(65, 88, people).round(1),
            "sex": np.where(male, "M", "F"),
            "education": rng.normal(13.5, 2.8, people).clip(6, 20).round(),
            "site": rng.choice(["north", "south", "west"], people),
            "scanned": np.where(has_scan, "yes", "no"),
            "tiv": np.where(has_scan, icv_ml, np.nan),
        }
    )
    outliers = []
    for each in PLANTINGS:
        members = ids[has_scan & (groups == each.group)]
        chosen = rng.choice(members, int(each.share * len(members)), replace=False)
        outliers += [(each.region, each.group, person, each.shift_sd) for person in sorted(chosen)]
    visits = _visits(ids, groups, rng)
    members = ids[has_scan & (groups == PATTERN[0].group)]
    unplanted = np.setdiff1d(members, [person for _, _, person, _ in outliers])
    count = min(int(PATTERN[0].share * len(members)), len(unplanted))
    chosen = np.sort(rng.choice(unplanted, count, replace=False))
    pattern = [(e.region, e.group, person, e.shift_sd) for e in PATTERN for person in chosen]
    columns = ["region", "group", "participant_id", "shift_sd"]
    return SyntheticCohort(
        participants,
        visits,
        pd.DataFrame({"participant_id": ids, "group": groups}),
        pd.DataFrame(outliers, columns=columns),
        pd.DataFrame(pattern, columns=columns),
    )


def _groups(count: int, shares: tuple[float, ...]) -> np.ndarray:
    ends = np.round(np.cumsum(shares) * count).astype(int)
    return np.repeat(list(CURVES), np.diff(ends, prepend=0))


def _visits(ids: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Yearly visits, a little off schedule; some are missed and some people drop out."""
    shape = (len(ids), VISITS)
    wave = np.arange(VISITS)
    years = np.where(wave > 0, wave + rng.uniform(-0.25, 0.25, shape), 0).round(2)
    start, slope, curvature = np.array([CURVES[group] for group in groups]).T[:, :, None]
    own_level = rng.normal(0, 1.2, (len(ids), 1))
    memory = start + slope * years + curvature * years**2 + own_level + rng.normal(0, 4, shape)
    last_wave = 1 + rng.geometric(0.05, (len(ids), 1))
    came = (wave <= last_wave) & ((wave == 0) | (rng.random(shape) > 0.05))
    return pd.DataFrame(
        {
            "participant_id": np.repeat(ids, came.sum(axis=1)),
            "years": years[came],
            "memory": memory[came].round(1),
        }
    )


class Brains:
    """Modulated gray-matter maps on SPM's grid: the template, scaled and varied for each person."""

    def __init__(self, voxel_mm: float, seed: int) -> None:
        self._seed = seed
        self._shape = tuple(int(extent / voxel_mm) + 1 for extent in (180, 216, 180))
        self._affine = np.diag([-voxel_mm, voxel_mm, voxel_mm, 1.0])
        self._affine[:3, 3] = 90, -126, -72
        template = self._on_grid(load_mni152_gm_template(resolution=1))
        self._template = np.where(template > 0.02, TEMPLATE_SCALE * template, 0)
        # Everyone's fine texture is a different window on one block of noise.
        noise = np.random.default_rng(seed).standard_normal(np.add(self._shape, 40), np.float32)
        texture = ndimage.gaussian_filter(noise, 1.5 / voxel_mm)
        self._texture = np.exp(0.25 * texture / texture.std())
        self._blurs = [_blur(length, 8 / voxel_mm) for length in self._shape]

    def maps(self, cohort: SyntheticCohort) -> Iterator[tuple[str, Nifti1Image]]:
        scanned = list(cohort.participants.query("scanned == 'yes'").itertuples())
        aal = AtlasSource.builtin("aal")
        truth = pd.concat([cohort.true_outliers, cohort.true_pattern])
        regions = [each.region for each in (*PLANTINGS, *PATTERN)]
        masks = {region: self._on_grid(paint(aal, {region: 1})) for region in regions}
        # Shifts are in SDs, so first see how much each region varies with nothing planted.
        plain = (self._plain(row.Index, row.age) for row in scanned[:100])
        sums = [[np.vdot(gm, mask) for mask in masks.values()] for gm in plain]
        sd = dict(zip(masks, np.std(sums, axis=0, ddof=1), strict=True))
        for row in scanned:
            gm = self._plain(row.Index, row.age)
            for outlier in truth[truth["participant_id"] == row.participant_id].itertuples():
                mask = masks[outlier.region]
                change = outlier.shift_sd * sd[outlier.region] / np.vdot(gm * mask, mask)
                gm *= 1 + np.float32(change) * mask
            gm *= np.float32(row.tiv / TYPICAL_ICV_ML)
            image = Nifti1Image(gm, self._affine)
            image.header["descrip"] = "synthetic gray-matter map"
            yield row.participant_id, image

    def _plain(self, person: int, age: float) -> np.ndarray:
        """A typical-sized head's map, with ageing and whole-brain, regional and fine variation."""
        rng = np.random.default_rng([self._seed, person])
        field = rng.standard_normal([blur.shape[1] for blur in self._blurs], np.float32)
        for blur in self._blurs:
            field = np.tensordot(field, blur, axes=(0, 1))
        level = (1 - 0.003 * (age - 76)) * rng.normal(1, 0.02)
        window = tuple(
            slice(at, at + n) for at, n in zip(rng.integers(0, 40, 3), self._shape, strict=True)
        )
        return self._template * self._texture[window] * np.exp(0.1 * field) * np.float32(level)

    def _on_grid(self, image: Nifti1Image) -> np.ndarray:
        to_source = np.linalg.inv(image.affine) @ self._affine
        values = np.asarray(image.dataobj, np.float32)
        return ndimage.affine_transform(values, to_source, output_shape=self._shape, order=1)


def _blur(length: int, width: float) -> np.ndarray:
    """Spreads noise at knots `width` voxels apart over an axis, keeping its variance at 1."""
    distance = np.arange(length)[:, None] / width - np.arange(length / width + 1)
    weights = np.exp(-(distance**2))
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)
