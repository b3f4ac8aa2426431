"""Label tables: which name belongs to which voxel code."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from graysift import limits
from graysift.errors import InputError, some
from graysift.study.tables import read_table

MOST_BYTES = 2**23  # FreeSurfer's table, the longest in use, has 110 kB
# Column names, in lower case and without punctuation, from the most to the least telling.
CODE_COLUMNS = ("roiid", "index", "code", "labelid", "id", "value", "number", "label")
NAME_COLUMNS = ("roiname", "name", "labelname", "regionname", "region", "structure", "label", "roi")
SIDE_COLUMNS = ("hemisphere", "hemi", "side")
ABBREVIATION_COLUMNS = ("roiabbr", "abbreviation", "abbr")
SIDES = {"l": "L", "lh": "L", "left": "L", "r": "R", "rh": "R", "right": "R"}

LINE_FORMATS = {
    "ITK-SNAP": r'(?P<code>\d+)(\s+[\d.]+){6}\s+"(?P<name>.*)"',
    "FreeSurfer": r"(?P<code>\d+)\s+(?P<name>\S+)(\s+\d+){4}(\s+\d+)?(\s*#.*)?",
    "MRIcron": r"(?P<code>\d+)\s+(?P<name>\S+)(\s+\d+)?",
    "AAL for SPM": r"[A-Za-z]\S*\s+(?P<name>\S+)\s+(?P<code>\d+)",
    "FSLeyes": r"(?P<code>\d+)(\s+[01](\.\d*)?){3}\s+(?P<name>(?![\d\s.]+$).+)",
    "no header": r'"?(?P<code>\d+)(\.0+)?"? *(?P<sep>[,;\t]) *'
    r'(?P<name>"[^"]+"|((?!(?P=sep))[^"])+)(?P=sep)*',
}
# Workbench gives a label two lines: its name, then its code and colour.
WORKBENCH_CODE = re.compile(r"(\d+)(\s+\d+){4}")

Row = tuple[str, str, str]  # code, name and side, as written


@dataclass(frozen=True)
class Label:
    name: str
    side: str  # "L", "R" or ""


def read_labels(path: Path) -> dict[int, Label]:
    """Each code's label."""
    try:
        rows = READERS.get(path.suffix.lower(), _text_rows)(path)
    except OSError as error:
        raise InputError(f"{path}: the label table cannot be read ({error.strerror}).") from None
    labels: dict[int, Label] = {}
    for written_code, name, side in rows:
        code = _whole_number(written_code, path)
        name = " ".join(name.split())
        label = Label(name, side_of(name) or SIDES.get(side.strip().lower(), ""))
        if labels.setdefault(code, label) != label:
            raise InputError(
                f"{path}: code {code} is both `{labels[code].name}` and `{name}`. "
                "Give each code one row."
            )
    if not labels:
        raise InputError(f"{path}: there are no labels in it. List a code and a name per region.")
    return labels


def side_of(name: str) -> str:
    """ "L" or "R" if the name says so, as in `Insula_L`, `ctx-lh-insula` or `Left insula`."""
    words = _words(name)
    # A lone letter means a side only at an end, and yields to a whole word.
    whole_words = [word for word in words if len(word) > 2]
    abbreviations = [word for word in words if len(word) == 2]
    for candidates in (whole_words, words[:1] + words[-1:], abbreviations):
        if sides := {SIDES[word] for word in candidates if word in SIDES}:
            return sides.pop() if len(sides) == 1 else ""
    return ""


def twin_key(name: str) -> tuple[str, ...]:
    """What a region's name shares with that of its twin on the other side."""
    return tuple(word for word in _words(name) if word not in SIDES)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"^(Left|Right)(?=[A-Z])", r"\1 ", name).lower())


def _whole_number(text: str, path: Path) -> int:
    if not (number := re.fullmatch(r"(-?\d{1,15})([.,]0+)?", text.strip())):
        raise InputError(
            f"{path}: `{text}` is not a voxel code. Give each row a plain whole number."
        )
    return int(number[1])


