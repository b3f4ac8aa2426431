"""Make the Destrieux surface labels and the subcortical image in freesurfer/. See README.md."""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nibabel.gifti import GiftiDataArray, GiftiImage, GiftiLabel
from scipy.spatial import KDTree

from graysift.report.surface import VERTICES, cortex_mm

OUTPUT = Path(__file__).parent / "freesurfer"
NO_STRUCTURE = "Unknown|Cerebral-White-Matter|hypointensities|ctx"


def read(folder, atlas):
    image = nib.as_closest_canonical(nib.load(folder / f"atlas_{atlas}.nii.gz"))
    names = pd.read_csv(folder / f"labels_{atlas}.csv", index_col="index")["name"]
    return np.asarray(image.dataobj), image.affine, names


def project(volume, affine, names, side):
    """Each vertex's label: the commonest of the 15 nearest voxels of its hemisphere's cortex."""
    names = names[names.str.match(f"ctx.{side}.(?![Uu]nknown)")].str[7:]
    voxels = np.argwhere(np.isin(volume, names.index))
    vertices = cortex_mm(0.5).T.reshape(2, VERTICES, 3)[int(side == "rh")]
    nearest = KDTree(nib.affines.apply_affine(affine, voxels)).query(vertices, 15)[1]
    codes = [np.bincount(each).argmax() for each in volume[*voxels.T][nearest]]
    return names[codes].to_numpy()


def desikan_killiany(side):
    image = nib.load(OUTPUT / f"desikan-killiany_{side}.label.gii.gz")
    return pd.Series(image.labeltable.get_labels_as_dict())[image.darrays[0].data].to_numpy()


def save_surface(labels, path):
    names = ["unknown", *sorted(set(labels) - {"unknown"})]
    codes = pd.Index(names).get_indexer(labels).astype(np.int32)
    image = GiftiImage(darrays=[GiftiDataArray(codes, intent="NIFTI_INTENT_LABEL")])
    for code, name in enumerate(names):
        image.labeltable.labels.append(GiftiLabel(code))
        image.labeltable.labels[-1].label = name
    nib.save(image, path)


def save_subcortical(volume, affine, names):
    names = names[~names.str.contains(NO_STRUCTURE)]
    places = names.index.get_indexer(volume.ravel()).reshape(volume.shape) + 1
    nib.save(nib.Nifti1Image(places.astype(np.uint8), affine), OUTPUT / "aseg.nii.gz")
    table = pd.DataFrame({"index": range(1, len(names) + 1), "name": names.to_numpy()})
    table.to_csv(OUTPUT / "aseg.tsv", sep="\t", index=False)


def main(folder):
    destrieux, check = read(folder, "destrieux"), read(folder, "desikan_killiany")
    save_subcortical(*destrieux)
    for side in ("lh", "rh"):
        known = desikan_killiany(side)
        cortex = known != "unknown"
        labels = np.where(cortex, project(*destrieux, side), "unknown")
        save_surface(labels, OUTPUT / f"destrieux_{side}.label.gii.gz")
        agreement = np.mean((project(*check, side) == known)[cortex])
        print(f"{side}: {len(set(labels)) - 1} regions; Desikan-Killiany agrees at {agreement:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
