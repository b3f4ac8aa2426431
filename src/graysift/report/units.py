"""Units as a figure gives them."""

import re

_PER_ML = re.compile(r"(?P<unit>.*) / mL of ICV(?P<rest>.*)", re.DOTALL)
_UNKNOWN = re.compile(r"(as in the table|value)(?=$|,| per )")


def readable_unit(label: str) -> tuple[float, str]:
    """A factor for the values that `label` describes, and the label of the products.

    >>> readable_unit("mL / mL of ICV, adjusted for age")
    (1000, 'mL per litre of ICV, adjusted for age')
    """
    factor = 1
    if ratio := _PER_ML.fullmatch(label):
        factor, label = 1000, f"{ratio['unit']} per litre of ICV{ratio['rest']}"
    if unknown := _UNKNOWN.match(label):
        label = f"Value{label[unknown.end() :]}"
    return factor, label
