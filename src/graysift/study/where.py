"""Conditions on the columns of the participants table."""

from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, Field, Tag, model_validator

from graysift.settings import Section, Texts


class Range(Section):
    min: float | None = None
    max: float | None = None


class IsNot(Section):
    """Written `{not: [A, B]}`."""

    model_config = ConfigDict(serialize_by_alias=True)

    values: Texts = Field(alias="not", min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) > 1:
            raise ValueError("give either `not`, or `min` and `max`")
        return given


def _form(given: Any) -> str:
    if isinstance(given, dict):
        return "IsNot" if "not" in given else "Range"
    return type(given).__name__ if isinstance(given, Section) else "Texts"


Condition = Annotated[
    Annotated[Range, Tag("Range")]
    | Annotated[IsNot, Tag("IsNot")]
    | Annotated[Texts, Tag("Texts")],
    Discriminator(_form),
]
Where = dict[str, Condition]
