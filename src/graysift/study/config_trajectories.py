"""A grouping by trajectories: the model's own settings, and where its visits are."""

from graysift.settings import Texts
from graysift.trajectories.settings import TrajectorySettings


class Trajectory(TrajectorySettings):
    table: str
    time: Texts
    score: Texts
    subject: str | None = None
    date_format: str | None = None
    membership: Texts = []
