"""A table as people save it reads like a clean one, or gets a message that names the cause."""

from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift import InputError
from graysift.stages.job import file_names
from graysift.stages.tsv import Matrix, read_tsv, write_tsv
from graysift.study.ids import person_key, read_ids
from graysift.study.tables import read_table

CLEAN = "id,age,volume\n007,71.5,1234.5\nNA,68.25,n/a\n7,80,1634\n"
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": "id;age;volume\n007;71,5;1.234,5\nNA;68,25;\n7;80;1.634\n",
    "thousands commas": 'id,age,volume\n007,71.5,"1,234.5"\nNA,68.25,\n7,80,"1,634"\n',
    "thousands spaces": "id;age;volume\n007;71,5;1\u00a0234,5\nNA;68,25;\n7;80;1\u00a0634\n",
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "padded, in capitals": CLEAN.replace("id,age,volume", " ID , Age ,VOLUME "),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Cohort A, wave 1\n\n" + CLEAN,
    "padded title": "Cohort A,,\nExported,2024-01-31,\n,,\n" + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "descriptions": CLEAN.replace("volume\n", "volume\nSubject ID,Age (years),mm3\n"),
    "units": CLEAN.replace("volume\n", "volume\n,years,mm3\n"),
    "row count": CLEAN + "(3 rows)\n",
    "padded footnote": CLEAN + "\nSource: the clinic,,\nExported by Ann, 3 May\n",
    "end-of-file mark": CLEAN + "\x1a",
    "a note of two lines": 'id,age,volume,note\n007,71.5,1234.5,"a,\nb"\nNA,68.25,,\n7,80,1634,\n',
}


