"""Small seeded runs of benchmarks/patterns.py. The limits allow for their size."""

import pytest

from benchmarks import pattern_studies as scenarios
from benchmarks.patterns import focal, power, significant, table, two

pytestmark = pytest.mark.usefixtures("shared_data")


def test_focal_subsets_are_found_and_named():
    mean = table(scenarios.FOCAL, focal, count=4).mean()
    assert mean["patterns"] >= 0.8
    assert mean["patterns"] > mean["region-wise"] + 0.15
    assert mean["AUC"] >= 0.92
    assert mean["top m"] >= 0.85
    assert mean["as two"] <= 0.15


def test_broad_effects_are_found_as_often_as_by_region():
    names = [
        "everyone by 0.3 SD in 6",
        "15 people by 1.2 SD in 40",
        "deep gray: 20 old among young",
    ]
    mean = table({name: scenarios.TUNED_ON[name] for name in names}, power, count=6).mean()
    assert mean["patterns"] >= mean["region-wise"] - 0.06


def test_two_patterns_are_reported_as_two():
    assert table(scenarios.TWO_PATTERNS, two, count=4)["and both right"].mean() >= 0.7


def test_false_findings_are_rare():
    assert table(scenarios.NULL, significant, count=15)["significant"].mean() <= 0.12
