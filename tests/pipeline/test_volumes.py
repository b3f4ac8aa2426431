"""From what each tool leaves on disk to volumes/, with each source of ICV."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from graysift import InputError, regional_volumes
from graysift.imaging.icv import icv_in_file
from graysift.imaging.steps import Steps
from tests.studies import edit_config, read, run_here, table_study, write_config


def output(config, name):
    return read(config.parent / "results" / name).set_index("participant_id")


def edit_table(path, change):
    table = read(path)
    change(table)
    table.to_csv(path, sep="\t", index=False, na_rep="n/a")


@pytest.mark.parametrize("per_ml", [0.001, 1, 1000])
def test_ratio_is_the_same_in_any_unit_of_icv(tmp_path, per_ml):
    config = table_study(tmp_path, icv={"column": "icv", "method": "ratio"})
    edit_table(tmp_path / "participants.tsv", lambda t: t.insert(1, "icv", t["tiv"] * per_ml))
    run_here(config, "normalise")
    icv_ml = read(tmp_path / "participants.tsv")["tiv"].to_numpy()
    expected = read(tmp_path / "measures.tsv").iloc[:, 1:].div(icv_ml, axis=0)
    np.testing.assert_allclose(output(config, "volumes/normalised.tsv"), expected, rtol=1e-9)


def test_residual_is_least_squares_on_everyone_with_the_region(tmp_path):
    config = table_study(tmp_path, icv={"column": "tiv", "method": "residual"})
    edit_table(tmp_path / "measures.tsv", lambda t: t.__setitem__("Caudate", t["Caudate"].shift(3)))
    run_here(config, "normalise")
    icv, volume = (
        read(tmp_path / "participants.tsv")["tiv"][3:],
        read(tmp_path / "measures.tsv")["Caudate"][3:],
    )
    line = stats.linregress(icv, volume)
    expected = [*[np.nan] * 3, *(volume - line.intercept - line.slope * icv + volume.mean())]
    np.testing.assert_allclose(output(config, "volumes/normalised.tsv")["Caudate"], expected)


def test_an_impossible_icv_stops_the_run_or_leaves_the_person_out(tmp_path):
    config = table_study(tmp_path, icv={"column": "tiv", "method": "ratio"})
    edit_table(tmp_path / "participants.tsv", lambda t: t.update(pd.DataFrame({"tiv": {4: 12.0}})))
    with pytest.raises(InputError, match=r"(?s)sub-004: an ICV of 12 is impossible.*exclude"):
        run_here(config, "volumes")
    edit_config(config, lambda c: c.update(on_failed_checks="exclude"))
    run_here(config, "volumes")
    assert output(config, "qc/scans.tsv").query("status == 'failed'").index.tolist() == ["sub-004"]
    assert "sub-004" not in output(config, "volumes/volumes.tsv").index


def test_zeros_are_missing_among_volumes_but_not_among_z_scores(tmp_path):
    config = table_study(tmp_path)
    for other, expected in ((4.0, np.nan), (-1.5, 0)):
        cells = pd.DataFrame({"Caudate": [0, other]})
        edit_table(tmp_path / "measures.tsv", lambda table, cells=cells: table.update(cells))
        run_here(config, "volumes")
        np.testing.assert_equal(output(config, "volumes/volumes.tsv")["Caudate"].iloc[0], expected)


def test_a_column_of_remarks_is_no_region_but_a_slip_in_a_region_stops_the_run(tmp_path):
    config = table_study(tmp_path)
    edit_table(
        tmp_path / "measures.tsv", lambda table: table.insert(1, "Remarks", "rescanned in 2020")
    )
    run_here(config, "normalise")
    assert list(output(config, "volumes/volumes.tsv")) == ["Amygdala", "Caudate", "Putamen"]
    edit_table(
        tmp_path / "measures.tsv", lambda table: table.insert(1, "Insula", ["failed"] + [4] * 59)
    )
    with pytest.raises(InputError, match="line 2, column `Insula`: `failed` is not a number"):
        run_here(config, "normalise")


@pytest.mark.parametrize("cell", ["4.1 mL", "#DIV/0!", "Inf"])
def test_a_whole_region_of_spoilt_numbers_is_not_taken_for_remarks(tmp_path, cell):
    config = table_study(tmp_path)
    edit_table(tmp_path / "measures.tsv", lambda table: table.insert(1, "Insula", cell))
    with pytest.raises(InputError, match=r"line 2, column `Insula`: .* is (not a number|infinite)"):
        run_here(config, "normalise")


def test_real_icv_files(shared_data):
    assert icv_in_file(shared_data / "cat12/cat_sub-01_ses-test_T1w.xml") == 1165.77683530857
    assert icv_in_file(shared_data / "aomic_freesurfer/sub-0001_aseg.stats") == 1560838.764254


def test_freesurfer_tables_as_they_stand(tmp_path, shared_data):
    folder = shared_data / "aomic_freesurfer"
    tables = sorted(folder.glob("data-*.tsv"))
    comparison = {"grouping": "sex", "reference": "F", "directions": {"M": "both"}}
    config = write_config(
        tmp_path,
        participants=str(folder / "participants.tsv"),
        measures={"tables": list(map(str, tables))},
        icv={"column": "eTIV", "method": "ratio"},
        groupings={"sex": {"column": "sex"}},
        comparisons={"c": comparison | {"covariates": ["age"], "permutations": 99, "stability": 5}},
    )
    run_here(config, "rank")
    ranked = output(config, "volumes/normalised.tsv")
    assert ranked.shape == (226, 34 + 34 + 45)
    assert ranked.at["sub-0001", "Left-Hippocampus"] == pytest.approx(4280.4 / 1560838.764254)
    assert ranked["Right-vessel"].isna().sum() == 8
    regions = read(tmp_path / "results/rankings/c/regions.tsv").set_index("region")
    assert regions.at["Left-Hippocampus", "p"] > 0
    assert isinstance(regions.at["Left-WM-hypointensities", "reason"], str)


@pytest.mark.parametrize(
    ("table", "method", "regions"),
    [("metr1_SubVol.csv", "ratio", 16), ("metr2_CortThick.csv", "none", 68)],
)
def test_enigma_tables_as_they_stand(tmp_path, shared_data, table, method, regions):
    config = write_config(
        tmp_path,
        participants=str(shared_data / "enigma/cov.csv"),
        measures={"tables": [str(shared_data / "enigma" / table)]},
        icv={"column": "ICV", "method": method},
        groupings={"dx": {"column": "Dx"}},
        comparisons={
            "c": {"grouping": "dx", "reference": 0, "directions": {1: "down"}, "permutations": 99}
        },
    )
    run_here(config, "rank")
    given = pd.read_csv(shared_data / "enigma" / table)
    values = given.iloc[:, 1 : regions + 1].div(given["ICV"] if method == "ratio" else 1, axis=0)
    is_patient = given["SubjID"].str.contains("PX")
    t = stats.ttest_ind(values[~is_patient], values[is_patient]).statistic
    ranking = read(tmp_path / "results/rankings/c/ranking.tsv").query("method == 't'")
    np.testing.assert_allclose(
        ranking.set_index("region")["statistic"][values.columns], t, atol=1e-6
    )
    assert len(ranking) == regions


def test_six_real_maps_run_through_to_boxplots(tmp_path, shared_data):
    rows = [f"sub-000{number}\t{'ab'[number % 2]}\n" for number in range(1, 7)]
    (tmp_path / "p.tsv").write_text("".join(["participant_id\thalf\n", *rows]))
    pattern = str(shared_data / "aomic_vbm/{subject}_space-*_label-GM_mod.nii.gz")
    config = write_config(
        tmp_path,
        participants="p.tsv",
        images={"gm": pattern, "kind": "modulated_nonlinear"},
        groupings={"half": {"column": "half"}},
        comparisons={"c": {"grouping": "half", "reference": "a", "directions": {"b": "both"}}},
    )
    run_here(config, "figures")
    assert len(list((tmp_path / "results/figures/c/boxplots").glob("*.png"))) == 198
    # Three people against three can be split in twenty ways, so no p-value can be small.
    assert read(tmp_path / "results/rankings/c/ranking.tsv")["p"].min() > 0.04


@pytest.fixture
def maps_study(tmp_path, demo_run):
    """The first eight of the demo's synthetic maps."""
    people = read(demo_run / "participants.tsv").query("scanned == 'yes'").head(8)
    people.to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    for person in people["participant_id"]:
        shutil.copy(demo_run / f"mri/mwp1{person}.nii.gz", tmp_path)
    images = {"gm": "mwp1{subject}.nii.gz", "kind": "modulated", "batch_size": 3}
    settings = {"participants": "participants.tsv", "images": images, "icv": {"column": "tiv"}}
    return write_config(tmp_path, **settings), people["participant_id"].tolist()


