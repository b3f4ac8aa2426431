"""What every settings model is made of. One model serves both the config and Python.

The Snakefile imports the models on every run, so they import no numerical library.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from graysift.errors import InputError, suggestion

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


def as_list(value: Any) -> Any:
    """One item stands for a list of one."""
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return list(value) if several else [value]


def _lowered(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a whole number, not `{value}`")
    return value


Texts = Annotated[
    list[str], BeforeValidator(as_list, json_schema_input_type=list[Any] | str | float)
]
AnyCase = BeforeValidator(_lowered)
Direction = Annotated[Literal["up", "down", "both"], AnyCase]


Count = Annotated[int, BeforeValidator(_not_a_switch)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """The settings from a function's arguments, or an `InputError` that lists every fault."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            lines = [line.removeprefix("top level: ") for line in describe(error, given)]
            raise InputError("\n".join(lines)) from None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """An empty key takes its default. An unknown one is reported beside any other fault."""
        if not isinstance(given, dict):
            return given
        return {
            key: value if key in cls.model_fields else suggestion(str(key), cls.model_fields)
            for key, value in given.items()
            if value is not None or key not in cls.model_fields
        }


def describe(error: ValidationError, given: Any) -> list[str]:
    """One line for each faulty key. Where a key takes several forms, the deepest fault counts."""
    faults: dict[tuple[str, ...], str] = {}
    for details in error.errors():
        faults.setdefault(_keys_to(details, given), _cause(details))
    return [
        f"{'.'.join(keys) or 'top level'}: {cause}"
        for keys, cause in faults.items()
        if not keys or not any(len(o) > len(keys) and o[: len(keys)] == keys for o in faults)
    ]


def _keys_to(details: "ErrorDetails", given: Any) -> tuple[str, ...]:
    """The error's place in the user's own keys, without the names of pydantic's alternatives."""
    keys = []
    for step in details["loc"]:
        is_last = step is details["loc"][-1]
        if isinstance(given, dict) and (
            step in given or (is_last and details["type"] == "missing")
        ):
            keys.append(str(step))
            given = given.get(step)
        elif step == "[key]":
            keys[-1] = f"`{keys[-1]}`"
    return tuple(keys)


def _cause(details: "ErrorDetails") -> str:
    match details["type"]:
        case "extra_forbidden":
            return f"unknown key.{details['input']}"
        case "missing":
            return "this is required."
        case "value_error":
            return f"{details['ctx']['error']}."
        case "model_type" | "dict_type":
            return f"should hold `key: value` pairs, not `{details['input']}`."
    return f"{details['msg'].removeprefix('Input ')}, not `{details['input']}`."
