"""The settings of a comparison, checked in the same way for the config and for Python."""

from collections.abc import Hashable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from graysift import limits
from graysift.errors import suggestion
from graysift.outliers.methods import DIRECTIONS, MOST_GROUPS, choose_methods
from graysift.settings import Count, Direction, Section, Texts


def _known_direction(word: Any) -> Any:
    if str(word).lower() not in DIRECTIONS:
        raise ValueError(
            f"`{word}` is no direction.{suggestion(str(word), DIRECTIONS)} Use up, down or both"
        )
    return word


Directions = dict[Any, Annotated[Direction, BeforeValidator(_known_direction)]]


class Contrast(Section):
    """Which groups are compared, and how often their labels are permuted."""

    reference: Any
    directions: Directions
    permutations: Count = Field(10_000, ge=0)
    seed: Count = Field(0, ge=0)

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The groups, the reference first."""
        return (self.reference, *self.directions)

    @property
    def ways(self) -> tuple[str, ...]:
        """The direction of each compared group."""
        return tuple(self.directions.values())

    @field_validator("reference")
    @classmethod
    def _one_group(cls, reference: Any) -> Any:
        if not isinstance(reference, Hashable):
            raise ValueError(f"name one group, not `{reference}`")
        return reference

    @field_validator("directions")
    @classmethod
    def _other_groups(cls, directions: Directions, info: ValidationInfo) -> Directions:
        if not directions:
            raise ValueError(
                "name each group to compare with the reference, and the way that its outliers go, "
                "as in {patients: down}"
            )
        if (reference := info.data.get("reference")) in directions:
            raise ValueError(f"`{reference}` is the reference group. Remove it from them")
        if (groups := len(directions) + 1) > MOST_GROUPS:
            raise ValueError(
                f"{groups} groups is past the limit of {MOST_GROUPS}. Split the comparison"
            )
        return directions

    @field_validator("permutations")
    @classmethod
    def _within_limit(cls, count: int) -> int:
        if count > limits.PERMUTATIONS:
            raise ValueError(f"{count:,} is past the limit of {limits.PERMUTATIONS:,}. Use fewer")
        return count


class RankSettings(Contrast):
    """The settings of `rank_regions`. Once they are checked, `methods` names those that run."""

    methods: Texts = Field(None, validate_default=True)
    fence: float = Field(1.0, ge=0)
    copa_percentile: float = 90
    stability: Count = Field(0, ge=0, le=limits.PERMUTATIONS)

    @property
    def headline(self) -> str:
        """The method that orders the regions."""
        return "mixture" if "mixture" in self.methods else self.methods[0]

    @field_validator("methods", mode="wrap")
    @classmethod
    def _for_these_groups(cls, given: Any, as_texts: Any, info: ValidationInfo) -> list[str]:
        methods = None if given is None else as_texts(given)
        if "directions" not in info.data:  # They have a fault of their own.
            return []
        return choose_methods(methods, len(info.data["directions"]))

    @field_validator("copa_percentile")
    @classmethod
    def _upper_half(cls, percentile: float) -> float:
        if not 50 <= percentile <= 100:
            raise ValueError(
                f"{percentile:g} is not from 50 to 100. The usual ones are 75, 90 and 95, "
                "whatever the direction"
            )
        return percentile

    @model_validator(mode="after")
    def _draws_need_permutations(self) -> Self:
        """Stability's draws are judged against the permutations."""
        self.stability = self.stability if self.permutations else 0
        return self