def test_batches_give_what_python_gives(maps_study):
    config, ids = maps_study
    run_here(config, "volumes")
    expected = regional_volumes({p: config.with_name(f"mwp1{p}.nii.gz") for p in ids})
    volumes = output(config, "volumes/volumes.tsv")
    assert (volumes.index.tolist(), volumes.columns.tolist()) == (ids, expected.columns.tolist())
    np.testing.assert_allclose(volumes, expected, rtol=1e-9)
    np.testing.assert_allclose(output(config, "volumes/voxel_counts.tsv") * 0.027, volumes)


def test_bad_scans_stop_the_run_in_one_list_and_only_their_batches_are_read_again(maps_study):
    config, ids = maps_study
    truncated, percent = (config.with_name(f"mwp1{person}.nii.gz") for person in ids[:2])
    whole = truncated.read_bytes()
    truncated.write_bytes(whole[:9999])
    image = nib.load(percent)
    nib.save(nib.Nifti1Image(image.get_fdata(dtype="f4") * 100, image.affine), percent)
    with pytest.raises(InputError, match=rf"(?s)2 of 8 people.*{ids[0]}: .*{ids[1]}: .*exclude"):
        run_here(config, "volumes")
    assert output(config, "qc/scans.tsv")["status"].tolist()[:3] == ["failed", "failed", "ok"]
    assert (config.parent / f"results/qc/overlays/{ids[1]}.png").exists()
    assert not (config.parent / "results/volumes").exists()

    truncated.write_bytes(whole)
    edit_config(config, lambda c: c.update(exclude=[ids[1]]))
    assert sum(job.startswith("extract") for job in run_here(config, "volumes")) <= 2
    assert len(output(config, "volumes/volumes.tsv")) == 7
    assert not (config.parent / "results/qc/overlays").exists()


