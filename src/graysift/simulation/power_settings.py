"""What a simulation study draws. The config nests this model, so it must not import numpy."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from graysift import limits
from graysift.outliers.methods import MOST_GROUPS, SMALLEST_GROUP, choose_methods, valid_methods
from graysift.settings import Count, Direction, Section, Texts, as_list

PUGH_MU = [step / 5 for step in range(21)]
PUGH_K = list(range(21))
MOST_VALUES = 10_000_000
MOST_CELLS = 10_000

_Several = BeforeValidator(as_list)
_Sizes = Annotated[list[Annotated[Count, Field(ge=SMALLEST_GROUP, le=limits.PEOPLE)]], _Several]
_Amounts = Annotated[list[Annotated[float, Field(ge=0, le=1000)]], _Several]


class Scenario(Section):
    """A grid of effects to plant in synthetic markers. The defaults are Pugh's (2013).

    In each cell of the grid, k people of each compared group are moved by μ standard deviations in
    `shifted` of the `markers`.

    Attributes:
        sizes: The number of people in each group, the reference first.
        directions: For each compared group: "up" (the default) or "down" plants and tests that
            way; "both" plants upwards and tests both ways.
        effects: For each compared group, a multiplier of μ; by default 1.
        distribution: "normal", "skewed" (log-normal, σ = 0.5) or "heavy_tailed" (t with 3 degrees
            of freedom), each with mean 0 and variance 1.
        correlation: Between any two markers, in the normal values that they are made from.
        mu: The shifts.
        k: The sizes of the subset. The default stops at the smallest compared group.
        methods: By default all for that number of groups.
    """

    sizes: _Sizes = Field([20, 20], min_length=2, max_length=MOST_GROUPS)
    directions: Annotated[list[Direction], _Several] = Field([], min_length=1)
    effects: _Amounts = Field([], min_length=1)
    distribution: Literal["normal", "skewed", "heavy_tailed"] = "normal"
    correlation: float = Field(0.0, ge=0, le=0.99)
    mu: _Amounts = Field(PUGH_MU, min_length=1)
    k: Annotated[list[Annotated[Count, Field(ge=0)]], _Several] = Field(PUGH_K, min_length=1)
    markers: Count = Field(2000, ge=2)
    shifted: Count = Field(1000, ge=1)
    repeats: Count = Field(100, ge=1, le=1_000_000)
    methods: Texts = Field([], min_length=1)

    @model_validator(mode="after")
    def _one_entry_a_group(self) -> Self:
        compared = len(self.sizes) - 1
        self.directions = self.directions or ["up"] * compared
        self.effects = self.effects or [1.0] * compared
        for key in ("directions", "effects"):
            if len(getattr(self, key)) != compared:
                raise ValueError(f"`{key}` needs {compared}: one a group, after the reference")
        self.methods = choose_methods(self.methods or valid_methods(compared), compared)
        return self

    @model_validator(mode="after")
    def _grid_fits(self) -> Self:
        smallest = min(self.sizes[1:])
        self.k = PUGH_K[: smallest + 1] if self.k == PUGH_K else sorted(set(self.k))
        self.mu = sorted(set(self.mu))
        if self.k[-1] > smallest:
            raise ValueError(f"`k` must stop at {smallest}, the smallest compared group")
        if self.shifted >= self.markers:
            raise ValueError(f"`shifted` must be fewer than the {self.markers:,} `markers`")
        if len(self.k) * len(self.mu) > MOST_CELLS:
            raise ValueError(f"`k` × `mu` is past the limit of {MOST_CELLS:,}. Use a coarser grid")
        if self.markers * sum(self.sizes) > MOST_VALUES:
            raise ValueError(
                f"`markers` × people is past the limit of {MOST_VALUES:,}. Use fewer markers"
            )
        return self
