"""The settings of a fit, checked in the same way for the config and for Python."""

from collections.abc import Mapping
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WrapValidator, field_validator, model_validator

from graysift.errors import some
from graysift.settings import Count, Section, Texts, as_list
from graysift.study.group_names import default_names

MOST_GROUPS = 20
MOST_DEGREE = 5
MOST_SCORES = 10
USUAL_DEGREE = 2
AUTO_GROUPS = [1, 2, 3, 4, 5, 6]

Limits = tuple[float, float]
"""Floor and ceiling; infinite where there is none."""


def stem(columns: Any, otherwise: str) -> str:
    """A column's name, or what its waves share: `Age` for `Age_W1` and `Age_W2`, or `Age_W*`."""
    names = [str(name) for name in as_list(columns) if name is not None]
    if len(names) == 1 and not names[0].endswith("*"):
        return names[0]
    stems = {name.rstrip("*0123456789.-").rsplit("_", 1)[0] for name in names}
    shared = stems.pop() if len(stems) == 1 else ""
    return shared if len(shared) > 1 else otherwise


def by_name(scores: Any) -> dict[str, Any]:
    """Each score's column or columns, by its name. Those in a list are named after them."""
    given = list(scores.values()) if isinstance(scores, Mapping) else as_list(scores)
    names = [stem(each, f"score {place}") for place, each in enumerate(given, 1)]
    named = dict(
        zip(map(str, scores) if isinstance(scores, Mapping) else names, given, strict=True)
    )
    if not 1 <= len(given) <= MOST_SCORES:
        raise ValueError(f"should list from 1 to {MOST_SCORES} scores, not {len(given)}")
    if len(named) < len(given):
        raise ValueError(
            f"two of {some(names)} have the same name. List each score once; those of a wide "
            "table can be named, as in {recall: [R1, R2, R3], fluency: [F1, F2, F3]}"
        )
    return named


def _floor_then_ceiling(given: Any, as_numbers: Any) -> Any:
    ends = [None if end in (-inf, inf) else end for end in as_list(given)]
    if given is None or len(ends) == 2:
        floor, ceiling = (None, None) if given is None else as_numbers(ends)
        if floor is None or ceiling is None or floor < ceiling:
            return floor, ceiling
    raise ValueError(
        f"should be a floor and a higher ceiling, not `{given}`. Either may be null (None in "
        "Python), as in [null, 30]"
    )


Groups = Annotated[Count, Field(ge=1, le=MOST_GROUPS)]
Degree = Count | list[Count]
Ends = Annotated[tuple[float | None, float | None], WrapValidator(_floor_then_ceiling)]


class TrajectorySettings(Section):
    """The scores, the model, and the search for its best fit."""

    score: Any = None
    scores: Annotated[dict[str, Any], BeforeValidator(by_name)] | None = None
    groups: Groups | Literal["auto"] = 3
    degree: Degree | dict[str, Degree] = USUAL_DEGREE
    limits: Ends | dict[str, Ends] = (None, None)
    random_intercept: bool = False
    membership: Annotated[list[Any], BeforeValidator(as_list)] = []
    compare: Annotated[list[Groups], BeforeValidator(as_list)] = []
    order_by: Literal["level", "change"] = "level"
    names: Texts | None = None
    align: Literal["first_visit"] | None = None
    starts: Count = Field(150, ge=1, le=10_000)
    seed: Count = Field(0, ge=0)

    @property
    def columns(self) -> dict[str, Any]:
        """By each score's name, its column; or, of a wide table, its column for each wave."""
        return self.scores or {stem(self.score, "score"): self.score}

    @property
    def counts(self) -> list[int]:
        """The numbers of groups to fit."""
        if self.groups == "auto":
            return sorted(set(self.compare or AUTO_GROUPS))
        return sorted({self.groups, *self.compare})

    @property
    def ends(self) -> list[tuple[float | None, float | None]]:
        """Each score's floor and ceiling."""
        return self._of_each_score(self.limits, (None, None))

    @property
    def bounds(self) -> list[Limits]:
        return [(-inf if a is None else a, inf if b is None else b) for a, b in self.ends]

    def degrees(self, groups: int) -> list[list[int]]:
        """Scores × groups. A model that is only compared has each score's highest degree."""
        return [
            each
            if isinstance(each, list) and groups == self.groups
            else [max(as_list(each))] * groups
            for each in self._of_each_score(self.degree, USUAL_DEGREE)
        ]

    def group_names(self, groups: int) -> list[str]:
        """From lowest to highest. With `auto`, the ends have the same names for any number."""
        if self.groups == "auto" and groups > 3:
            return ["low", *(f"middle{place}" for place in range(1, groups - 1)), "high"]
        return self.names or list(default_names(groups))

    def _of_each_score(self, setting: Any, default: Any) -> list[Any]:
        if isinstance(setting, dict):
            return [setting.get(name, default) for name in self.columns]
        return [setting] * len(self.columns)

    @field_validator("groups", mode="before")
    @classmethod
    def _number_or_auto(cls, groups: Any) -> Any:
        if not isinstance(groups, str) or groups.isdigit():
            return groups
        if groups.lower() != "auto":
            raise ValueError(f"should be a number or `auto`, not `{groups}`")
        return "auto"

    @model_validator(mode="after")
    def _settings_name_the_scores(self) -> Self:
        if (self.score is None) == (self.scores is None):
            raise ValueError("give either `score`, or several under `scores`")
        for key in ("degree", "limits"):
            if isinstance(given := getattr(self, key), dict):
                setattr(self, key, {self._meant(name, key): given[name] for name in given})
        return self

    def _meant(self, word: str, key: str) -> str:
        names = list(self.columns)
        name = word if word in names else stem(word, word)
        if name not in names:
            raise ValueError(
                f"`{key}` names `{word}`, which is not one of the scores ({some(names)})"
            )
        return name

    @model_validator(mode="after")
    def _one_for_each_group(self) -> Self:
        groups, names = self.groups, self.names
        for degree in self._of_each_score(self.degree, USUAL_DEGREE):
            if not all(0 <= each <= MOST_DEGREE for each in as_list(degree)):
                raise ValueError(f"`degree` should be from 0 to {MOST_DEGREE}, not `{degree}`")
            if isinstance(degree, list) and len(degree) != groups:
                raise ValueError(
                    f"`degree` lists {len(degree)} degrees, but `groups` is {groups}. A list has "
                    "one for each group; for each score, write as in {memory: 2, fluency: 1}"
                )
        if names is not None and groups == "auto":
            raise ValueError("`names` needs a number of `groups`; with `auto`, it is not yet known")
        if names is not None and not len(names) == len({n.strip() for n in names} - {""}) == groups:
            raise ValueError(f"`names` must be {groups} different names, one a group, not {names}")
        return self
