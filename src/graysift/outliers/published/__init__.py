"""The compiled machinery of the statistics of Pugh (2013) and of Obikee & Okoli (2021).

The steps that formulas are written in are attributes of this package. They load on first use.
"""

from importlib import import_module
from typing import Any

STEPS = ("lanes", "sorted_groups", "blocks")


def __getattr__(name: str) -> Any:
    for module in () if name.startswith("_") else STEPS:
        if step := vars(import_module(f"{__name__}.{module}")).get(name):
            return step
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
