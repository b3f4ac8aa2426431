"""The right names on the right regions, in every format, or a refusal."""

import nibabel as nib
import numpy as np
import pytest
from nibabel.processing import resample_from_to

from graysift import InputError
from graysift.imaging.atlases import load_atlas, load_own_atlas, paint
from graysift.imaging.labels import read_labels, side_of
from graysift.imaging.sources import AtlasSource
from tests.imaging.oracle import AAL, FSL_AFFINE, FSL_SHAPE, save

AFFINE = nib.affines.from_matvec(np.eye(3) * 5, [-10, 0, 0])
CODES = np.array([7, 7, 0, 2, 0])[:, None, None] * np.ones((1, 2, 2))
TSV = "index\tname\n2\tHip_R\n7\tHip_L\n"
TABLES = {
    "bids.tsv": "name\tindex\nBackground\t0\nHip_L\t7\nHip_R\t2\n",
    "sides.tsv": "index\tname\themisphere\n2\tHip\tR\n7\tHip\tleft\n",
    "cat12.csv": "ROIid;ROIabbr;ROIname;ROIcolor\n2;r;Hip_R;1 2 3\n7;l;Hip_L;4 5 6\n",
    "aal.txt": "HD\tHip_R\t2\r\nHG\tHip_L\t7\r\n",
    "mricron.txt": "2 Hip_R 4102\n7 Hip_L 4101\n\n",
    "lut.txt": "#No. Name R G B A\n0 Unknown 0 0 0 0\n2  Hip_R 1 2 3 0\n7  Hip_L 1 2 3 0\n",
    "snap.label": '# IDX\n 2 1 2 3 1.00 1 1 "Hip_R"\n 7 1 2 3 1 1 1 "Hip_L"\n',
    "table.txt": TSV,
    "fsleyes.lut": "2 0.5 0.25 1 Hip_R\n7 0.00000 1.0 0.8 Hip_L\n",
    "workbench.txt": "Hip_R\n2 10 20 30 255\nHip_L\n7 40 50 60 255\n",
    "no_header.csv": '0,null\n2,Hip_R,\n,\n7.0,"Hip_L"\n',
    "no_header.tsv": "2\tHip_R\n7\tHip_L\n",
    "abbreviated.csv": "ROIid;ROIabbr;ROIname\n2;rHi;Hip\n7;lHi;Hip\n",
    "aal.xml": "<atlas><data><label><index>2</index><name>Hip_R</name></label>"
    "<label><index>7</index><name>Hip_L</name></label></data></atlas>",
    "fsl.xml": "<atlas><header><type>Probabilistic</type></header><data>"
    '<label index="1">Hip_R</label><label index="6">Hip_L</label></data></atlas>',
    "fsl_label.xml": "<atlas><header><type>Label</type></header><data>"
    '<label index="2">Hip_R</label><label index="7">Hip_L</label></data></atlas>',
}


def source(folder, codes=CODES, table=TSV, name="labels.tsv", split=False):
    if table is not None:
        (folder / name).write_text(table)
    labels = None if table is None else folder / name
    return AtlasSource("mine", save(folder / "atlas.nii", codes, AFFINE), labels, split)


def sizes(atlas):
    return {region.name: round(region.size_ml, 4) for region in atlas.regions}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TABLES)
def test_names_join_by_code(tmp_path, name):
    atlas = load_atlas(source(tmp_path, CODES * 1.0001, TABLES[name], name))
    assert sizes(atlas) == {"Hip_R": 0.5, "Hip_L": 1.0}
    assert [(region.side, region.centre[0]) for region in atlas.regions] == [("R", 5), ("L", -7.5)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"table": "index\tname\n2\tA\n3\tB\n"}, "no name for the voxel codes 7"),
        ({"table": "index\tname\n2\tA\n7\tA\n"}, "repeated names"),
        ({"table": "index\tname\n2\tA\n7\tB\n7\tC\n"}, "code 7 is both"),
        ({"table": "index\tname\n0\tInsula\n2\tA\n7\tB\n"}, "0 is the background"),
        ({"table": "index\tname\n2.5\tA\n7\tB\n"}, "not a voxel code"),
        ({"table": "name\tcolour\nA\tred\nB\tblue\n"}, "never matched to codes by position"),
        ({"table": "<atlas>", "name": "a.xml"}, "not valid XML"),
        ({"table": "2 A\n7 B\n8 two words\n", "name": "a.txt"}, "unlike the others"),
        ({"table": "A\n2 1 1 1 255\n7 1 1 1 255\n", "name": "a.txt"}, "unlike the others"),
        ({"table": "A\n2 1 1 1 255\nB\n", "name": "a.txt"}, "`B` is unlike the others"),
        ({"codes": CODES[::-1]}, "left regions lie on the right"),
        ({"codes": CODES * 0.9}, "interpolated"),
        ({"codes": CODES * 0}, "empty"),
        ({"codes": -CODES}, "negative"),
        ({"codes": np.ones((5, 2, 2, 3))}, "3 volumes"),
        ({"codes": np.arange(5100).reshape(17, 20, 15), "table": None}, "past the limit"),
    ],
)
def test_bad_atlases_are_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load_atlas(source(tmp_path, **change))


