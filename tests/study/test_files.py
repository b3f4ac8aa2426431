"""Each person gets their own file, and never someone else's."""

import pytest

from graysift import InputError
from graysift.study.config_inputs import FromColumn
from graysift.study.files import find_files
from graysift.study.study import Study
from tests.studies import write_config


@pytest.fixture
def find(tmp_path):
    def found(pattern, ids, names):
        folder = tmp_path / "a [b] {c}"
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
        rows = [f"{person}\t{person}.nii\n" for person in ids]
        (folder / "p.tsv").write_text("".join(["participant_id\tpath\n", *rows]))
        study = Study(write_config(folder, participants="p.tsv"))
        return find_files(study, pattern, study.ids, "map", "images.gm")

    return found


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("mri/mwp1{subject}.nii", {"sub-01": "mri/mwp1sub-01.nii"}),
        ("sub-{subject}/anat/sub-{subject}_*.nii", {"sub-01": "sub-01/anat/sub-01_gm.nii"}),
        ("{subject}/{subject}.nii", {"01": "sub-01/sub-01.nii"}),
        ("{subject}*.nii", {"s1": "s1_T1.nii", "s10": "s10_T1.nii", "s1_b": "s1_b_T1.nii"}),
        ("**/*_{subject}.nii", {"7": "x/y/gm_7.nii", "007": "gm_007.nii"}),
        ("ses-[12]/{subject}.ni?", {"a": "ses-1/a.nii"}),
        (FromColumn(column="path"), {"a": "a.nii"}),
    ],
)
def test_patterns(find, pattern, files):
    found = find(pattern, files, files.values())
    assert (found.paths, found.faults, found.unclaimed) == (files, {}, [])


@pytest.mark.parametrize(
    ("pattern", "person", "stranger"),
    [
        ("{subject}*.nii", "sub-1", "sub-10.nii"),
        ("*{subject}.nii", "1", "gm_21.nii"),
        ("*{subject}*.nii", "sub-01", "sub-07_ses-01.nii"),
        ("{subject}/{subject}.nii", "a", "a/b.nii"),
    ],
)
def test_a_strangers_file_is_not_taken(find, pattern, person, stranger):
    found = find(pattern, [person], [stranger])
    assert (found.paths, list(found.faults), found.unclaimed) == ({}, [person], [stranger])


def test_near_miss_is_suggested(find):
    found = find("gm_{subject}.nii", ["50772"], ["gm_sub-0050772.nii"])
    assert "(nearest: gm_sub-0050772.nii)" in found.faults["50772"]


def test_several_sessions_are_shown(find):
    with pytest.raises(InputError, match=r"a: a_ses-1\.nii, a_ses-2\.nii"):
        find("{subject}_ses-*.nii", ["a"], ["a_ses-1.nii", "a_ses-2.nii"])


def test_an_analyze_pair_is_one_map(find):
    assert find("{subject}.*", ["a"], ["a.hdr", "a.img"]).paths == {"a": "a.img"}


def test_links_are_followed_but_not_round_a_loop(find, tmp_path):
    mri = tmp_path / "a [b] {c}" / "mri"
    (mri / "x").mkdir(parents=True)
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk/b.nii").touch()
    for link, target in {"x/up": mri, "x/top": mri.parent, "far": tmp_path / "disk"}.items():
        (mri / link).symlink_to(target)
    (tmp_path / "disk/back").symlink_to(mri / "x")
    found = find("mri/**/{subject}.nii", ["a", "b"], ["mri/x/a.nii"])
    assert found.paths == {"a": "mri/x/a.nii", "b": "mri/far/b.nii"}
