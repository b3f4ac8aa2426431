"""Which statistics a comparison runs. The config check imports this, so it imports no numpy."""

from collections.abc import Sequence

from graysift.errors import InputError, suggestion
from graysift.outliers.catalogue import METHODS

PUGH = tuple(name for name, method in METHODS.items() if method.default and method.formula)
MEAN_METHODS = tuple(name for name, method in METHODS.items() if not method.names_outliers)
NAMES = {name: method.label for name, method in METHODS.items()}

ALPHA = 0.05
TOP = 15
DIRECTIONS = ("up", "down", "both")
SMALLEST_GROUP = 3
MOST_GROUPS = 12


def top_is_telling(tested: int) -> bool:
    """Whether a place in the top 15 says anything: it does not if half the regions have one."""
    return tested > 2 * TOP


def valid_methods(n_compared: int) -> tuple[str, ...]:
    """Every method for a reference group and `n_compared` others."""
    size = "two groups" if n_compared == 1 else "three or more groups"
    return tuple(name for name, method in METHODS.items() if size in method.compares)


def default_methods(n_compared: int) -> tuple[str, ...]:
    return tuple(name for name in valid_methods(n_compared) if METHODS[name].default)


def choose_methods(methods: Sequence[str] | None, n_compared: int) -> list[str]:
    """The methods asked for, checked and each named once; with None, the default ones."""
    valid = valid_methods(n_compared)
    chosen = list(dict.fromkeys(default_methods(n_compared) if methods is None else methods))
    choices = f"Choose from {', '.join(valid)}"
    if not chosen:
        raise InputError(f"the list is empty. {choices}")
    for name in chosen:
        if name not in METHODS:
            raise InputError(f"`{name}` is unknown.{suggestion(name, valid)} {choices}")
        if name not in valid:
            raise InputError(
                f"`{name}` compares {METHODS[name].compares[0]}, and this comparison has "
                f"{n_compared + 1}. {choices}"
            )
    return chosen
