"""Which columns of a table of measures are no brain region. One rule for the config and Python."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

HEAD_SIZE = "head size"
SUMMARY = "a whole-brain summary"
QUALITY = "a quality measure"
PERSON = "a fact about the person or the scan"
ROW_NUMBER = "a row number"

_SIDE = "([lr]h?|left|right)?"
# Each is matched against the whole of a `plain_name`.
_NAMES = {
    HEAD_SIZE: r"(estimated|segmented)?(total)?intracranial(vol(ume)?)?|(vol|[es])?(tiv|icv)"
    r"(vol(ume)?)?(ml|mm3|cm3|l)?|sbtiv",
    SUMMARY: r"(brainseg|supratentorial|mask|ventriclechoroid|subcortgray|totalgray)vol.*"
    rf"|{_SIDE}(cortex|(cerebral|cortical)whitematter)vol"
    r"|[lr]h(meanthickness|whitesurfarea|numvert).*|[lr](thickness|surfarea)|meanthickness"
    r"|tbv|t?[gw]mv|(total|volabs|volrel)(gm|wm|csf|brain)(vol(ume)?)?",
    QUALITY: rf"{_SIDE}(surface)?holes{_SIDE}|(avg|mean|total|[lr]h)en|en[lr]h"
    r"|(.*euler|qc|quality).*|.*qc|s?iqr|[cs]nr|(qa|rating)(score)?",
    PERSON: r"age(atscan|years)?|sex|gender|(site|scanner|subject|participant)(id)?|id|dx|diagnosis"
    r"|group|session|visit|handedness",
    ROW_NUMBER: r"unnamed\d*|(row|case)(n|no|num|number|id|names?)",
}
_COUNTER_NAME = re.compile(r"(x|index|level|row|obs|n|no|nr|)\d?")
LEAST_COUNTED = 10


def plain_name(name: object) -> str:
    """Lower-case letters and digits, less the `.x`, `_y` or `.1` that merging tables appends."""
    return re.sub(r"[\W_]", "", re.sub(r"(?<=\w)([._][xy]|\.+\d+)$", "", str(name).casefold()))


def by_name(name: object) -> str | None:
    """What a column is, if its name alone says that it is no region.

    >>> by_name("SegmentedTotalIntracranialVol"), by_name("Left-Hippocampus")
    ('head size', None)
    """
    if name == "SNr":  # the substantia nigra's pars reticulata, and no signal-to-noise ratio
        return None
    plain = plain_name(name)
    return next((what for what, pattern in _NAMES.items() if re.fullmatch(pattern, plain)), None)


def counts_holes(name: object) -> bool:
    return by_name(name) == QUALITY and bool(re.search(r"holes|euler|en$|^en", plain_name(name)))


def why_not_a_region(name: object, values: "ArrayLike") -> str | None:
    """What a column of numbers is, in fixed words, if it is no region.

    >>> why_not_a_region("X", [3, 1, 7]), why_not_a_region("X", [3.1, 1.2, 7.5])
    ('a row number', None)
    """
    return by_name(name) or (ROW_NUMBER if _counts_rows(name, values) else None)


def _counts_rows(name: object, column: "ArrayLike") -> bool:
    """Whole numbers, each once: all from 0 or 1 up, or any under a name such as R's `X`."""
    import numpy as np  # planning a study needs only the names

    values = np.asarray(column, float)
    if not len(values) or not (values == np.rint(values)).all():
        return False
    ordered = np.unique(values)
    unbroken = ordered[0] in (0, 1) and ordered[-1] - ordered[0] == len(values) - 1
    named = _COUNTER_NAME.fullmatch(plain_name(name))
    return len(ordered) == len(values) and bool(
        named or (unbroken and len(values) >= LEAST_COUNTED)
    )
