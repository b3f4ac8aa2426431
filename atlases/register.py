"""Carry AAL and Brodmann from Colin27, the brain they were drawn on, to MNI152NLin2009cAsym.

README.md in this folder has the command and its inputs. Needs antspyx, which graysift does not.
"""

import argparse
import os
import tempfile
from pathlib import Path

# ITK reads these when it starts. Several threads would add up the metric in a varying order.
os.environ.update(ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1", ANTS_RANDOM_SEED="1")

import ants
import nibabel as nib
import numpy as np

HERE = Path(__file__).parent
VOXEL_MM = 1.5
MARGIN_VOXELS = 8


def brain(path: Path) -> ants.ANTsImage:
    """A skull-stripped T1 image at the registration's resolution, with little empty space."""
    image = ants.resample_image(ants.image_read(str(path)), [VOXEL_MM] * 3, interp_type=0)
    cropped = ants.crop_image(image, ants.threshold_image(image, 1e-3))
    return ants.pad_image(cropped, pad_width=[(MARGIN_VOXELS, MARGIN_VOXELS)] * 3)


def register(colin27: Path, template: Path, folder: Path) -> list[str]:
    """Affine, then SyN on local cross-correlation (Avants et al. 2008). Gives the transforms."""
    return ants.registration(
        fixed=brain(template),
        moving=brain(colin27),
        type_of_transform="SyN",
        syn_metric="CC",
        syn_sampling=2,  # the radius of the correlation window, in voxels
        reg_iterations=(100, 70, 20),
        outprefix=f"{folder}/",
    )["fwdtransforms"]


def carry(atlas: Path, template: Path, transforms: list[str]) -> nib.Nifti1Image:
    """The atlas on the template's grid. Each voxel takes the label that covers most of it."""
    labels = ants.apply_transforms(
        fixed=ants.image_read(str(template)),
        moving=ants.image_read(str(atlas)),
        transformlist=transforms,
        interpolator="genericLabel",
    )
    image = nib.Nifti1Image(labels.numpy().astype(np.uint8), nib.load(template).affine)
    image.set_qform(image.affine, "mni")
    image.set_sform(image.affine, "mni")
    image.header.set_xyzt_units("mm")
    image.header.set_intent("label")
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colin27", type=Path, help="MRIcron's ch2bet.nii.gz")
    parser.add_argument("template", type=Path, help="the target's skull-stripped T1 image")
    parser.add_argument("--output", type=Path, default=HERE, help="default: this folder")
    parser.add_argument("--transforms", type=Path, help="a folder in which to keep the warps")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.transforms or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        transforms = register(arguments.colin27, arguments.template, folder)
        for name in ("aal", "brodmann"):
            original = HERE / "colin27" / f"tpl-MNIColin27_{name}.nii.gz"
            image = carry(original, arguments.template, transforms)
            (arguments.output / name).mkdir(parents=True, exist_ok=True)
            nib.save(image, arguments.output / name / f"{name}.nii.gz")


if __name__ == "__main__":
    main()
