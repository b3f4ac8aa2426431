"""Every setting of a study. `config/schema.json` is written from these models."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from graysift import limits
from graysift.outliers.patterns.settings import PatternOptions
from graysift.outliers.settings import RankSettings
from graysift.settings import AnyCase, Count, Direction, Section, Texts, as_list
from graysift.simulation.planning_settings import PlanSettings
from graysift.simulation.power_settings import Scenario
from graysift.study.config_inputs import AtlasConfig, IcvConfig, Images, Measures, Quality
from graysift.study.config_trajectories import Trajectory
from graysift.study.where import Where
from graysift.voxels.settings import VoxelSettings


def _safe_name(name: str) -> str:
    if not re.fullmatch(r"\w([\w .+-]{0,78}[\w+])?", name):
        raise ValueError(
            "this name becomes a file's name: use up to 80 letters, digits, spaces and _ . + -"
        )
    return name


Name = Annotated[str, AfterValidator(_safe_name)]


class Grouping(Section):
    trajectory: Trajectory | None = None
    column: str | None = None
    levels: dict[str, Texts] | None = None
    cuts: Annotated[list[float], BeforeValidator(as_list)] | None = Field(None, min_length=1)
    quantiles: int | list[float] | None = None
    names: Texts | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.trajectory is None) == (self.column is None):
            raise ValueError("give either `trajectory` or `column`")
        rules = [self.trajectory, self.levels, self.cuts, self.quantiles]
        if sum(rule is not None for rule in rules) > 1:
            raise ValueError("give only one of `trajectory`, `levels`, `cuts` and `quantiles`")
        if self.names is not None and self.trajectory is not None:
            named = self.trajectory.model_dump(exclude_unset=True) | {"names": self.names}
            self.trajectory, self.names = Trajectory.model_validate(named), None
        if self.names is not None and self.cuts is None and self.quantiles is None:
            raise ValueError("`names` goes with `cuts` or `quantiles`; here, use `levels`")
        return self


class Voxels(VoxelSettings):
    mask: str | None = None


class ComparisonConfig(RankSettings):
    grouping: str
    reference: str
    directions: dict[str, Direction]
    covariates: Texts = []
    categorical: Texts = []
    blocks: str | None = None
    where: Where = {}
    stability: Count = Field(200, ge=0, le=limits.PERMUTATIONS)
    patterns: PatternOptions | bool = True
    voxels: Voxels | bool = False

    @property
    def pattern_options(self) -> PatternOptions:
        return self.patterns if isinstance(self.patterns, PatternOptions) else PatternOptions()

    @property
    def rank_settings(self) -> RankSettings:
        return RankSettings.checked(
            **{key: getattr(self, key) for key in RankSettings.model_fields}
        )

    @model_validator(mode="after")
    def _categorical_are_covariates(self) -> Self:
        self.covariates = list(dict.fromkeys([*self.covariates, *self.categorical]))
        return self


class Figures(Section):
    formats: Annotated[
        list[Annotated[Literal["png", "svg", "pdf"], AnyCase]], BeforeValidator(as_list)
    ] = ["png"]

    @field_validator("formats")
    @classmethod
    def _always_png(cls, formats: list[str]) -> list[str]:
        return list(dict.fromkeys(["png", *formats]))


class Report(Section):
    title: str = "graysift report"
    identifiers: bool = False
    characteristics: Texts | None = None


class Config(Section):
    output: str = "results"
    participants: str = ""
    id_column: str | None = None
    exclude: Texts = []
    missing: dict[str, dict[str, Texts] | Texts] | Texts = []
    on_failed_checks: Annotated[Literal["stop", "exclude"], AnyCase] = "stop"
    seed: int = Field(0, ge=0)
    images: Images | None = None
    measures: Measures | None = None
    atlases: dict[Name, AtlasConfig | Literal["builtin"]] = Field(
        {"aal": "builtin", "brodmann": "builtin"}, min_length=1
    )
    icv: IcvConfig = Field(default_factory=IcvConfig)
    quality: Quality = Field(default_factory=Quality)
    groupings: dict[Name, Grouping] = {}
    comparisons: dict[Name, ComparisonConfig] = {}
    figures: Figures = Field(default_factory=Figures)
    report: Report = Field(default_factory=Report)
    planning: PlanSettings = Field(default_factory=PlanSettings.checked)
    simulation: dict[Name, Scenario] = Field(
        default_factory=lambda: {
            "two_groups": Scenario.checked(sizes=[20, 20]),
            "three_groups": Scenario.checked(sizes=[20, 20, 20]),
        },
        min_length=1,
    )

    @field_validator("atlases", "groupings", "comparisons", "simulation")
    @classmethod
    def _distinct_names(cls, named: dict[str, Any]) -> dict[str, Any]:
        if len({name.casefold() for name in named}) < len(named):
            raise ValueError("two names differ only in letter case, and would share a folder")
        return named

    @model_validator(mode="after")
    def _one_seed(self) -> Self:
        models = [each.trajectory for each in self.groupings.values() if each.trajectory]
        seeded: list[Trajectory | ComparisonConfig] = [*models, *self.comparisons.values()]
        for section in (*seeded, self.planning):
            if "seed" not in section.model_fields_set:
                section.seed = self.seed
        return self

    @model_validator(mode="after")
    def _one_kind_of_input(self) -> Self:
        has_people = self.images or self.measures or self.groupings
        if not self.participants and (has_people or "simulation" not in self.model_fields_set):
            raise ValueError("`participants` is required: a table with one row a person")
        if self.images and self.measures:
            raise ValueError("give either `images` or `measures`, not both")
        if self.comparisons and not (self.images or self.measures):
            raise ValueError("a comparison needs something to rank: add `images` or `measures`")
        return self