def test_a_missing_map_is_left_out_under_that_cause_and_a_poor_rating_is_flagged(maps_study):
    config, ids = maps_study
    config.with_name(f"mwp1{ids[2]}.nii.gz").unlink()
    people = read(config.with_name("participants.tsv")).assign(rating=[1] * 7 + [4])
    people.loc[2, "tiv"] = np.nan
    people.to_csv(config.with_name("participants.tsv"), sep="\t", index=False)
    edit_config(config, lambda c: c.update(quality={"pass_if": {"rating": {"max": 2}}}))
    edit_config(config, lambda c: c.update(on_failed_checks="exclude"))
    run_here(config, "normalise")
    scans = output(config, "qc/scans.tsv")
    assert "no gray-matter map" in scans.at[ids[2], "problems"]
    assert scans["causes"].dropna().to_dict() == {ids[2]: "no_map", ids[7]: "poor_rating"}
    steps = Steps.read(config.parent / "results/volumes/steps.json")
    assert steps.atlas_templates["aal"] == "MNI152NLin2009cAsym"
    assert {"off_template", "poor_rating"} <= set(steps.checks)
    assert "many_extreme" not in steps.checks  # seven people are too few
    assert output(config, "volumes/normalised.tsv").index.tolist() == ids[:2] + ids[3:]


def test_a_prefix_that_contradicts_the_kind_is_refused(maps_study):
    config, _ = maps_study
    edit_config(config, lambda c: c["images"].update(kind="unmodulated"))
    with pytest.raises(InputError, match="`mwp1` marks a map of kind `modulated`"):
        run_here(config, "volumes")


def test_maps_on_two_templates_are_refused(tmp_path):
    (tmp_path / "p.tsv").write_text("participant_id\tage\nsub-1\t9\nsub-2\t30\n")
    for name in ("sub-1_space-MNIPediatricAsym_gm.nii", "sub-2_space-MNI152NLin6Asym_gm.nii"):
        (tmp_path / name).touch()
    images = {"gm": "{subject}_space-*.nii", "kind": "unmodulated"}
    with pytest.raises(InputError, match="names give 2 templates"):
        run_here(write_config(tmp_path, participants="p.tsv", images=images), "volumes")
