"""The names of the statistics, and which of them a comparison runs.

The config check imports this module, so it must not import numpy or numba.
"""

from collections.abc import Sequence

from graysift.errors import InputError, suggestion

_PUGH_TWO_GROUP = ("t", "copa", "os", "ort", "most", "lsoss", "modified_lsoss")
_PUGH_MULTI_GROUP = ("f", "orf", "of", "mg_most", "mg_lsoss", "modified_mg_lsoss")

PUGH = (*_PUGH_TWO_GROUP, *_PUGH_MULTI_GROUP)
TWO_GROUP = ("mixture", *_PUGH_TWO_GROUP, "tort", "modified_z")
MULTI_GROUP = ("mixture", *_PUGH_MULTI_GROUP)

MEAN_METHODS = ("t", "f")
"""These compare means, and single out nobody."""

NAMES = {
    "mixture": "Mixture",
    "t": "t",
    "copa": "COPA",
    "os": "OS",
    "ort": "ORT",
    "most": "MOST",
    "lsoss": "LSOSS",
    "modified_lsoss": "Modified LSOSS",
    "tort": "TORT",
    "modified_z": "Modified Z",
    "f": "F",
    "orf": "ORF",
    "of": "OF",
    "mg_most": "MG-MOST",
    "mg_lsoss": "MG-LSOSS",
    "modified_mg_lsoss": "Modified MG-LSOSS",
}

ALPHA = 0.05
TOP = 15
DIRECTIONS = ("up", "down", "both")
SMALLEST_GROUP = 3
MOST_GROUPS = 12


def valid_methods(n_compared: int) -> tuple[str, ...]:
    """Every method for a reference group and `n_compared` others."""
    return TWO_GROUP if n_compared == 1 else MULTI_GROUP


def default_methods(n_compared: int) -> tuple[str, ...]:
    """`mixture` and Pugh's methods for a reference group and `n_compared` others."""
    return tuple(name for name in valid_methods(n_compared) if name == "mixture" or name in PUGH)


def choose_methods(methods: Sequence[str] | None, n_compared: int) -> list[str]:
    """The methods asked for, checked and each named once; with None, the default ones."""
    if methods is None:
        return list(default_methods(n_compared))
    valid = valid_methods(n_compared)
    chosen = list(dict.fromkeys(methods))
    choices = f"Choose from {', '.join(valid)}"
    if not chosen:
        raise InputError(f"the list is empty. {choices}")
    for name in chosen:
        if name in valid:
            continue
        if name in TWO_GROUP or name in MULTI_GROUP:
            size = "two groups" if name in TWO_GROUP else "three or more groups"
            raise InputError(
                f"`{name}` compares {size}, and this comparison has {n_compared + 1}. {choices}"
            )
        raise InputError(f"`{name}` is unknown.{suggestion(str(name), valid)} {choices}")
    return chosen
