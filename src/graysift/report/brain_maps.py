"""A comparison's results painted on its atlases: as NIfTI images, and as a figure of slices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from nibabel.nifti1 import Nifti1Image
from scipy.spatial import KDTree

from graysift.imaging.atlases import paint
from graysift.imaging.sources import AtlasSource
from graysift.imaging.template import load_template
from graysift.report.results import ComparisonResults

X_MM, Y_MM = np.arange(-76.0, 77), np.arange(-110.0, 79)
USUAL_HEIGHTS_MM = (-30, 10, 44, -12, 28, 60, -44, 70, 0, 20, 36, -20, 52)
SLICES = 6
LEAST_GAP_MM = 8
# It darkens steadily, so it reads in gray and to every eye, and it is no group's colour.
EVIDENCE = LinearSegmentedColormap.from_list("", ["#dcdcdc", "#d3cbe6", "#9a7fcb", "#5b21a0"])
UNTESTED, BRAIN = (0.92, 0.91, 0.86), (0.96, 0.96, 0.96)


def quantities(comparison: ComparisonResults) -> dict[str, pd.Series]:
    """What is mapped, by the name that its file takes. Each is indexed by region."""
    regions = comparison.tested
    found = {"statistic": regions["statistic"]}
    if comparison.permuted:
        found["neglog10_p"] = np.abs(np.log10(regions["p"]))
        found["neglog10_p_fwer"] = np.abs(np.log10(regions["p_fwer"]))
    if comparison.names_outliers:
        compared = comparison.observed.loc[list(comparison.settings["directions"]), regions.index]
        found["outlier_share"] = regions["n_outliers"] / compared.sum()
    return found


@dataclass(frozen=True, eq=False)
class Canvas:
    """An atlas that is read once and painted many times."""

    name: str
    regions: list[str]
    places: np.ndarray
    """Each voxel's place in `regions`, from 1; 0 for none."""
    affine: np.ndarray

    @classmethod
    def of(cls, source: AtlasSource, regions: Sequence[str]) -> "Canvas":
        image = paint(source, {region: place for place, region in enumerate(regions, 1)})
        places = np.asarray(image.dataobj).astype(np.int16, order="F")
        return cls(source.name, list(regions), places, image.affine)

    def image(self, values: pd.Series) -> Nifti1Image:
        """Each region's value in its voxels; 0 outside the atlas and in untested regions."""
        lookup = np.r_[0, values.reindex(self.regions).fillna(0)].astype(np.float32)
        image = Nifti1Image(lookup[self.places], self.affine)
        image.header.set_xyzt_units("mm")
        return image

    def axial(self, z_mm: float) -> np.ndarray:
        """`places` on a plane, whatever the atlas's grid: front at the top, left on the left."""
        to_voxels = np.linalg.inv(self.affine)
        voxels = np.rint(_plane(z_mm) @ to_voxels[:3, :3].T + to_voxels[:3, 3]).astype(int)
        inside = ((voxels >= 0) & (voxels < self.places.shape)).all(axis=-1)
        return np.where(inside, self.places[*np.moveaxis(voxels * inside[..., None], -1, 0)], 0)


def _plane(z_mm: float) -> np.ndarray:
    x, y = np.meshgrid(X_MM, Y_MM[::-1])
    return np.stack([x, y, np.full_like(x, z_mm)], axis=-1)


def slice_heights(centres_mm: Sequence[float]) -> list[int]:
    """Heights through the first of the centres, kept apart, and filled up with usual ones."""
    heights: list[int] = []
    for z in [*centres_mm, *USUAL_HEIGHTS_MM]:
        if len(heights) < SLICES and all(abs(z - other) >= LEAST_GAP_MM for other in heights):
            heights.append(round(z))
    return sorted(heights)


def evidence_figure(
    comparison: ComparisonResults, canvases: Sequence[Canvas], centres_mm: pd.Series
) -> Figure:
    """A row of axial slices for each atlas. `centres_mm` is each region's height."""
    values = quantities(comparison)["neglog10_p" if comparison.permuted else "statistic"]
    # The scale ends at the smallest p there can be, so that weak evidence never looks dark.
    most = np.log10(1 + max(comparison.settings["permutations"], 999))
    scale = Normalize(0, most) if comparison.permuted else Normalize(values.min(), values.max())
    colours = ScalarMappable(scale, EVIDENCE)
    best = comparison.findings if len(comparison.findings) else comparison.tested.head(3)
    brain = KDTree(load_template().mm.T)

    row, foot = 2.45, 0.45
    height = row * len(canvases) + foot
    figure = Figure(figsize=(10, height), dpi=170)
    for place, canvas in enumerate(canvases):
        bottom = (height - row * (place + 1) + 0.2) / height
        axes = figure.add_axes((0, bottom, 1, (row - 0.42) / height))
        heights = slice_heights(centres_mm[best.index.intersection(canvas.regions)].tolist())
        fill = colours.to_rgba(values.reindex(canvas.regions).to_numpy())[:, :3]
        fill[~np.isin(canvas.regions, values.index)] = UNTESTED
        outlined = np.r_[False, np.isin(canvas.regions, comparison.findings.index)]
        pictures = [_picture(canvas.axial(z), _in_brain(brain, z), fill, outlined) for z in heights]
        axes.imshow(np.hstack(pictures), interpolation="none")
        axes.set_axis_off()
        axes.set_title(canvas.name, loc="left", fontsize=10, weight="bold", pad=2, parse_math=False)
        for column, z in enumerate(heights):
            x = (column + 0.5) / len(heights)
            text = f"z = {z}".replace("-", "−")
            axes.text(x, 0, text, transform=axes.transAxes, ha="center", va="top", fontsize=8)
        for x, side in ((0, "L"), (1 / len(heights) - 0.012, "R")):
            axes.text(x, 0.85, side, transform=axes.transAxes, fontsize=8, color="#555555")
    bar = figure.colorbar(
        colours, figure.add_axes((0.68, 0.24 / height, 0.28, 0.1 / height)), location="bottom"
    )
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize=8, length=2)
    label = "−log₁₀ p, uncorrected" if comparison.permuted else "raw statistic"
    key = "Outlined: family-wise p ≤ 0.05" if len(comparison.findings) else ""
    figure.text(0.665, 0.25 / height, f"{comparison.headline}: {label}", ha="right", fontsize=9)
    figure.text(0.005, 0.25 / height, key, fontsize=9)
    return figure


def _in_brain(template: KDTree, z_mm: float) -> np.ndarray:
    """The brain's silhouette, for an atlas that covers only a part of it."""
    return np.isfinite(template.query(_plane(z_mm), distance_upper_bound=5.3)[0])


def _picture(
    places: np.ndarray, in_brain: np.ndarray, fill: np.ndarray, outlined: np.ndarray
) -> np.ndarray:
    """RGB at twice the resolution, so that the borders between regions are thin."""
    places, in_brain = (each.repeat(2, axis=0).repeat(2, axis=1) for each in (places, in_brain))
    picture = np.vstack([np.ones(3), fill])[places]
    picture[in_brain & (places == 0)] = BRAIN
    border = (places != np.roll(places, 1, 0)) | (places != np.roll(places, 1, 1))
    picture[border] = 1
    kept = np.where(outlined[places], places, 0)
    for axis, step in ((0, 1), (0, -1), (1, 1), (1, -1)):
        picture[kept != np.roll(kept, step, axis)] = 0
    return (255 * picture).astype(np.uint8)
