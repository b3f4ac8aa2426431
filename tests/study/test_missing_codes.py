"""A code for "missing" is known by how it lies against its column, through either door."""

import numpy as np
import pandas as pd
import pytest

from graysift import InputError
from graysift.study.guards import as_numbers, refuse_codes
from graysift.study.missing_codes import find_codes

AGES, MMSE = list(range(60, 86)), list(range(31))
Z = np.random.default_rng(0).normal(size=200).tolist()


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (AGES, [-5, -5]),
        (AGES, [-1, -1]),
        (AGES, [-3]),
        (AGES, [555, 555]),
        (AGES, [999]),
        (AGES, [-9999, -8888, 999]),
        (AGES, [-666] * 100),
        (MMSE, [-3, -3]),
        (MMSE, [95, 96, 97]),
        (Z, [-50, -50]),
        (Z, [-999.9]),
        ([1, 2] * 9, [9, 9]),
        ([0, 1] * 9, [-7, -7]),
    ],
)
def test_codes_are_found(rest, codes):
    assert find_codes([*codes, np.nan, *rest]).values == sorted(set(codes))


@pytest.mark.parametrize(
    "column",
    [
        [*AGES, 88, 88, 99],
        [*Z, -4, 25.31],
        [-1, 1] * 9,
        [0, 100] * 9,
        [1.5, 3, 7] * 9,
        [-6, 0, 6, 12, 48] * 9,
        [-3, -2, -1, 0, 1, 2, 3] * 9,
        [-1, -1, 0, 0, *(1 + z / 10 for z in Z)],
        [0] * 50 + [4 + z / 10 for z in Z],
        [20, 21, 22, 70, 71, 72] * 9,
        [],
    ],
)
def test_sound_columns_pass(column):
    assert find_codes(column) is None


def test_zero_can_be_a_code_in_a_covariate():
    with pytest.raises(InputError, match="`age`: 0 looks like a code"):
        refuse_codes([0, 0, *AGES], "age", zero_is_real=False)


def test_no_real_column_is_refused(shared_data):
    names = ["aomic_freesurfer/*.tsv", "dlbs/*.tsv", "enigma/*.csv", "fcon1000/*.csv"]
    judged = 0
    for path in [p for name in [*names, "trajectories/*.csv"] for p in shared_data.glob(name)]:
        table = pd.read_csv(path, sep="\t" if path.suffix == ".tsv" else ",")
        for name, column in table.select_dtypes("number").items():
            assert find_codes(column.tolist()) is None, (path.name, name)
            judged += 1
    assert judged > 400


def test_numbers_as_text_are_numbers_and_a_word_among_them_is_refused():
    np.testing.assert_array_equal(
        as_numbers(["71", 64.5, None, "NA"], "age"), [71, 64.5] + [np.nan] * 2
    )
    assert as_numbers(["F", "M", "1"], "sex") is None
    assert as_numbers([True, False], "smokes") is None
    for words in (1, 100):
        with pytest.raises(InputError, match="`age`: `unknown` is not a number"):
            as_numbers([*AGES, *["unknown"] * words], "age")
    with pytest.raises(InputError, match=r"write the cap itself \(89\)"):
        as_numbers([*AGES, "89+"], "age")
