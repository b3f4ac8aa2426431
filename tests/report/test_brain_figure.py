import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import rgb_to_hsv

from graysift.imaging.sources import AtlasSource
from graysift.report.brain_figure import Colouring, brain_figure, groups_figure, small_figure
from graysift.report.brain_views import HEIGHTS_MM, WIDTH, slice_heights, surfaces
from graysift.report.comparison_figures import coloured_effects
from graysift.report.parcellations import atlas_parcellation, parcellations
from graysift.report.surface import VERTICES, cortex_mm


def in_full_colour(figure):
    """The columns of the brains' strongly coloured pixels, and whether each is blue."""
    pixels = figure.artists[0].pixels[..., :3].astype(int)
    strong = np.ptp(pixels, axis=-1) > 70
    return np.nonzero(strong)[1], (pixels[..., 2] > pixels[..., 0])[strong]


def texts(figure):
    """Each one's place in pixels, from the upper left corner."""
    size = figure.bbox.size
    return {
        t.get_text(): np.abs(np.subtract(t.get_position(), (0, 1))) * size for t in figure.texts
    }


def key(figure):
    return [label.text for label in figure.artists[-1].labels]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("lh_precuneus_thickness", "rh_precuneus_thickness"),
        ("L_insula_thickavg", "R_insula_thickavg"),
        ("lh_G&S_cingul-Ant_thickness", "rh_G_and_S_cingul-Ant_thickness"),
    ],
)
def test_the_left_cortex_is_on_the_left(left, right):
    figure = brain_figure(pd.Series({left: -1.0, right: 2.0}), [left, right])
    columns, blue = in_full_colour(figure)
    assert columns[blue].max() < WIDTH / 2 < columns[~blue].min()
    assert texts(figure)["Left, medial"][0] < WIDTH / 2 < texts(figure)["Right, medial"][0]


@pytest.mark.parametrize("region", ["aal.Hippocampus_L", "Hippocampus_L", "Lhippo", "Left-Putamen"])
def test_the_left_of_a_slice_is_on_the_left(region):
    figure = brain_figure(pd.Series({region: -1.0}), [region])
    columns, blue = in_full_colour(figure)
    middles = np.array([x for text, (x, _) in texts(figure).items() if text.startswith("z =")])
    offsets = columns - middles[np.abs(columns[:, None] - middles).argmin(axis=1)]
    assert blue.all() and len(offsets) > 100 and offsets.max() < 0
    assert texts(figure)["L"][0] < middles[0] < texts(figure)["R"][0]


def test_no_view_is_a_mirror_image():
    """Seen from outside, the left hemisphere faces left; seen from the midline, right."""
    (poles,) = parcellations(["lh_frontalpole_area", "rh_frontalpole_area"], [])
    named = np.array([False, *map(bool, poles.regions)])
    faces_left = [
        np.nonzero(named[tile.places])[1].mean() < tile.places.shape[1] / 2
        for tile in surfaces(poles, WIDTH, 4)
    ]
    assert faces_left == [True, False, True, False]


