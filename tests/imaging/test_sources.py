from pathlib import Path

import pytest

from graysift.imaging.sources import (
    KINDS,
    AtlasSource,
    MapSettings,
    files_of,
    looks_smoothed,
    name_problem,
    template_in_name,
    template_problem,
)

AAL = AtlasSource.builtin("aal")
ORIGINAL = AtlasSource("aal", Path("colin27/tpl-MNIColin27_aal.nii.gz"))
MODULATED = ["modulated", "modulated_nonlinear"]


def allowed_kinds(name):
    return [kind for kind in KINDS if not name_problem(Path(name), MapSettings(kind))]


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("mwp1007.nii", ["modulated"]),
        ("smwc1T1.nii", ["modulated"]),
        ("mwp1rsub-01.nii", ["modulated"]),
        ("m0wp1sub-01.nii", ["modulated_nonlinear"]),
        ("s8wp1sub-01.nii", ["unmodulated"]),
        ("c1sub-01.nii", ["native"]),
        ("mwp2sub-01.nii", []),
        ("c3anat.nii", []),
        ("p0sub-01.nii", []),
        ("sub-01_label-WM_probseg.nii.gz", []),
        ("T1_brain_pve_0.nii.gz", []),
        ("T1_brain_pve_1.nii.gz", ["unmodulated", "native"]),
        ("a_struc_GM.nii.gz", ["native"]),
        ("a_struc_GM_to_template_GM.nii.gz", ["unmodulated"]),
        ("a_struc_GM_to_template_GM_mod.nii.gz", ["modulated_nonlinear"]),
        ("sub-01_space-GM226_label-GM_mod_s3.nii.gz", ["modulated_nonlinear"]),
        ("sub-01_label-GM_probseg.nii.gz", ["unmodulated", "native"]),
        ("sub-01_space-T1w_label-GM_probseg.nii.gz", ["native"]),
        ("sub-01_space-MNI152NLin6Asym_res-2_label-GM_probseg.nii.gz", ["unmodulated"]),
        ("sub-01_space-MNI152NLin6Asym_label-GM_desc-modulated_probseg.nii.gz", MODULATED),
        ("sub-01_space-MNI152NLin6Asym_dseg.nii.gz", [*MODULATED, "unmodulated"]),
        ("sub-01_space-Ixi549Space_modulated-off_probability.nii.gz", ["unmodulated"]),
        ("sub-01_space-Ixi549Space_modulated-on_probability.nii.gz", MODULATED),
        ("mwp1sub-01_space-T1w_T1w.nii", ["modulated"]),
        ("mwsub-01_label-GM_probseg.nii", list(KINDS)),
    ],
)
def test_a_name_settles_the_kind(name, kinds):
    assert allowed_kinds(name) == kinds


@pytest.mark.parametrize(
    "name", ["p101.nii", "c2_gm.nii", "p2.nii", "sub-01_GM.nii", "s01.nii", "sc12.nii"]
)
def test_innocent_names_pass(name):
    assert allowed_kinds(name) == list(KINDS)
    assert not looks_smoothed(Path(name))


def test_smoothed_names():
    names = ["smwp1a.nii", "s6mwp1a.nii", "a_GM_mod_s3.nii.gz", "mwp1sub.nii"]
    assert [looks_smoothed(Path(name)) for name in names] == [True, True, True, False]


def test_a_pair_is_two_files():
    assert files_of(Path("a.b.img.gz")) == [Path("a.b.hdr.gz"), Path("a.b.img.gz")]
    assert files_of(Path("a.nii")) == [Path("a.nii")]


def in_spaces(*spaces):
    return [Path(f"sub-{i}_space-{space}_label-GM_probseg.nii") for i, space in enumerate(spaces)]


def test_templates_in_names():
    paths = in_spaces("MNI152NLin6Asym_res-2", "MNIPediatricAsym_cohort-2", "T1w")
    paths += [Path("tpl-MNIColin27_dseg.nii"), Path("mwp1sub-01_space-Other_T1w.nii")]
    templates = ["MNI152NLin6Asym", "MNIPediatricAsym:cohort-2", None, "MNIColin27", None]
    assert [template_in_name(path) for path in paths] == templates
    assert AAL.template == "MNI152NLin2009cAsym"
    assert ORIGINAL.template == "MNIColin27"
    assert AtlasSource("mine", Path("mine.nii")).template is AtlasSource("own").template is None


@pytest.mark.parametrize(
    ("spaces", "atlas", "problem"),
    [
        (["MNI152NLin6Asym", "MNI152NLin6Asym_res-2"], AAL, None),
        (["GM226"], AAL, None),
        (["MNI152NLin6Asym", "MNI152NLin2009cAsym"], AAL, "2 templates"),
        (["MNIInfant_cohort-1", "MNIInfant_cohort-2"], AtlasSource("a", Path("a.nii")), "2 templ"),
        (["MNIPediatricAsym_cohort-2"], AAL, "`aal` is on MNI152NLin2009cAsym"),
        (["MNIPediatricAsym_cohort-2"], AtlasSource("a", Path("children.nii")), None),
        (["MNIColin27"], AAL, "on the template MNIColin27"),
        (["MNIColin27"], ORIGINAL, None),
        (["MNI152NLin6Asym"], ORIGINAL, None),
        (["a", "b"], AtlasSource("own"), None),
    ],
)
def test_maps_and_atlases_share_a_template(spaces, atlas, problem):
    found = template_problem(in_spaces(*spaces), [atlas])
    assert problem in found if problem else found is None