def _xml_rows(path: Path) -> list[Row]:
    """AAL's and CAT12's `<index>` and `<name>` elements, or FSL's `<label index=…>`."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: this is not valid XML ({error}). Copy it again.") from None
    # FSL numbers the volumes of a probabilistic atlas from 0, and their voxel codes from 1.
    first_code = 0 if root.findtext("header/type", "").strip().lower() == "label" else 1
    return [
        (str(_whole_number(label.attrib["index"], path) + first_code), label.text or "", "")
        if "index" in label.attrib
        else (label.findtext("index", ""), label.findtext("name", ""), "")
        for label in root.iter("label")
    ]


def _text_rows(path: Path) -> list[Row]:
    """Workbench's layout, the one of `LINE_FORMATS` that fits best, or a table with a header."""
    limits.refuse_past(MOST_BYTES, path.stat().st_size, "bytes", path, "Give the label table.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = [
        line for line in map(str.strip, text.splitlines()) if line.strip(",;\t") and line[0] != "#"
    ]
    if len(lines) > 1 and WORKBENCH_CODE.fullmatch(lines[1]) and not WORKBENCH_CODE.match(lines[0]):
        return _workbench_rows(lines, path)
    readings = [
        [re.fullmatch(pattern, line) for line in lines]
        for pattern in LINE_FORMATS.values()
        if lines and re.fullmatch(pattern, lines[0])
    ]
    matches = min(readings, key=lambda reading: reading.count(None), default=[])
    if matches.count(None) >= len(matches) / 2:
        return _table_rows(path)
    _refuse_odd_lines(lines, matches, path)
    return [(match["code"], match["name"].strip('"'), "") for match in matches if match]


def _workbench_rows(lines: list[str], path: Path) -> list[Row]:
    codes = [WORKBENCH_CODE.fullmatch(line) for line in lines]
    fits = [bool(code) == bool(number % 2) for number, code in enumerate(codes)]
    fits[-1] = fits[-1] and codes[-1] is not None
    _refuse_odd_lines(lines, fits, path)
    return [(code[1], name, "") for name, code in zip(lines[::2], codes[1::2], strict=True) if code]


def _refuse_odd_lines(lines: list[str], fits: Iterable[object], path: Path) -> None:
    for line, fit in zip(lines, fits, strict=True):
        if not fit or "\ufffd" in line:
            raise InputError(
                f"{path}: the line `{line[:80]}` is unlike the others, or not UTF-8. "
                "Correct it, or save the labels as a table with columns `index` and `name`."
            )


def _table_rows(path: Path) -> list[Row]:
    """A table with a header, such as BIDS's dseg.tsv or CAT12's CSV."""
    table = read_table(path, expected=(*CODE_COLUMNS, *NAME_COLUMNS))
    columns = {re.sub(r"[\W_]", "", column.lower()): column for column in table.columns}

    def take(choices: Iterable[str]) -> list[str] | None:
        found = next((choice for choice in choices if choice in columns), None)
        return None if found is None else table.text(columns.pop(found))

    codes, names, sides = take(CODE_COLUMNS), take(NAME_COLUMNS), take(SIDE_COLUMNS)
    if codes is None or names is None:
        raise InputError(
            f"{path}: a label table needs the columns `index` (the voxel code) and `name`, but "
            f"this has {some(table.columns)}. Names are never matched to codes by position."
        )
    sides = sides or _sides_of_abbreviations(take(ABBREVIATION_COLUMNS) or [""] * len(codes))
    return list(zip(codes, names, sides, strict=True))


def _sides_of_abbreviations(abbreviations: list[str]) -> list[str]:
    """CAT12 writes `lHip` and `rHip`. With no such twin, a first l or r is part of a word."""
    known = set(abbreviations)
    return [
        short[:1] if {f"l{short[1:]}", f"r{short[1:]}"} <= known else side_of(short)
        for short in abbreviations
    ]


READERS: dict[str, Callable[[Path], list[Row]]] = {
    ".xml": _xml_rows,
    ".xlsx": _table_rows,
}
