"""`voxels:` in a study."""

import re

import nibabel as nib
import numpy as np
import pytest

from graysift import InputError, rank_voxels
from graysift.report.page import described_columns
from tests.imaging.oracle import save
from tests.studies import edit_config, map_study, read, run_here, table_study

CUBE = np.s_[13:18, 22:27, 18:23]


def ask(config, voxels):
    edit_config(config, lambda c: c["comparisons"]["atrophy"].update(voxels=voxels))


def test_a_study_gives_the_librarys_maps_and_knows_its_mask_by_content(tmp_path):
    config, folder = map_study(tmp_path, people=14), tmp_path / "results/voxels/atrophy"
    paths = {path.stem: path for path in sorted(tmp_path.glob("sub-*.nii"))}
    for path in [*paths.values()][1::2]:
        image = nib.load(path, mmap=False)
        gray = image.get_fdata()
        gray[CUBE] *= 0.3
        save(path, gray, image.affine)
    mask = np.zeros(gray.shape)
    mask[10:22, 18:32, 15:27] = 1
    save(tmp_path / "mask.nii", mask, image.affine)
    ask(config, {"smoothing": 4, "mask": "mask.nii"})
    run_here(config)

    expected = rank_voxels(
        paths,
        read(tmp_path / "participants.tsv").set_index("participant_id")["dx"],
        reference="control",
        directions={"patient": "down"},
        kind="unmodulated",
        smoothing=4,
        mask=tmp_path / "mask.nii",
        permutations=199,
        atlases={"mine": {"image": tmp_path / "atlas.nii"}},
        check=False,
    )
    p = nib.load(folder / "mixture_p_fwer.nii.gz").get_fdata()
    np.testing.assert_array_equal(p, expected.p_fwer["mixture"].dataobj)
    logs = nib.load(folder / "mixture_neglog10_p_fwer.nii.gz").get_fdata()
    np.testing.assert_allclose(10**-logs, p, rtol=1e-5)
    clusters = read(folder / "clusters.tsv")
    assert clusters.loc[0, ["region", "group", "finding"]].tolist() == ["mine.1", "patient", True]
    assert (tmp_path / "results/figures/atrophy/voxels/cluster_1.png").stat().st_size > 10_000
    page, summary, methods = (
        (tmp_path / "results" / name).read_text(encoding="utf-8")
        for name in ("report.html", "summary.txt", "methods.txt")
    )
    assert 'alt="Cluster 1 on the template' in page
    assert "sub-0" not in page
    assert re.search(r"mine.1: a voxel cluster of .* lower .*“patient”", summary)
    assert "smoothed by 4 mm" in methods
    assert "Smith SM, Nichols TE (2009)" in methods
    for table in folder.glob("*.tsv"):
        for column in read(table):
            assert f"voxels/<comparison>/{table.name}\t{column}\t" in described_columns()

    save(tmp_path / "mask.nii", np.roll(mask, 14, axis=0), image.affine)
    assert run_here(config) == {
        "voxels/atrophy",
        "voxel_plots/atrophy",
        "report/all",
        "settings/all",
    }
    assert "Mixture finds no cluster" in (tmp_path / "results/report.html").read_text(
        encoding="utf-8"
    )
    assert read(folder / "clusters.tsv").empty
    assert not (tmp_path / "results/figures/atrophy/voxels/cluster_1.png").exists()


def test_a_study_without_mni_maps_is_refused(tmp_path):
    ask(config := table_study(tmp_path / "table"), True)
    with pytest.raises(InputError, match=r"atrophy.voxels: a table of `measures` has no voxels"):
        run_here(config)
    ask(config := map_study(tmp_path / "maps"), True)
    edit_config(config, lambda c: c["images"].update(kind="native"))
    with pytest.raises(InputError, match=r"atrophy.voxels: .* must be in MNI space"):
        run_here(config)
