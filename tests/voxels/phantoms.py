"""Small synthetic maps with a known truth, on a piece of MNI space around the left hippocampus."""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
import pandas as pd

from graysift import rank_voxels

SHAPE = (12, 11, 10)
AFFINE = np.array([[2.0, 0, 0, -36], [0, 2, 0, -26], [0, 0, 2, -26], [0, 0, 0, 1]])
CUBE = np.s_[4:7, 4:7, 3:6]
SD = 0.05


@dataclass
class Phantoms:
    """The groups take turns, so with two of them the patients are the odd numbers."""

    gray: np.ndarray
    groups: pd.Series

    @classmethod
    def of(cls, people=60, names=("control", "mci"), seed=0):
        gray = np.random.default_rng(seed).normal(0.5, SD, (people, *SHAPE)).astype(np.float32)
        ids = [f"sub-{number:03d}" for number in range(people)]
        return cls(gray, pd.Series(np.resize(names, people), ids))

    def plant(self, people, shift, where=CUBE):
        self.gray[(people, *where)] += shift * SD
        return self

    def save(self, folder):
        paths = {person: folder / f"{person}.nii" for person in self.groups.index}
        for path, gray in zip(paths.values(), self.gray, strict=True):
            nib.save(nib.Nifti1Image(gray, AFFINE), path)
        return paths

    def rank(self, paths, **arguments):
        """One region over the whole phantom stands in for the atlases, which are slow to load."""
        atlas = next(iter(paths.values())).with_name("atlas.nii")
        nib.save(nib.Nifti1Image(np.ones(SHAPE, np.uint8), AFFINE), atlas)
        defaults = {
            "reference": "control",
            "directions": {"mci": "down"},
            "smoothing": 0,
            "permutations": 39,
            "atlases": {"box": {"image": atlas}},
            "check": False,
        }
        return rank_voxels(paths, self.groups, **defaults | arguments)

    def table(self):
        return pd.DataFrame(self.gray.reshape(len(self.gray), -1), self.groups.index)


def cube():
    inside = np.zeros(SHAPE, bool)
    inside[CUBE] = True
    return inside
