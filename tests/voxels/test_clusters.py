"""Planted clusters: their place, verdict and people, and the retest without flagged scans."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from tests.voxels.phantoms import AFFINE, CUBE, Phantoms, cube

SUBSET = slice(1, 24, 2)


def test_a_subset_is_placed_named_and_saved(tmp_path):
    phantoms = Phantoms.of().plant(SUBSET, -3)
    found = phantoms.rank(phantoms.save(tmp_path), atlases="aal")
    best, planted = found.clusters.iloc[0], set(phantoms.groups.index[SUBSET])
    assert (best["method"], best["verdict"], best["group"]) == ("mixture", "subset", "mci")
    assert best["region"] == "aal.Hippocampus_L"
    assert set(best["people"].split(", ")) == planted
    assert found.clusters["finding"].tolist() == (found.clusters["method"] == "mixture").tolist()

    found.cluster_numbers["mixture"].to_filename(tmp_path / "clusters.nii.gz")
    saved = nib.load(tmp_path / "clusters.nii.gz")
    inside = saved.get_fdata() == best["cluster"]
    np.testing.assert_array_equal(saved.get_qform(coded=True)[0], AFFINE)
    assert (inside != cube()).sum() <= 2
    assert (best["size"], best["size_ml"]) == pytest.approx((inside.sum(), 0.008 * inside.sum()))
    peak = np.linalg.solve(AFFINE, [*best[["x", "y", "z"]], 1])[:3].round().astype(int)
    assert found.tfce["mixture"].dataobj[*peak] == found.tfce["mixture"].dataobj.max()

    people = found.people[found.people["cluster"] == best["cluster"]]
    np.testing.assert_allclose(people["value"], 0.008 * phantoms.gray[:, inside].sum(1), rtol=1e-5)
    assert set(people.loc[people["outlier"], "participant_id"]) == planted
    assert "aal.Hippocampus_L" in repr(found)
    assert len(repr(found).splitlines()) < 10


def test_raised_and_lowered_neighbours_stay_apart(tmp_path):
    phantoms = Phantoms.of().plant(SUBSET, -3).plant(slice(1, None, 2), 1.5, np.s_[7:10, 4:7, 3:6])
    found = phantoms.rank(phantoms.save(tmp_path), directions={"mci": "both"}, methods="mixture")
    verdicts = dict(found.clusters[["direction", "verdict"]].to_numpy())
    assert verdicts == {"down": "subset", "up": "whole group"}


def test_the_cluster_is_put_down_to_the_group_that_moved(tmp_path):
    phantoms = Phantoms.of(90, ("control", "mci", "ad")).plant(slice(2, 36, 3), -4)
    found = phantoms.rank(phantoms.save(tmp_path), directions={"mci": "down", "ad": "down"})
    best = found.clusters.groupby("method").first()[["group", "direction", "verdict"]]
    assert best.to_dict("list") == {
        "group": ["ad"] * 2,
        "direction": ["down"] * 2,
        "verdict": ["subset"] * 2,
    }


def test_a_clearer_verdict_in_another_group_does_not_take_the_cluster(tmp_path):
    """All of `ad` are lower. Ten of `mci` are a little higher: a subset, but not the cluster."""
    phantoms = Phantoms.of(150, ("control", "mci", "ad")).plant(slice(2, None, 3), -1.5)
    phantoms.plant(slice(1, 30, 3), 0.9)
    found = phantoms.rank(phantoms.save(tmp_path), directions={"mci": "up", "ad": "down"})
    best = found.clusters.groupby("method").first()[["group", "direction", "verdict"]]
    assert best.to_numpy().tolist() == [["ad", "down", "whole group"]] * 2


def test_one_groups_loss_is_parted_from_anothers_gain_beside_it(tmp_path):
    phantoms = Phantoms.of(90, ("control", "mci", "ad")).plant(slice(2, 45, 3), -4)
    phantoms.plant(slice(1, 45, 3), 4, np.s_[7:10, 4:7, 3:6])
    found = phantoms.rank(phantoms.save(tmp_path), directions={"mci": "up", "ad": "down"})
    for method, clusters in found.clusters.groupby("method"):
        assert dict(clusters[["group", "direction"]].to_numpy()) == {"ad": "down", "mci": "up"}
        loss = clusters.set_index("group").at["ad", "cluster"]
        assert ((found.cluster_numbers[method].dataobj == loss) != cube()).sum() <= 4


def test_a_finding_must_stand_without_the_flagged(tmp_path):
    phantoms = Phantoms.of().plant(SUBSET, -3).plant(slice(31, 55, 2), -3, np.s_[9:, :3, :3])
    paths, flagged = phantoms.save(tmp_path), pd.Series(True, phantoms.groups.index[SUBSET])
    clusters = phantoms.rank(paths, flagged=flagged, methods="mixture").clusters
    rest = phantoms.rank({p: path for p, path in paths.items() if p not in flagged})
    of_flagged, other = clusters.sort_values("x").to_dict("records")
    assert (of_flagged["finding"], other["finding"]) == (False, True)
    assert of_flagged["p_fwer_unflagged"] == rest.p_fwer["mixture"].dataobj[CUBE].min()

    with pytest.warns(UserWarning, match="cannot be repeated without the flagged"):
        clusters = phantoms.rank(paths, flagged=phantoms.groups == "mci").clusters
    assert len(clusters)
    assert not clusters["finding"].any()
