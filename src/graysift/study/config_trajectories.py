"""A grouping by trajectories: the model's own settings, and where its visits are."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from graysift.settings import Texts, as_list
from graysift.trajectories.settings import TrajectorySettings, by_name

Waves = Annotated[list[str | None], BeforeValidator(as_list)]
Scores = Annotated[
    dict[str, Waves],
    BeforeValidator(by_name, json_schema_input_type=dict[str, Any] | list[Any] | str),
]


class Trajectory(TrajectorySettings):
    table: str
    time: Texts
    score: Texts | None = None
    scores: Scores | None = None
    subject: str | None = None
    date_format: str | None = None
    membership: Texts = []
