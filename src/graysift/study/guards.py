"""The table reader's checks of a column, for values that come from Python and not from a file."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from graysift.errors import InputError
from graysift.study.cells import BLANKS, NumberStyle, mostly_numbers, way_out
from graysift.study.labels import spelt_alike
from graysift.study.layout import clean
from graysift.study.missing_codes import find_codes


def as_numbers(values: Iterable[Any], name: str) -> list[float] | None:
    """A numeric column as floats, or `None` for a column of labels. Missing is `None` or NaN.

    >>> as_numbers(["71", "64.5", "n/a", 80], "age")
    [71.0, 64.5, nan, 80.0]
    >>> as_numbers(["F", "M", None], "sex") is None
    True
    """
    values = list(values)
    cells = ["" if value is None else str(value) for value in values]
    style = NumberStyle.of([cells], separator="")
    if not mostly_numbers(cells, style):
        return None
    return [
        float(value) if isinstance(value, Real) else _read(cell, style, name)
        for value, cell in zip(values, cells, strict=True)
    ]


def as_labels(values: Iterable[Any], name: str) -> list[str | None]:
    """A column of labels, each in its commonest spelling, with `None` where missing.

    >>> as_labels(["M", "m ", "M", "n/a", None, 1.0, 1], "sex")
    ['M', 'M', 'M', None, None, '1', '1']
    """
    cells = [f"{v:.15g}" if isinstance(v, float) else "" if v is None else str(v) for v in values]
    labels = [None if cell.casefold() in BLANKS else cell for cell in map(clean, cells)]
    return spelt_alike(labels, f"Column `{name}`")


def _read(cell: str, style: NumberStyle, name: str) -> float:
    try:
        return style.read(cell)
    except ValueError as cause:
        advice = way_out(cell, style, "make it NaN; if these are labels, use `.astype('category')`")
        raise InputError(f"Column `{name}`: `{cell}` {cause}. {advice}") from None


def refuse_codes(values: Iterable[float], name: str, *, zero_is_real: bool = True) -> None:
    """Raise if the column seems to hold a code for "missing"."""
    if codes := find_codes(values, zero_is_real=zero_is_real):
        raise InputError(f"Column `{name}`: {codes}. Replace it with NaN.")
