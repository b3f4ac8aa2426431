"""The MNI152 gray-matter template, every 6 mm inside its brain mask."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from graysift.bundled import ATLASES
from graysift.imaging.reading import read_image

FINGERPRINT_POINTS = 1024
LEAST_SEEN = 0.25


@dataclass(frozen=True)
class Template:
    mm: np.ndarray  # 3 × n positions
    gm: np.ndarray  # the probability of gray matter at each

    @cached_property
    def _surely_gray(self) -> np.ndarray:
        return np.flatnonzero(self.gm > 0.7)

    @cached_property
    def _centred(self) -> np.ndarray:
        return _centred(self.gm)

    @cached_property
    def fingerprint_points(self) -> np.ndarray:
        """Which of the points tell one person's map from another's."""
        return np.linspace(0, len(self.gm) - 1, FINGERPRINT_POINTS).astype(np.intp)

    def correlation(self, sample: np.ndarray) -> float:
        """Pearson's r with a map's values at the points in view; 0 if too few are, or if flat."""
        seen = np.isfinite(sample)
        if (count := np.count_nonzero(seen)) < LEAST_SEEN * len(seen):
            return 0.0
        whole = count == len(seen)
        x, y = (sample, self._centred) if whole else (sample[seen], _centred(self.gm[seen]))
        x = x - x.sum(dtype=float) / count
        spread = math.sqrt(x @ x)
        return float(x @ y / spread) if spread > 1e-9 else 0.0

    def where_gray(self, sample: np.ndarray) -> np.ndarray:
        """A map's values at the points in view that are surely gray matter."""
        gray = sample[self._surely_gray]
        return gray[np.isfinite(gray)]


def _centred(gm: np.ndarray) -> np.ndarray:
    """About their mean, and at a length of 1."""
    centred = gm - gm.mean()
    return centred / np.linalg.norm(centred)


@cache
def load_template() -> Template:
    image = read_image(ATLASES / "mni152" / "gm_6mm.nii.gz")
    gm = image.values()
    in_brain = np.flatnonzero(np.isfinite(gm))
    voxels = np.array(np.unravel_index(in_brain, image.grid.shape, order="F"))
    # Nudged off the borders between voxels, where a flipped copy would round the other way.
    return Template(image.grid.to_mm(voxels) + 0.013, gm[in_brain].astype(float))
