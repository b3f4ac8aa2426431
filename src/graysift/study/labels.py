"""Columns of labels: one spelling for each, the config's words for them, and predictors."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from graysift.errors import InputError
from graysift.study.layout import clean, folded
from graysift.study.tables import Table

_GENOTYPE = re.compile(r"(([a-z])/?\2)+")
# A script that loads a config and saves it again turns `yes` into `true`.
_YAML_TWINS = {"true": "yes", "false": "no"}


def _plain(label: str) -> str:
    """A label without its slips: letter case, spacing, wide letters and a closing full stop."""
    return folded(unicodedata.normalize("NFKC", label).rstrip(".,;:"))


def match_label(word: str, labels: Collection[str | None]) -> set[str]:
    """The labels that the config's `word` means: itself, `1` for `1.0`, or else its variants."""
    spellings = [clean(word)]
    with suppress(ValueError):
        spellings.append(f"{float(word):.15g}")
    exact = next(({spelling} for spelling in spellings if spelling in labels), None)
    variants = (
        {label for label in labels if label and _plain(label) == meant}
        for meant in (_plain(word), _YAML_TWINS.get(word))
    )
    return exact or next(filter(None, variants), set())


def read_labels(table: Table, column: str) -> list[str | None]:
    """The column with each label in its commonest spelling, and `None` where missing."""
    return spelt_alike(table.categories(column), f"{table.name}, column `{column}`")


def spelt_alike(labels: Sequence[str | None], place: str) -> list[str | None]:
    """Each label in its commonest spelling. `place` starts any message."""
    commonest: dict[str, str] = {}
    spelling: dict[str | None, str] = {}
    for label, _ in sorted(Counter(filter(None, labels)).items(), key=lambda n: (-n[1], n[0])):
        spelling[label] = commonest.setdefault(_plain(label), label)
        if spelling[label] != label and _GENOTYPE.fullmatch(_plain(label)):
            raise InputError(
                f"{place}: `{spelling[label]}` and `{label}` may be one "
                "label or two genotypes. Spell them alike, or apart by more than letter case."
            )
    return [spelling.get(label) for label in labels]


def predictor(table: Table, column: str, categorical: bool = False) -> list[float | str | None]:
    """A covariate's values: floats if it is numeric, else labels, with `None` where missing."""
    if not categorical and table.holds_numbers(column):
        return [None if math.isnan(v) else v for v in table.floats(column, zero_is_real=False)]
    return list(read_labels(table, column))
