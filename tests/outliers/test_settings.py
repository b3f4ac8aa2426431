"""One validator serves the config and Python."""

import subprocess
import sys

import numpy as np
import pytest

from graysift import InputError
from graysift.outliers.settings import RankSettings
from graysift.simulation.power_settings import Scenario

TWO = {"reference": "a", "directions": {"b": "up"}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"copa_percentile": 10}, "copa_percentile: 10 is not from 50 to 100"),
        ({"directions": dict.fromkeys("bcdefghijklm", "up")}, "13 groups is past the limit"),
        ({"directions": {"b": "up", "c": "up"}, "methods": "t"}, "`t` compares two groups"),
        ({"reference": ["a"]}, "name one group"),
        ({"permutations": True}, "whole number"),
        ({"fence": -1, "seed": -1}, "seed: .*\nfence: "),
    ],
)
def test_faults_are_named(change, message):
    with pytest.raises(InputError, match=message):
        RankSettings.checked(**TWO | change)


def test_labels_keep_their_type_and_numpy_numbers_are_numbers():
    settings = RankSettings.checked(
        reference=0,
        directions={(1, 2): "Down", True: "both"},
        methods=np.array(["f", "orf", "f"]),
        permutations=np.int64(0),
        stability=200,
        fence=np.float32(0),
        copa_percentile=100,
    )
    assert (settings.names, settings.ways) == ((0, (1, 2), True), ("down", "both"))
    assert (settings.methods, settings.stability) == (["f", "orf"], 0)


@pytest.mark.parametrize(
    "settings", [RankSettings.checked(**TWO), Scenario(sizes=(9, 5, 7), mu=np.array([2, 1]))]
)
def test_checked_settings_pass_again_unchanged(settings):
    assert settings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sizes": [20, 2]}, "sizes: .*3"),
        ({"sizes": [9, 5], "k": [6]}, "must stop at 5"),
        ({"directions": ["up", "up"]}, "`directions` needs 1"),
        ({"markers": 1000}, "`shifted` must be fewer"),
        ({"sizes": [50_000, 50_000]}, "past the limit"),
        ({"methods": ["f"]}, "three or more groups"),
    ],
)
def test_a_scenario_that_cannot_run_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        Scenario.checked(**fields)


def test_checking_settings_imports_no_numerical_library():
    code = (
        "import sys, graysift.simulation.power_settings, graysift.outliers.settings as s;"
        f"s.RankSettings.checked(**{TWO}); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
