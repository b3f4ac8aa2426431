"""Every recipe in the manual, on synthetic files under the names that each tool gives them."""

import re
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import ndimage

from graysift import regional_volumes
from graysift.bundled import ATLASES, ROOT
from tests.studies import read, run_here, write_config

PAGE = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]+).*?```yaml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
PEOPLE = pd.DataFrame(
    {
        "participant_id": [f"sub-{number}" for number in (1, 2, 3, 10, 11, 12)],
        "age": [66, 68, 70, 80, 82, 84],
        "tiv": [1350.0, 1400, 1450, 1500, 1550, 1600],
    }
)
MAP_NAMES = (
    "spm/mwc1{0}_T1w.nii",
    "spm/c1{0}_T1w.nii",
    "mri/mwp1{0}_T1w.nii",
    "struc/{0}_struc_GM_to_template_GM_mod.nii.gz",
    "derivatives/fmriprep/{0}/anat/{0}_space-MNI152NLin2009cAsym_label-GM_probseg.nii.gz",
    "derivatives/fmriprep/{0}/anat/{0}_label-GM_probseg.nii.gz",
)


def save(path, content, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if affine is None:
        path.write_text(content)
    else:
        nib.save(nib.Nifti1Image(content, affine), path)


def lay_out_person(folder, person, icv_ml, image):
    """This head lies where MNI's does, so that every route should find the same volumes."""
    gm, affine = image.get_fdata(dtype="f4").clip(0, 1), image.affine
    for name in MAP_NAMES:
        save(folder / name.format(person), gm, affine)
    rest = ndimage.binary_fill_holes(ndimage.binary_closing(gm > 0, iterations=3)) * (1 - gm)
    rest *= (icv_ml / 0.027 - gm.sum()) / rest.sum()
    save(folder / f"spm/c2{person}_T1w.nii", 0.6 * rest, affine)
    save(folder / f"spm/c3{person}_T1w.nii", 0.4 * rest, affine)
    mni = nib.affines.apply_affine(affine, np.moveaxis(np.indices(gm.shape), 0, -1))
    save(folder / f"spm/iy_{person}_T1w.nii", mni[:, :, :, None].astype("f4"), affine)
    shutil.copy(ATLASES / "aal/aal.nii.gz", folder / f"native_atlases/{person}_aal.nii.gz")
    xml = "<S><help><subjectmeasures><vol_TIV>words</vol_TIV></subjectmeasures></help>"
    xml += f"<subjectmeasures><vol_TIV>{icv_ml}</vol_TIV></subjectmeasures></S>"
    save(folder / f"report/cat_{person}_T1w.xml", xml)
    stats = f"# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated, {icv_ml * 1000}, mm^3\n"
    save(folder / f"freesurfer/{person}/stats/aseg.stats", stats)


@pytest.fixture(scope="module")
def cohort(once, demo_run):
    def build(folder):
        (folder / "native_atlases").mkdir(parents=True)
        shutil.copy(ATLASES / "aal/aal.txt", folder / "native_atlases")
        PEOPLE.to_csv(folder / "participants.csv", index=False)
        ids, maps = PEOPLE["participant_id"], sorted((demo_run / "mri").iterdir())
        for person, icv_ml, path in zip(ids, PEOPLE["tiv"], maps, strict=False):
            lay_out_person(folder, person, icv_ml, nib.load(path))
        rows = [
            f"'/data/1/{p}_T1w_seg8.mat',0.6,0.5,{ml / 1000 - 1.1}\n" for p, _, ml in PEOPLE.values
        ]
        save(
            folder / "spm/tissue_volumes.csv",
            "".join(["File,Volume1,Volume2,Volume3\n", *rows[::-1]]),
        )
        aal = nib.load(ATLASES / "aal/aal.nii.gz")
        save(folder / "mine.nii.gz", np.isin(aal.dataobj, [37, 38]).astype("u1") * 5, aal.affine)
        save(folder / "mine.tsv", "index\tname\n5\tHippocampus\n")
        tables = {
            "aseg": {"Measure:volume": ids, "Left-Hippocampus": 4000, "CSF": 900},
            "lh.aparc": {
                "lh.aparc.volume": ids,
                "lh_cuneus_volume": 3000,
                "eTIV": PEOPLE["tiv"] * 1e3,
            },
        }
        tables["rh.aparc"] = {"rh.aparc.volume": ids, "rh_cuneus_volume": 3100}
        for name, columns in tables.items():
            pd.DataFrame(columns).to_csv(folder / f"{name}.tsv", sep="\t", index=False)

    return once("recipes", build)


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(cohort, tmp_path, title):
    recipe = yaml.safe_load(RECIPES[title])
    settings = {"participants": "participants.csv", "output": str(tmp_path), **recipe}
    run_here(write_config(cohort, f"{tmp_path.name}.yaml", **settings), "rank")
    volumes, ranked = (read(tmp_path / f"volumes/{name}.tsv") for name in ("volumes", "normalised"))
    icv_ml = PEOPLE["tiv"] if "icv" in recipe else 1
    np.testing.assert_allclose(ranked.iloc[:, 1] * icv_ml, volumes.iloc[:, 1], rtol=1e-5)
    if "measures" in recipe:
        assert volumes.iloc[0].to_dict() == {
            "participant_id": "sub-1",
            "Left-Hippocampus": 4,
            "lh_cuneus_volume": 3,
            "rh_cuneus_volume": 3.1,
        }
        return
    maps = {person: cohort / MAP_NAMES[0].format(person) for person in PEOPLE["participant_id"]}
    expected = regional_volumes(maps, ["aal"])
    error = volumes[expected.columns].to_numpy() / expected.to_numpy() - 1
    assert np.median(np.abs(error)) < (0.02 if "deformation" in recipe["images"] else 1e-6)
    if "mine" in recipe.get("atlases", ()):
        np.testing.assert_allclose(volumes["mine.Hippocampus_L"], volumes["aal.Hippocampus_L"])
    if "comparisons" in recipe:
        assert len(read(tmp_path / "rankings/ageing/regions.tsv")) == 198