@pytest.fixture
def table(tmp_path):
    def opened(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", **options)

    return opened


def assert_is_clean(table):
    assert read_ids(table, "id", unique=True) == ["007", "NA", "7"]
    expected = [[71.5, 1234.5], [68.25, np.nan], [80, 1634]]
    np.testing.assert_array_equal(table.numbers(["age", "volume"]), expected)


@pytest.mark.parametrize("form", FORMS)
def test_forms_read_alike(table, form):
    assert_is_clean(table(FORMS[form]))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Cohort A"], [], ["id", "age", "volume"], ["007", 71.5, 1234.5], ["NA", 68.25]]
    for row in [*rows, [7, 80, 1634]]:
        book.active.append(row)
    book.save(tmp_path / "t.XLSX")
    assert_is_clean(read_table(tmp_path / "t.XLSX"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("id,age\n", "no rows"),
        ("id,age\na,7\nb,about 9\n", "line 3, column `age`: `about 9` is not a number"),
        ("id,age\na,7\nb,inf\n", "`inf` is not a number"),
        ("id,age\na,7\nb,1e999\n", "infinite"),
        ("id\tage\na\t1,234\nb\t7\n", "ambiguous"),
        ("id\tage\na\t1.5\nb\t2.5\nc\t7,5\n", "decimal `,`"),
        ("id,age\na,71\nb,-9999\n", "-9999 looks like a code"),
        ("id,age\na,29\nb,22\nc,88\n", "88 looks like a code"),
        ("id,age,sex\na,71,F\nb,7\nc,7,M\n", "line 3: 2 cells"),
        ("id,age,sex\ns1,71,F\ns2,7\n", "line 3: 2 cells"),
        ("id,age,sex\nsub-1,71,F\nsub-", "line 3: 1 cells"),
        ("id,age\ns1,unknown\ns2,7\ns3,8\n", "line 2, column `age`: `unknown` is not"),
        ("id,age\na,7\nb,1_2\n", "`1_2` is not a number"),
        ('id,age,note\na,7,\nb,8,"odd\nc,9,\nd,9,\n', "line 3: an unclosed quote"),
        ('id,note,age\na,"odd,7\nb,,8\nc,5",9\nd,,9\n', "line 2: an unclosed quote"),
        ("id;age\na;1.005\nb;881\n", "`1.005` is ambiguous"),
        ("id;age;version\na;1.005;7.1\nb;881;7.1\n", "`1.005` is ambiguous"),
        ("id;age\na;1,005\nb;881\n", "`1,005` is ambiguous"),
        ("id\tage\na\t1.005\nb\t881\n", "`1.005` is ambiguous"),
        ("id,age,age\na,1,2\n", "2 columns are named `age`"),
        ("id,agee\na,1\n", "Did you mean `agee`"),
        ("a,1.5\nb,2.5\n", "header row"),
        ("id,age\nsub-01,1\n01,2\n", "sub-01: lines 2, 3"),
        ("id,age\na,1\nTotal,1\n", "summary row"),
        ("id,age\nZoë,1\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_faults_are_named(table, text, message):
    with pytest.raises(InputError, match=rf"(?s)t\.csv.*{message}"):
        opened = table(text)
        read_ids(opened, "id", unique=True)
        opened.numbers(["age"])


def test_declared_codes_are_missing_and_plausible_values_stay(table):
    text = "id,age,mmse,z,count\na,-9999,88,-4,999\nb,88,refused,-2.5,3\nc,70,25,1.5,4\n"
    codes = {"*": ["-9999"], "MMSE": ["88", "refused"], "count": []}
    np.testing.assert_array_equal(
        table(text, missing=codes).numbers(["age", "mmse", "z", "count"]),
        [[np.nan, np.nan, -4, 999], [88, np.nan, -2.5, 3], [70, 25, 1.5, 4]],
    )


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d", "%Y-%m-%d 00:00:00"],
)
def test_dates(table, spelling):
    days = [datetime(2020, 3, 4), datetime(2021, 1, 25)]
    opened = table("id,day\n" + "".join(f"a,{day.strftime(spelling)}\n" for day in days))
    assert opened.holds_dates("day")
    assert opened.dates(["day"]) == [days]


def test_ambiguous_dates_need_a_format(table):
    opened = table("id,day\na,01/02/2020\na,03/04/2021\n")
    with pytest.raises(InputError, match="day or the month first"):
        opened.dates(["day"])
    assert opened.dates(["day"], "%d/%m/%Y")[0][0] == datetime(2020, 2, 1)


def test_a_spreadsheets_serial_dates_are_not_guessed_at(table):
    opened = table("id,day\na,42866\na,43056\n")
    assert opened.holds_dates("day")
    with pytest.raises(InputError, match="date_format: spreadsheet"):
        opened.dates(["day"])
    assert opened.dates(["day"], "spreadsheet") == [[datetime(2017, 5, 11), datetime(2017, 11, 17)]]


def test_ids_are_text():
    assert person_key("sub-01") == person_key("01") != person_key("1")
    assert person_key("12.0") == person_key("12")


@given(
    st.lists(st.floats(-1e9, 1e9).filter(lambda v: v % 1), min_size=1, max_size=8),
    st.sampled_from([(",", "."), ("\t", "."), (";", "."), (";", ",")]),
)
def test_any_numbers_in_any_dialect(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("dialect") / "t.csv"
    pd.DataFrame({"v": values, "half": 0.5}).to_csv(
        path, sep=dialect[0], decimal=dialect[1], index_label="id"
    )
    # The column `half` shows which mark is the decimal one.
    assert read_table(path, {"v": []}).numbers(["v"])[:, 0].tolist() == values
    assert read_table(path, {"v": []}).floats("v") == values


TEXT = st.text("=+-@'\"\t\n/\\.aA1é $<", min_size=1, max_size=6)


@given(st.lists(TEXT, min_size=1, max_size=5, unique=True))
def test_written_text_comes_back_and_is_never_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("written") / "t.tsv"
    Matrix(names, names, np.eye(len(names))).write(path)
    back = Matrix.read(path)
    assert (back.ids, back.regions) == (names, names)
    write_tsv(path, {"region": names, "n": range(len(names))})
    assert read_tsv(path)["region"].tolist() == names
    for cell in pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)["region"]:
        assert cell[0] not in "=+-@\t" or cell[1:].replace(".", "0").isdigit()


@given(st.lists(TEXT, min_size=2, max_size=5, unique=True))
def test_file_names_are_safe_and_distinct(texts):
    names = list(file_names(list(texts)).values())
    assert len(set(names)) == len(texts)
    assert not any(set(name) & set('/\\"\t\n<$') or name[0] in ".-" for name in names)
