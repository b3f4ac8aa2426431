"""Patterns, replication and planning from a config."""

import shutil

import pytest

from graysift import InputError
from graysift.bundled import SNAKEFILE
from tests.studies import edit_config, read, run_here, table_study

REGIONS = ("Amygdala", "Caudate", "Putamen", "Insula")
DESCRIBED = SNAKEFILE.parent / "src/graysift/report/templates/columns/5_patterns.tsv"


def study(folder, regions=REGIONS, **changes):
    config = table_study(folder, people=120, regions=regions)
    edit_config(config, lambda c: c["comparisons"]["atrophy"].update(changes))
    return config


def described(results, table):
    """The table, once its columns are seen to be those of the manual."""
    found, manual = read(results / table.replace("<comparison>", "atrophy")), read(DESCRIBED)
    assert list(found) == list(manual["column"][manual["table"] == table])
    return found


def test_a_pattern_is_found_saved_and_replicated_and_the_report_names_nobody(tmp_path):
    run_here(study(tmp_path / "first"), "patterns")
    people = described(tmp_path / "first/results", "patterns/<comparison>/people.tsv")
    named = people["participant_id"][people["probability"] > 0.5]
    assert set(named) == {f"sub-{number:03d}" for number in range(1, 120, 6)}

    options = {"score": "theirs.json", "traits": ["age", "sex", "participant_id"]}
    config = study(tmp_path / "second", patterns=options, blocks="site")
    with pytest.raises(InputError, match=r"patterns\.score.*no file"):
        run_here(config, "patterns")
    saved = tmp_path / "first/results/patterns/atrophy/patterns.json"
    shutil.copy(saved, config.parent / "theirs.json")
    run_here(config)
    results = config.parent / "results"
    assert described(results, "patterns/<comparison>/replication.tsv")["finding"].all()
    assert len(described(results, "patterns/<comparison>/scores.tsv")) == 120
    page = (results / "report.html").read_text()
    for words in ("Patterns from another study", "age, median", "not owed to any one site"):
        assert words in page
    assert "sub-0" not in page
    assert "pattern 1: Amygdala: found again" in (results / "summary.txt").read_text()


@pytest.mark.parametrize("changes", [{"permutations": 0}, {"regions": ["Amygdala"]}])
def test_a_study_that_cannot_be_searched_still_runs(tmp_path, changes):
    run_here(study(tmp_path, **changes), "patterns")
    assert described(tmp_path / "results", "patterns/<comparison>/patterns.tsv").empty
    assert "no search for patterns" in (tmp_path / "results/logs/patterns/atrophy.log").read_text()


def test_planning_uses_the_reference_group(tmp_path):
    config = study(tmp_path)
    planning = {"sizes": [10, 60], "shift": 4, "regions": "Amygdala", "studies": 3}
    edit_config(config, lambda c: c.update(planning=planning))
    run_here(config, "groups")
    run_here(config, "normalise")
    run_here(config, "planning")
    power = described(tmp_path / "results", "planning/<comparison>/power.tsv")
    small, large = power.groupby("size")["power"].mean()
    assert small < 0.5 < large
    assert (tmp_path / "results/planning/atrophy/power.png").exists()
    assert "100%" in (tmp_path / "results/logs/planning/atrophy.log").read_text()
