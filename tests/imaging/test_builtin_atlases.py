"""The built-in atlases lie on MNI152, by the AAL3 that CAT12's authors carried there."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.processing import resample_from_to

from graysift import regional_volumes
from graysift.bundled import ATLASES
from graysift.imaging.atlases import load_atlas
from graysift.imaging.sources import BUILTIN, AtlasSource
from tests.imaging.oracle import AAL, FSL_AFFINE, FSL_SHAPE, save

# AAL3's code for each of AAL's. It redrew the superior, middle and orbital frontal regions, and
# cut up the anterior cingulate and the thalamus.
AAL3_CODES = {
    **{code: code for code in (1, 2)},
    **{code: code - 4 for code in (*range(11, 15), *range(17, 29))},
    **{code: code + 4 for code in (29, 30, *range(33, 77), *range(79, 117))},
}
MEDIAL_TEMPORAL = {"Hippocampus_L": 37, "Hippocampus_R": 38, "Amygdala_L": 41, "Amygdala_R": 42}


@pytest.fixture(scope="module")
def aal3(shared_data):
    return nib.load(shared_data / "atlases" / "AAL3.nii.gz")


def codes_on(image, grid):
    return np.asarray(resample_from_to(image, grid, order=0).dataobj).astype(int)


def dice_by_code(image, aal3):
    ours, theirs = codes_on(image, aal3), np.asarray(aal3.dataobj).astype(int)
    both = np.bincount((256 * ours + theirs).ravel(), minlength=256**2).reshape(256, 256)
    return {a: 2 * both[a, b] / (both[a].sum() + both[:, b].sum()) for a, b in AAL3_CODES.items()}


def test_aal_agrees_with_aal3(aal3):
    dice = dice_by_code(nib.load(AAL.image), aal3)
    assert min(dice[code] for code in MEDIAL_TEMPORAL.values()) >= 0.77
    assert np.median(list(dice.values())) >= 0.81


@pytest.mark.parametrize("name", BUILTIN)
def test_the_originals_have_the_same_regions(name):
    builtin = AtlasSource.builtin(name)
    original = replace(builtin, image=ATLASES / "colin27" / f"tpl-MNIColin27_{name}.nii.gz")
    new, old = load_atlas(builtin).regions, load_atlas(original).regions
    assert [region.name for region in new] == [region.name for region in old]
    moves_mm = np.linalg.norm(
        [np.subtract(a.centre, b.centre) for a, b in zip(new, old, strict=True)], axis=1
    )
    assert 1 < np.median(moves_mm) < 5


def test_a_loss_leads_under_its_own_name(aal3, shared_data, tmp_path):
    """Each real map, as it is and with 30% gone from one of AAL3's regions."""
    truth, maps = codes_on(aal3, (FSL_SHAPE, FSL_AFFINE)), {}
    for person, path in enumerate(sorted((shared_data / "aomic_vbm").glob("sub-*_mod.nii.gz"))):
        maps["intact", person], gm = path, nib.load(path).get_fdata(dtype=np.float32)
        for name, code in MEDIAL_TEMPORAL.items():
            lost = np.where(truth == AAL3_CODES[code], 0.7 * gm, gm)
            maps[name, person] = save(tmp_path / f"{name}{person}.nii", lost)
    volumes = regional_volumes(dict(enumerate(maps.values())), check=False)
    volumes.index = pd.MultiIndex.from_tuples(maps)
    for name in MEDIAL_TEMPORAL:
        change = volumes.loc[name] / volumes.loc["intact"] - 1
        assert set(change.idxmin(axis=1)) == {f"aal.{name}"}
        assert change[f"aal.{name}"].max() < -0.2
