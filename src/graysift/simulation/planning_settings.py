"""The settings of `plan_study`, checked in the same way for the config and for Python."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from graysift import limits
from graysift.settings import Count, Direction, Section, as_list

SMALLEST, LARGEST = 6, 20_000


class PlanSettings(Section):
    sizes: Annotated[
        list[Annotated[Count, Field(ge=SMALLEST, le=LARGEST)]], BeforeValidator(as_list)
    ] = Field([25, 50, 100, 200], min_length=1)
    share: float = Field(0.15, gt=0, le=1)
    shift: float = Field(2.0, ge=0, le=100)
    regions: Annotated[list[Any], BeforeValidator(as_list)] = []
    direction: Direction = "down"
    studies: Count = Field(100, ge=1, le=100_000)
    permutations: Count = Field(499, ge=19, le=limits.PERMUTATIONS)
    seed: Count = Field(0, ge=0)