def test_surface_labels_lie_where_anatomy_has_them():
    mm = cortex_mm(0.5)
    for region, centre in {
        "lh_G_precentral_thickness": (-40, -8, 52),
        "rh_S_calcarine_thickness": (20, -66, 6),
        "rh_entorhinal_thickness": (24, -6, -33),
        "aal.Heschl_L": (-42, -19, 10),
    }.items():
        (found,) = parcellations([region], [])
        own = found.surface == 1 + found.regions.index(region)
        assert np.linalg.norm(mm[:, own].mean(axis=1) - centre) < 10
        assert set(np.flatnonzero(own) // VERTICES) == {int(centre[0] > 0)}


def test_what_is_no_cortex_stays_off_the_surface():
    aal = atlas_parcellation(AtlasSource.builtin("aal"))
    drawn = {aal.regions[place - 1][4:8] for place in np.unique(aal.surface)[1:]}
    assert "Fusi" in drawn and drawn.isdisjoint({"Cere", "Verm", "Puta", "Thal", "Hipp"})


def test_only_findings_are_in_full_colour():
    regions = atlas_parcellation(AtlasSource.builtin("aal")).regions
    figure = brain_figure(pd.Series(np.resize([9, -9, np.nan], len(regions)), regions), [])
    assert not len(in_full_colour(figure)[0])
    assert key(figure)[3:] == ["Not a finding"]

    colouring, effects = Colouring(pd.Series(dtype=float), frozenset(), 2), np.linspace(-9, 9, 91)
    found, other = (rgb_to_hsv(colouring.colours(effects, each)) for each in (np.True_, np.False_))
    assert found[:, 1].min() > 3 * other[:, 1].max()
    assert (colouring.colours(np.array([np.nan]), np.False_) == 1).all()


def test_a_finding_that_has_no_place_is_named():
    effects = pd.Series({"Lthal": 1.0, "WM-hypointensities": 2.0})
    assert "1 finding not in view: White-matter hypointensities." in texts(
        brain_figure(effects, effects.index)
    )
    assert brain_figure(pd.Series({"ROI 1": 1.0}), ["ROI 1"]) is None


def test_each_measure_and_atlas_gets_its_own_columns():
    freesurfer = ["lh_insula_thickness", "lh_insula_area", "lh_S_central_volume", "Left-Caudate"]
    found = {each.title: set(each.regions) - {None} for each in parcellations(freesurfer, [])}
    assert found == {
        "Desikan-Killiany, thickness": {"lh_insula_thickness"},
        "Desikan-Killiany, area": {"lh_insula_area"},
        "Destrieux, volume": {"lh_S_central_volume"},
        "Subcortical structures": {"Left-Caudate"},
    }
    aal = ["Insula_L", "Caudate_L", "Frontal_Sup_L"]
    assert [each.title for each in parcellations(aal, [])] == ["AAL"]


def test_a_users_atlas_is_matched_by_its_labels(tmp_path):
    """Its voxels run from right to left, as FSL's do."""
    codes = np.zeros((20, 20, 20), np.uint8)
    codes[2:7, 8:14, 8:14], codes[13:18, 8:14, 8:14] = 1, 2
    affine = nib.affines.from_matvec(np.diag([-4, 4, 4]), [38, -50, -30])
    nib.save(nib.Nifti1Image(codes, affine), tmp_path / "mine.nii")
    (tmp_path / "mine.tsv").write_text("index\tname\n1\tEast end\n2\tWest end\n")
    mine = AtlasSource("mine", tmp_path / "mine.nii", tmp_path / "mine.tsv")
    figure = brain_figure(pd.Series({"west.end": -1.0, "East_end": 0.3}), ["west.end"], [mine])
    columns, _ = in_full_colour(figure)
    assert len(columns) and (columns % (WIDTH // 6)).max() < WIDTH / 12


def test_slices_go_through_the_findings():
    areas = np.zeros((len(HEIGHTS_MM), 4))
    areas[:, 3], areas[HEIGHTS_MM == 70, 1], areas[HEIGHTS_MM == -50, 2] = 50, 1, 1
    assert slice_heights(areas, [1, 2], 2) == [-50, 70]


def test_a_finding_is_coloured_for_its_group_by_the_size_that_its_verdict_is_about():
    rows = [
        ("both", "a", "subset", -0.4, True, -3.0),
        ("both", "b", "unclear", -0.6, True, -0.6),
        ("none", "a", "subset", -0.9, False, -0.9),
        ("one", "a", "whole group", -0.9, True, -0.9),
        ("one", "b", "unclear", -0.2, False, -0.2),
        ("spread", "a", "wider spread", -0.1, True, np.nan),
        ("vague", "a", "unclear", 0.3, True, np.nan),
        ("vague", "b", "unclear", 0.1, False, 0.1),
        ("vague, and another", "a", "unclear", -0.2, True, -0.2),
        ("vague, and another", "b", "whole group", -0.7, True, -0.7),
    ]
    table = pd.DataFrame(rows, columns=["region", "group", "verdict", "d", "finding", "size"])
    effects = table.iloc[:, :4].assign(d_low=table["d"] - 0.5, d_high=table["d"] + 0.5)
    regions = table.groupby("region")[["finding"]].any().assign(verdict_group="a")
    found = coloured_effects(regions, effects.assign(direction="down", shift=3.0))
    pd.testing.assert_frame_equal(found[table.columns], table)


def test_groups_have_rows_of_their_own_on_one_scale():
    effects = pd.Series({"Lthal": 1.0, "Rthal": 4.5})
    maps = {"old": (-effects, ["Lthal"]), "young": (effects, ["Rthal", "Lthal"])}
    figure = groups_figure(maps, [], label="z")
    pixels = figure.artists[0].pixels[..., :3].astype(int)
    old, young = np.split(pixels, [round(texts(figure)["young, Subcortical structures"][1])])
    assert (old[..., 2] - old[..., 0]).max() > 100 > (old[..., 0] - old[..., 2]).max()
    assert (young[..., 0] - young[..., 2]).max() > 100 > (young[..., 2] - young[..., 0]).max()
    assert key(figure)[:3] == ["−5 (lower)", "0", "+5 (higher)"]

    small = small_figure(maps, [], named=True)
    assert "young" in texts(small) and not in_full_colour(small)[1].any()
    assert small_figure({"old": (effects, [])}, [], named=True) is None
