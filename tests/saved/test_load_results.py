import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graysift import InputError, load_results, rank_regions
from graysift.bundled import ROOT
from tests.studies import contents, edit_config, run_here

FORMAT_1 = Path(__file__).with_name("format_1")
"""A synthetic study, and what graysift 0.1.0 wrote for it, less its figures, report and logs."""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "study"
    shutil.copytree(FORMAT_1, folder, ignore=shutil.ignore_patterns("results"))
    run_here(folder / "study.yaml")
    return folder


@pytest.fixture
def results(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved") / "results"


def drawn(figure, group):
    (axes,) = (each for each in figure.axes if each.get_label() == f"values: {group}")
    return np.sort(np.concatenate([line.get_xdata() for line in axes.lines if line.get_gid()]))


def test_a_saved_comparison_is_the_ranking_that_python_gives(results):
    before, loaded = contents(results), load_results(results)
    saved = loaded.comparisons["patients"]
    people = pd.read_csv(results.parent / "participants.tsv", sep="\t", dtype={0: str}, index_col=0)
    fresh = rank_regions(
        loaded.normalised,
        people["diagnosis"],
        reference="control",
        directions={"patient": "down"},
        covariates=people[["age"]],
        methods=["mixture", "ort"],
        permutations=999,
    )
    offered = {name for name in dir(fresh) if not name.startswith("_")} - {"outlier_parts"}
    assert all(getattr(saved, name) is not None for name in offered)
    for name in ("values", "values_by_reference", "deviations"):
        pd.testing.assert_frame_equal(getattr(saved, name), getattr(fresh, name), check_names=False)
    assert saved.groups.to_dict() == fresh.groups.to_dict()
    assert repr(saved) == repr(fresh)
    assert drawn(saved.plot(), "patient") == pytest.approx(1000 * drawn(fresh.plot(), "patient"))
    assert "mL per litre of ICV, adjusted for age" in [t.get_text() for t in saved.plot().texts]
    assert contents(results) == before


def test_the_first_format_opens_whole():
    loaded = load_results(FORMAT_1 / "results")
    assert all(len(loaded.table(name).columns) for name in loaded.tables)
    assert loaded.volumes.index[0] == loaded.scans.index[0] == "000"
    old = loaded.comparisons["patients"]
    assert all(getattr(old, name) is not None for name in dir(old) if not name.startswith("_"))
    adjusted = loaded.table("rankings/patients/adjusted")["Left-Hippocampus"]
    d = (adjusted[20:].mean() - adjusted[:20].mean()) / adjusted[:20].std()
    assert old.effects.set_index("region").at["Left-Hippocampus", "d"] == pytest.approx(d)
    assert drawn(old.plot(), "patient") == pytest.approx(1000 * np.sort(adjusted[20:]))
    assert "Run the study again for verdicts" in repr(old)
    assert old.plot_brain().texts[0].get_text() == "“patient”, Subcortical structures"
    assert old.plot(panels=True).png().startswith(b"\x89PNG")


def test_an_unfinished_folder_says_so(results):
    for job in ("report", "settings"):
        (results / f".graysift/records/{job}/all.json").unlink()
    (results / "config.resolved.yaml").unlink()
    with pytest.raises(InputError, match=r"(?s)is unfinished.*report/all: has not run"):
        load_results(results)
    with pytest.warns(UserWarning, match="is unfinished"):
        assert list(load_results(results, unfinished=True).comparisons) == ["patients"]

    record = results / ".graysift/records/rank/patients.json"
    record.write_text(json.dumps({"fingerprint": None, "files": {}, "error": "No."}))
    with pytest.warns(UserWarning, match="rank/patients: failed"):
        assert not load_results(results, unfinished=True).comparisons


def test_results_that_a_dry_run_found_outdated_open_with_a_warning(results):
    from graysift.pipeline.orders import issued
    from graysift.pipeline.plan import Plan
    from graysift.study.study import Study

    edit_config(results.parent / "study.yaml", lambda config: config.update(seed=5))
    with issued(Plan(Study(results.parent / "study.yaml"))):
        pass
    with pytest.warns(UserWarning, match="has changed since"):
        assert load_results(results).config["seed"] == 0


def test_a_copy_without_the_hidden_folder_still_has_its_tables(results):
    shutil.rmtree(results / ".graysift")
    saved = load_results(results).comparisons["patients"]
    assert "Left-Hippocampus" in repr(saved)
    with pytest.raises(InputError, match="Copy the whole folder"):
        saved.plot()


def test_other_folders_are_refused(results):
    for folder in (results.parent, results / "absent", results / "report.html"):
        with pytest.raises(InputError, match="not a results folder"):
            load_results(folder)
    with pytest.raises(InputError, match="volumes/volumes"):
        load_results(results).table("volumes/volume")
    (results / ".graysift/study.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="a newer graysift"):
        load_results(results)


def cells(text):
    return [float(word) if re.fullmatch(r"-?\d+\.\d+", word) else word for word in text.split()]


def test_the_manuals_page_runs(results, monkeypatch, capsys):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(results.parent)
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    shown = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    assert cells(capsys.readouterr().out) == pytest.approx(cells(shown), abs=0.05)
    assert (results.parent / "brain.pdf").read_bytes().startswith(b"%PDF")
