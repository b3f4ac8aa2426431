"""Review a cohort's scans: which stop the run, and which are flagged and kept."""

import numpy as np
import pandas as pd

from graysift.imaging import number_checks
from graysift.imaging.duplicates import find_duplicates
from graysift.imaging.measurements import Measurements
from graysift.imaging.review import Review, rows_of

USUAL_GM_TO_ICV = (0.25, 0.65)
# Where gray matter usually fills this much of a region, no brain lacks it.
SOLID_FILL = 0.3
# What is looked for in each map as it is read; and, where it can be laid on the template, there.
READING_CHECKS = (
    "no_map",
    "unreadable",
    "four_dimensional",
    "no_orientation",
    "forms_disagree",
    "wrong_name",
    "empty_map",
    "wrong_scale",
    "negative_values",
    "wrong_label",
    "wrong_tissue",
    "out_of_view",
    "nan_block",
)
TEMPLATE_CHECKS = ("off_template", "weak_template", "empty_gray_matter")


def review_scans(
    measurements: Measurements, icv_ml: np.ndarray | None, duplicates: bool = True
) -> pd.DataFrame:
    """`check_scans`, where nothing is known of the people but their maps and ICVs."""
    review = Review(measurements.ids, measurements.findings)
    return check_scans(review, measurements, icv_ml, duplicates)


def check_scans(
    review: Review, measurements: Measurements, icv_ml: np.ndarray | None, duplicates: bool
) -> pd.DataFrame:
    """One row a scan, with its `status`: ok, flagged or failed. This is qc/scans.tsv.

    `icv_ml` is in the scans' order, with NaN for an ICV that is not known.
    """
    scans, keeps_volume = measurements.scans, measurements.settings.keeps_volume
    icv = np.full(len(scans), np.nan) if icv_ml is None else np.asarray(icv_ml, float)
    review.looked_for(*READING_CHECKS)
    if np.isfinite(scans["template_r"]).any():
        review.looked_for(*TEMPLATE_CHECKS)
    if duplicates:
        review.fail("duplicate", find_duplicates(measurements, measurements.sound))
    review.fail("mixed_binary", _binary_among_continuous(scans["binary"], measurements.sound))
    gm_to_icv = scans["gm_ml"] / icv if keeps_volume else icv * np.nan
    if np.isfinite(gm_to_icv).any():
        brain_ml = scans["gm_ml"] + np.nan_to_num(scans["wm_ml"])
        number_checks.check_icv_holds_brain(review, icv, brain_ml, "tissue in this person's maps")
        number_checks.check_ratio(review, "odd_brain_to_icv", gm_to_icv, "GM/ICV", USUAL_GM_TO_ICV)
    cohort_r = _cohort_correlation(measurements, review.kept)
    _flag_weak_agreement(review, scans["template_r"] if np.isnan(cohort_r).all() else cohort_r)
    _flag_absent_regions(review, measurements)
    regional = number_checks.Regional(
        measurements.volumes_ml,
        icv,
        grows_with_head=np.full(len(measurements.region_details), keeps_volume),
        solid=measurements.gm_fractions(review.kept) > SOLID_FILL,
    )
    extreme = number_checks.check_regions(review, regional)
    return review.table(
        gm_ml=scans["gm_ml"],
        icv_ml=icv,
        gm_to_icv=gm_to_icv,
        template_r=scans["template_r"],
        cohort_r=cohort_r,
        gm_level=scans["gm_level"],
        extreme_regions=extreme,
        missing_regions=np.isnan(measurements.volumes_ml).sum(axis=1),
        voxel_mm3=scans["voxel_ml"] * 1000,
    )


def _binary_among_continuous(binary: np.ndarray, sound: np.ndarray) -> dict[int, str]:
    """The rarer sort fails; on a tie, the binary maps."""
    binaries, others = sound & (binary == 1), sound & (binary == 0)
    if binaries.sum() <= others.sum():
        odd, note = binaries, "the map is binary (0 or 1), while others are continuous"
    else:
        odd, note = others, "the map is continuous, while most others are binary (0 or 1)"
    return dict.fromkeys(rows_of(odd), f"{note}; use one sort for everyone")


def _cohort_correlation(measurements: Measurements, kept: np.ndarray) -> np.ndarray:
    """Each map's correlation with the sum of the other kept maps, at the fingerprint's points."""
    r = np.full(len(kept), np.nan)
    if measurements.settings.kind == "native" or kept.sum() < 2:
        return r
    maps = measurements.scans["fingerprint"][kept].astype(np.float32)
    maps -= maps.mean(axis=1, keepdims=True)
    total = maps.sum(axis=0, dtype=float)
    with_total = np.einsum("ij,j->i", maps, total)
    with_self = np.einsum("ij,ij->i", maps, maps, dtype=float)
    others_squared = total @ total - 2 * with_total + with_self
    r[kept] = (with_total - with_self) / np.sqrt(np.maximum(with_self * others_squared, 1e-12))
    return r


def _flag_weak_agreement(review: Review, r: np.ndarray) -> None:
    z = review.cohort().z(r, least_sd=0.025)
    if np.isfinite(z).any():
        rows = rows_of(z < -number_checks.ODD_Z)
        texts = {row: f"weak agreement with the cohort (r = {r[row]:.2f})" for row in rows}
        review.flag("weak_agreement", texts)


def _flag_absent_regions(review: Review, measurements: Measurements) -> None:
    """Regions that most people's own label images have."""
    own = np.array([region.centre is None for region in measurements.region_details])
    kept = review.kept
    if own.any() and kept.any():
        missing = np.isnan(measurements.volumes_ml)[:, own]
        absent = missing[:, missing[kept].mean(axis=0) < 0.5].sum(axis=1) * kept
        texts = {r: f"regions absent from the label image ({absent[r]})" for r in rows_of(absent)}
        review.looked_for("off_labels")
        review.flag("absent_regions", texts)