def test_an_interpolated_atlas_is_refused_even_once_rounded(tmp_path):
    shifted = FSL_AFFINE + np.pad(np.full((3, 1), 0.4), ((0, 1), (3, 0)))
    blended = resample_from_to(nib.load(AAL.image), (FSL_SHAPE, shifted), order=1)
    nib.save(blended, tmp_path / "atlas.nii")
    with pytest.raises(InputError, match="interpolated"):
        load_atlas(AtlasSource("mine", tmp_path / "atlas.nii"))


@pytest.mark.parametrize(("peak", "steps"), [(12, 255), (116, 255), (200, 255), (9170, 32767)])
def test_codes_that_were_stored_with_a_scale_factor_are_rounded(tmp_path, peak, steps):
    codes = np.array([0, 1, 2, 7, 11, peak]).reshape(-1, 1, 1)
    stored = np.rint(codes * steps / peak) * peak / steps
    assert list(sizes(load_atlas(source(tmp_path, stored, None)))) == [*map(str, codes.flat[1:])]


@pytest.mark.parametrize("values", [[1.9, 2.1, 116], [2.35, 7.06, 300]])
def test_codes_that_are_blurred_or_lost_are_not_rounded(tmp_path, values):
    with pytest.raises(InputError, match="not whole numbers"):
        load_atlas(source(tmp_path, np.reshape(values, (-1, 1, 1)), None))


def test_a_named_region_with_no_voxels_is_said(tmp_path):
    unused = "".join(f"{code}\tOther{code}\n" for code in range(10, 40))
    table = f"index\tname\n{unused}7\tHip_L\n2\tVermis\n3\tHip_R\n"
    mine = source(tmp_path, table=table)
    with pytest.warns(UserWarning, match="not measured: Hip_R, Other10, .* and 19 more"):
        assert list(sizes(load_atlas(mine))) == ["Vermis", "Hip_L"]
    with pytest.warns(UserWarning, match="no voxels for Hip_R, but has for the other side"):
        load_own_atlas("mine", mine.image, read_labels(mine.labels))


def test_an_atlas_whose_qform_lies_elsewhere_is_said(tmp_path):
    image = nib.Nifti1Image(CODES, AFFINE)
    image.set_qform(nib.affines.from_matvec(np.eye(3) * 5, [-10, 12, 0]), "aligned")
    image.set_sform(AFFINE, "aligned")
    nib.save(image, tmp_path / "atlas.nii")
    with pytest.warns(UserWarning, match="12 mm apart; the sform is used"):
        atlas = load_atlas(AtlasSource("mine", tmp_path / "atlas.nii"))
    assert atlas.regions[0].centre == (5, 2.5, 2.5)


def test_masks_and_unnamed_codes(tmp_path):
    assert sizes(load_atlas(source(tmp_path, CODES, None))) == {"2": 0.5, "7": 1.0}
    assert sizes(load_atlas(source(tmp_path, 255 * (CODES > 0), None))) == {"mask": 1.5}
    assert sizes(load_atlas(source(tmp_path, 0.4 * (CODES > 0), None))) == {"mask": 0.6}


def test_the_midline_goes_half_to_each_side(tmp_path):
    split = source(tmp_path, np.where(CODES == 2, 2, 7), "index,name\n2,A\n7,B\n", split=True)
    assert sizes(load_atlas(split)) == {"A_R": 0.5, "B_L": 1.25, "B_R": 0.75}
    painted = paint(split, {"mine.B_L": 1, "mine.B_R": 2, "mine.A_R": np.nan, "other.A_R": 9})
    assert painted.get_fdata()[:, 0, 0].tolist() == [1, 1, 1, 0, 2]


