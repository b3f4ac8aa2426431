import pandas as pd
import pytest

from graysift.imaging.atlases import load_atlas
from graysift.imaging.sources import AtlasSource
from graysift.report.region_names import readable, readable_names


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("aal.Hippocampus_L", "Left hippocampus"),
        ("aal.Rolandic_Oper_R", "Right Rolandic operculum"),
        ("aal.Vermis_4_5", "Vermis of the cerebellum, lobules IV–V"),
        ("brodmann.BA34_R", "Right Brodmann area 34"),
        ("Right-Accumbens-area", "Right nucleus accumbens"),
        ("Left.Thalamus.Proper", "Left thalamus"),
        ("Lateral-Ventricle", "Lateral ventricle"),
        ("aseg.ctx-rh-lingual", "Right lingual gyrus"),
        ("lh_rostralmiddlefrontal_volume", "Left rostral middle frontal gyrus"),
        ("rh_G_and_S_cingul-Ant_area", "Right anterior cingulate cortex (area)"),
        ("lh_Lat_Fis-post_thickness", "Left lateral sulcus, posterior ramus (thickness)"),
        ("R_lingual_thickavg", "Right lingual gyrus (thickness)"),
        ("LLatVent", "Left lateral ventricle"),
        ("Rput", "Right putamen"),
        ("Rectus", "Gyrus rectus"),
        ("schaefer.7Networks_LH_Vis_1", "schaefer.7Networks_LH_Vis_1"),
    ],
)
def test_names(key, name):
    assert readable(key) == name


def has_its_own_name(keys):
    names = [readable(key) for key in keys]
    return len(set(names)) == len(keys) and not set(names) & set(keys)


def test_every_built_in_region_has_its_own_name():
    atlases = [load_atlas(AtlasSource.builtin(name)) for name in ("aal", "brodmann")]
    assert has_its_own_name([region.full_name for atlas in atlases for region in atlas.regions])


@pytest.mark.parametrize(
    ("table", "first", "last"),
    [
        ("fcon1000/fcon1000.csv", "lh_G&S_frontomargin", "lh_S_temporal_transverse"),
        ("fcon1000/fcon1000.csv", "Left-Lateral-Ventricle", "CC_Anterior"),
        ("enigma/metr1_SubVol.csv", "LLatVent", "Raccumb"),
        ("enigma/metr2_CortThick.csv", "L_bankssts", "R_insula"),
    ],
)
def test_every_column_of_public_tables_has_its_own_name(shared_data, table, first, last):
    columns = pd.read_csv(shared_data / table, nrows=0).columns
    start, end = (columns.str.startswith(name).argmax() for name in (first, last))
    assert end - start >= 15
    assert has_its_own_name(columns[start : end + 1])


def test_regions_that_would_share_a_name_stay_apart():
    assert list(readable_names(["a.Amygdala_L", "b.Left-Amygdala", "a.Insula_R"]).values()) == [
        "Left amygdala [a.Amygdala_L]",
        "Left amygdala [b.Left-Amygdala]",
        "Right insula",
    ]
