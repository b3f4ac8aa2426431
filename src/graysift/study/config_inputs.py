"""The settings that say what is measured: images or tables, atlases, and head size."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from graysift.settings import AnyCase, Section, Texts
from graysift.study.where import Where

SUBJECT = "{subject}"
"""Where each person's ID stands in a pattern of paths."""


class FromColumn(Section):
    column: str


class Images(Section):
    gm: str | FromColumn
    kind: Annotated[Literal["modulated", "modulated_nonlinear", "unmodulated", "native"], AnyCase]
    threshold: float | None = None
    label: int | None = None
    deformation: str | FromColumn | None = None
    where: Where = {}
    check_duplicates: bool = True
    batch_size: int = Field(512, ge=1, le=1000)


class Measures(Section):
    tables: Texts = Field(min_length=1)
    regions: str | None = None
    unit: str | None = None
    zero_is_missing: bool | None = None
    where: Where = {}

    @field_validator("regions")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"this is not a regular expression: {error}") from None
        return pattern


class Quality(Section):
    pass_if: Where = {}
    """Conditions on the participants table's own ratings. Anyone who fails one is flagged."""
    site: str | Literal[False] | None = None
    """The column within which people are compared. By default `site` or `scanner`, if there."""


class AtlasConfig(Section):
    image: str
    labels: str | None = None
    split_hemispheres: bool = False


class IcvConfig(Section):
    column: Texts = []
    files: str | FromColumn | None = None
    wm: str | FromColumn | None = None
    csf: str | FromColumn | None = None
    method: Annotated[Literal["ratio", "residual", "none"], AnyCase] | None = None

    @property
    def has_source(self) -> bool:
        return any((self.column, self.files, self.wm))

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.wm is None) != (self.csf is None):
            raise ValueError("give both `wm` and `csf`, since ICV is GM + WM + CSF")
        if sum(map(bool, (self.column, self.files, self.wm))) > 1:
            raise ValueError("give one source: `column`, or `files`, or `wm` and `csf`")
        return self
