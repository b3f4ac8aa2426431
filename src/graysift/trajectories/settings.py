"""The settings of a fit, checked in the same way for the config and for Python."""

from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from graysift.settings import Count, Section, Texts, as_list
from graysift.study.group_names import default_names

MOST_GROUPS = 20
MOST_DEGREE = 5

Limits = tuple[float, float]
"""Floor and ceiling; infinite where there is none."""
Groups = Annotated[Count, Field(ge=1, le=MOST_GROUPS)]


class TrajectorySettings(Section):
    """The model, and the search for its best fit."""

    groups: Groups = 3
    degree: Count | list[Count] = 2
    limits: tuple[float | None, float | None] = (None, None)
    random_intercept: bool = False
    membership: Annotated[list[Any], BeforeValidator(as_list)] = []
    compare: Annotated[list[Groups], BeforeValidator(as_list)] = []
    order_by: Literal["level", "change"] = "level"
    names: Texts | None = None
    align: Literal["first_visit"] | None = None
    starts: Count = Field(150, ge=1, le=10_000)
    seed: Count = Field(0, ge=0)

    @property
    def degrees(self) -> list[int]:
        return self.degree if isinstance(self.degree, list) else [self.degree] * self.groups

    @property
    def group_names(self) -> list[str]:
        return self.names or list(default_names(self.groups))

    @property
    def bounds(self) -> Limits:
        floor, ceiling = self.limits
        return -inf if floor is None else floor, inf if ceiling is None else ceiling

    @field_validator("degree")
    @classmethod
    def _usable_degrees(cls, degree: Any) -> Any:
        if not all(0 <= each <= MOST_DEGREE for each in as_list(degree)):
            raise ValueError(f"should be from 0 to {MOST_DEGREE}, not `{degree}`")
        return degree

    @field_validator("limits", mode="wrap")
    @classmethod
    def _floor_then_ceiling(cls, given: Any, as_numbers: Any) -> Any:
        ends = [None if end in (-inf, inf) else end for end in as_list(given)]
        if len(ends) == 2:
            floor, ceiling = as_numbers(ends)
            if floor is None or ceiling is None or floor < ceiling:
                return floor, ceiling
        raise ValueError(
            f"should be a floor and a higher ceiling, not `{given}`. Either may be null (None in "
            "Python), as in [null, 30]"
        )

    @model_validator(mode="after")
    def _one_for_each_group(self) -> Self:
        groups, names = self.groups, self.names
        if len(self.degrees) != groups:
            raise ValueError(
                f"`degree` lists {len(self.degrees)} degrees for {groups} groups. "
                "Give one number, or one for each group"
            )
        if names is not None and not len(names) == len({n.strip() for n in names} - {""}) == groups:
            raise ValueError(f"`names` must be {groups} different names, one a group, not {names}")
        if self.random_intercept and self.limits != (None, None):
            raise ValueError("`random_intercept` cannot be combined with `limits`. Drop one")
        return self