@pytest.mark.parametrize("first", [0, 1])
def test_a_probabilistic_atlas_is_weighed_and_painted(tmp_path, first):
    percent = np.array([[80, 20], [40, 60], [4, 0]]).reshape(3, 1, 1, 2)
    mine = source(tmp_path, percent, f"index,name\n{first},A\n{first + 1},B\n")
    assert sizes(load_atlas(mine)) == {"A": 0.155, "B": 0.1}
    assert paint(mine, {"mine.A": 1, "mine.B": 2}).get_fdata().ravel().tolist() == [1, 2, 0]


def test_sides_in_names():
    left = ["Insula_L", "ctx-lh-insula", "Left-Putamen", "7Networks_LH_Vis_1", "L_R1_ROI", "LeftV1"]
    assert {side_of(name) for name in left} == {"L"}
    assert {side_of(name) for name in ["Vermis_3", "Lingual", "Area_L_2", "Cleft", "lhx"]} == {""}


def test_brodmann_is_split_without_loss():
    brodmann = AtlasSource.builtin("brodmann")
    atlas = load_atlas(brodmann)
    assert [region.side for region in atlas.regions] == ["L", "R"] * 41
    voxels = np.count_nonzero(nib.load(brodmann.image).dataobj)
    assert sum(region.size_ml for region in atlas.regions) == pytest.approx(voxels / 1000)


SCHAEFER = "Schaefer2018_100Parcels_17Networks_order"
HIPPOCAMPUS = (-26, -20, -14)


@pytest.mark.parametrize(
    ("image", "table", "count", "name", "mm"),
    [
        ("ROI_MNI_V4.nii", "ROI_MNI_V4.txt", 116, "Hippocampus_L", HIPPOCAMPUS),
        ("ROI_MNI_V4.nii", "ROI_MNI_V4.xml", 116, "Hippocampus_L", HIPPOCAMPUS),
        ("ROI_MNI_V4.nii", "tpl-*_dseg.tsv", 116, "Hippocampus_L", HIPPOCAMPUS),
        ("AAL3.nii.gz", "AAL3.csv", 163, "Left Hippocampus", HIPPOCAMPUS),
        (
            f"{SCHAEFER}.nii.gz",
            f"{SCHAEFER}.csv",
            100,
            "17Networks_LH_SomMotB_Aud_1",
            (-54, -22, 8),
        ),
        ("HarvardOxford-cort-maxprob*", "Harvard*.xml", 48, "Insular Cortex", (40, 14, -8)),
        ("HarvardOxford-cort-prob*", "Harvard*.xml", 48, "Insular Cortex", (40, 14, -8)),
    ],
)
@pytest.mark.filterwarnings("error", "ignore:.*AAL3.csv names regions that have no voxels")
def test_published_atlases(shared_data, image, table, count, name, mm):
    mine = AtlasSource("mine", *(next((shared_data / "atlases").glob(p)) for p in (image, table)))
    assert len(load_atlas(mine).regions) == count
    painted = paint(mine, {f"mine.{name}": 1})
    voxel = nib.affines.apply_affine(np.linalg.inv(painted.affine), mm).round().astype(int)
    assert painted.dataobj[*voxel] == 1


def test_published_tables_without_an_image(shared_data):
    lut = read_labels(shared_data / "atlases" / "FreeSurferColorLUT.txt")
    assert (lut[17].name, lut[2035].name) == ("Left-Hippocampus", "ctx-rh-insula")
    assert read_labels(shared_data / "atlases" / "MRIcrop-seg.label")[5].name == "hippo-L"


@pytest.mark.parametrize("table", ["FreeSurferColorLUT.txt", f"{SCHAEFER}.csv"])
def test_the_table_of_another_atlas_is_refused(shared_data, table):
    with pytest.raises(InputError):
        load_atlas(AtlasSource("mine", AAL.image, shared_data / "atlases" / table))


def test_the_table_of_a_later_version_gets_a_warning(shared_data):
    with pytest.warns(UserWarning, match="this version of the atlas"):
        load_atlas(AtlasSource("mine", AAL.image, shared_data / "atlases" / "AAL3.csv"))
