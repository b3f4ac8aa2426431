"""What one scan says about itself, with no other scan to compare it with. No note holds a path."""

import re

import numpy as np

from graysift.imaging.atlases import Atlas
from graysift.imaging.causes import Findings, Note
from graysift.imaging.template import load_template
from graysift.imaging.tissue import TissueMap

# Real maps correlate 0.53 to 0.64 with the template, and 0.44 with 30% of the cortex gone.
# Misplaced maps and other tissues give 0.2 or less.
LEAST_R = 0.3
WEAK_R = 0.4
# The mean where gray matter is expected: 0.4 to 0.8 in real maps.
LEAST_LEVEL = 0.05
MOST_LEVEL = 1.6
# Gray matter fills about half of a typical AAL region, white matter 28% and CSF 14%.
LEAST_FILL = 0.25
WEAK_FILL = 0.3
USUAL_FILL = 0.45
# Gray matter gives 0.8 to 1.0, and white matter 1.3 to 1.4.
MOST_CORE_TO_RIM = 1.18
WHOLE_BRAIN_ML = 400
MOST_OFFSET_MM = 15
# A region with more than this share out of view, or in a hole, has no volume.
MOST_MISSING = 0.01
MOST_EMPTY = 0.1


def is_binary(filled: np.ndarray) -> bool:
    """Whether non-zero values are all 1, to a scaled integer's rounding."""
    return len(filled) > 0 and filled.min() > 0.99 and filled.max() < 1.01


def scale_problem(filled: np.ndarray) -> Note | None:
    """Judge some of a map's non-zero values."""
    if not len(filled):
        return Note("empty_map", "the map is empty; check the segmentation, and `label` if set")
    peak = filled.max()
    if 1.5 < peak < 20 and abs(peak - round(peak)) < 0.02 and _mostly_whole(filled):
        return Note(
            "wrong_label",
            f"the map holds whole numbers up to {peak:.0f}, like a hard segmentation; "
            "set `label` to gray matter's code (1 in fMRIPrep, 2 in CAT12 and FAST)",
        )
    if peak > 10 and np.mean(filled > 10) > 0.02:
        return Note(
            "wrong_scale",
            f"the values reach {peak:.4g}, as on a scale of 0–100 or 0–255; "
            "use a tissue map on a scale of 0–1",
        )
    if np.count_nonzero(filled < -0.1) > 0.02 * len(filled):
        return Note(
            "negative_values",
            "many values are negative; use a tissue map, not a statistic or a logarithm",
        )
    if peak < 2 * LEAST_LEVEL:
        return Note(
            "wrong_scale",
            f"the values reach only {peak:.2g}; check the scale factor, which should give 0–1",
        )
    return None


def _mostly_whole(values: np.ndarray) -> bool:
    """True also of CAT12's `p0`, which has fractions where classes meet."""
    return bool(np.mean(np.abs(values - np.rint(values)) < 0.02) > 0.3)


def description_problem(gm: TissueMap) -> Note | None:
    """SPM writes the class into the header, where renaming the file does not change it."""
    found = re.search(r"tissue(?: class)? ([2-6])\b", gm.header.description, re.IGNORECASE)
    return found and Note(
        "wrong_tissue", f"SPM's header says tissue class {found[1]}; use gray matter, class 1"
    )


def judge_position(r: float, level: float, native: bool, findings: Findings) -> None:
    """Judge a map by its correlation with the template."""
    if r < LEAST_R:
        misplaced = (
            "the deformation field is not this map's"
            if native
            else "it is not in MNI space (native, shifted or upside down)"
        )
        causes = ["it is white matter or CSF", misplaced]
        likeliest_first = ", or ".join(causes if r < -0.15 else causes[::-1])
        findings.fail(
            "off_template",
            f"the map does not match the gray-matter template (r = {r:.2f}): {likeliest_first}; "
            "check the file and `kind`",
        )
    elif not LEAST_LEVEL < level < MOST_LEVEL:
        findings.fail(
            "wrong_scale",
            f"the map averages {level:.2g} in gray matter; check its scale, which should be 0–1",
        )
    elif r < WEAK_R:
        findings.flag(
            "weak_template", f"weak agreement with the gray-matter template (r = {r:.2f})"
        )


