"""Every kind of file gives the same table, and a damaged one gives a message."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from openpyxl.styles import Font

from graysift import InputError
from graysift.study.formats import LONGEST_LINE
from graysift.study.frames import read_table

PEOPLE = pd.DataFrame(
    {"id": [101.0, 102, 103], "age": [70.1, np.nan, 0], "dx": ["MCI", "control", "MCI"]}
)
EXPECTED = PEOPLE.assign(id=["101", "102", "103"]).set_index("id")
CODED = PEOPLE.assign(dx=[2, 1, 2], age=[70.1, -5, 0])
WRITERS = {
    "t.tsv.gz": lambda path: EXPECTED.to_csv(path, sep="\t"),
    "t.xlsx": EXPECTED.to_excel,
    "t.dta": lambda path: PEOPLE.astype({"age": "float32", "dx": "category"}).to_stata(
        path, write_index=False
    ),
    "t.sav": lambda path: pyreadstat.write_sav(
        CODED,
        path,
        variable_value_labels={"dx": {1: "control", 2: "MCI"}},
        missing_ranges={"age": [-5]},
    ),
    "t.xpt": lambda path: pyreadstat.write_xport(PEOPLE, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_read_alike_and_are_named_when_cut(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match=rf"{name}: (cannot read|this is no whole gzip)"):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.xls", "Excel 97–2003"),
        ("t.rds", "R data"),
        ("t.json", "JSON"),
        ("t.sas7bdat", "cannot read this SAS file"),
        ("t.odd", "this .odd file"),
    ],
)
def test_a_refused_format_is_named(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for sheet, age in [(book.active, 1), (book.create_sheet("Wave 2"), 70)]:
        sheet.append(["id", "age"])
        sheet.append(["a", age])
    book.active.sheet_state, book.active = "hidden", 1
    return book


def test_the_visible_sheet_is_read_and_named(tmp_path, workbook):
    workbook.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx")["age"].tolist() == [70]
    with pytest.raises(InputError, match="sheet `Wave 2`: there is no column `sex`"):
        read_table(tmp_path / "t.xlsx", columns=["sex"])


def test_formatting_in_a_sheets_far_corners_is_ignored(tmp_path, workbook):
    for corner in ("XFD1", "A1048576"):
        workbook.active[corner].font = Font(bold=True)
    workbook.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").to_dict() == {"age": {"a": 70}}


def test_cut_sheet_xml(tmp_path, workbook):
    workbook.save(tmp_path / "whole.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "whole.xlsx") as whole,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as cut,
    ):
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: -200 if "sheet2" in name else None])
    with pytest.raises(InputError, match="cannot read this workbook"):
        read_table(tmp_path / "t.xlsx")


def test_an_endless_line(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1," * LONGEST_LINE, 1))
    with pytest.raises(InputError, match="line 1: the line is past the limit"):
        read_table(tmp_path / "t.csv.gz")


def test_a_wide_table(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 20_000))
    pd.DataFrame(values).add_prefix("vertex_").to_csv(tmp_path / "t.tsv", sep="\t")
    np.testing.assert_array_equal(read_table(tmp_path / "t.tsv"), values)


def test_a_frame_has_numbers_labels_and_dates(tmp_path):
    text = "id,day,site,age,dx\nsub-1,31.01.2020,1,70,1\n1,28.02.2021,2,89+,b\n2,,1,71,b\n"
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match="IDs repeat"):
        read_table(path)
    with pytest.raises(InputError, match=r"line 3, column `age`.*write the cap itself \(89\)"):
        read_table(path, long=True)
    frame = read_table(path, long=True, columns=["DAY", "site", "dx"], categorical="site")
    assert frame.index.tolist() == ["sub-1", "sub-1", "2"]
    assert frame["day"].tolist() == [pd.Timestamp("2020-01-31"), pd.Timestamp("2021-02-28"), pd.NaT]
    assert (frame["site"].tolist(), frame["dx"].tolist()) == (["1", "2", "1"], ["1", "b", "b"])


def test_planning_reads_without_numpy(tmp_path):
    (tmp_path / "p.csv").write_text("id,age\na,70\nb,80\nc,75\n")
    (tmp_path / "s.yaml").write_text(
        "participants: p.csv\ngroupings: {g: {column: age, quantiles: 2}}"
    )
    script = """
import pathlib, sys
from graysift.study import groupings, labels, study
s = study.Study(pathlib.Path("s.yaml"))
groupings.column_groups(s, "g", s.config.groupings["g"])
labels.predictor(s.participants, "age")
sys.exit("numpy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