def judge_own_atlas(gm: TissueMap, atlas: Atlas, fills: np.ndarray, findings: Findings) -> None:
    """Judge a map by its shape, and by how much it fills of each region of a person's own atlas."""
    name = atlas.regions[0].atlas
    # Above the median, since FreeSurfer's images also label white matter and ventricles.
    fill = float(np.quantile(fills, 0.6))
    core_to_rim = _core_to_rim(gm)
    if core_to_rim > MOST_CORE_TO_RIM:
        say = findings.fail if fill < USUAL_FILL else findings.flag
        say(
            "wrong_tissue",
            f"the map is {core_to_rim:.1f} times as dense in the brain's core as at its rim, "
            "like white matter; check that it is the gray-matter map",
        )
    elif fill < WEAK_FILL:
        say = findings.fail if fill < LEAST_FILL and len(fills) >= 10 else findings.flag
        say(
            "off_labels",
            f"the map fills only {fill:.0%} of a typical region of `{name}`, as if it were CSF or "
            "the label image were in another space; check both files",
        )
    elif sum(region.size_ml for region in atlas.regions) > WHOLE_BRAIN_ML:
        centres, sizes = [p.centre for p in atlas.parcels], [p.size for p in atlas.parcels]
        centre = atlas.grid.to_mm(np.average(centres, axis=0, weights=sizes)[:, None])[:, 0]
        if (distance := np.linalg.norm(centre - gm.centre_mm())) > MOST_OFFSET_MM:
            findings.flag(
                "off_labels", f"the label image of `{name}` is {distance:.0f} mm off centre"
            )


def _core_to_rim(gm: TissueMap) -> float:
    """Mean of the map in its core over that at its rim; 1 for less than a brain.

    Depth is the Mahalanobis distance r from the map's centre of mass, so the head's size and tilt
    do not matter. The core is 0.7 < r < 1.4, clear of the ventricles, and the rim 1.7 < r < 2.1.
    """
    if gm.total_ml < WHOLE_BRAIN_ML / 2:
        return 1.0
    mm, mass = gm.coarse()
    offsets = mm - gm.centre_mm()[:, None]
    precision = np.linalg.pinv((offsets * mass) @ offsets.T / mass.sum())
    r = np.sqrt(np.abs((offsets * (precision @ offsets)).sum(axis=0)))
    core, rim = mass[(r > 0.7) & (r < 1.4)], mass[(r > 1.7) & (r < 2.1)]
    return float(core.mean() / rim.mean()) if core.any() and rim.any() else 1.0


def judge_empty_share(gray: np.ndarray, findings: Findings) -> None:
    """Zeros, or NaN like the background's, may be atrophy or missing data: a person must look."""
    empty = 1 - np.count_nonzero(gray) / len(gray)
    if empty > MOST_EMPTY:
        findings.flag("empty_gray_matter", f"{empty:.0%} of the expected gray matter is empty")


def solid_holes(gm: TissueMap) -> np.ndarray | None:
    """1 in NaN voxels that form blocks of 3 × 3 × 3, unless NaN is the map's background."""
    if gm.nan is None or gm.has_nan_background:
        return None
    from scipy.ndimage import maximum_filter, minimum_filter  # few scans come this far

    solid = maximum_filter(minimum_filter(gm.nan.reshape(gm.grid.shape[::-1]), 3), 3)
    return solid.ravel().astype(np.float32) if solid.any() else None


def covers_gray_matter(sample_of_holes: np.ndarray) -> bool:
    """Whether holes lie over expected gray matter, and are not a mask of white matter or CSF."""
    expected = load_template().gm[sample_of_holes > 0.5]
    return len(expected) > 0 and bool(np.mean(expected > 0.5) > 0.2)
