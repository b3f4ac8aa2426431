"""What the participants table tells the checks: each person's site, ratings and surface holes."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graysift.stages.job import Order

if TYPE_CHECKING:
    from graysift.imaging.review import Review
    from graysift.study.study import Study

USUAL_SITE_COLUMNS = ("site", "site_id", "scanner")


class Ratings(Order):
    sites: list[str | None] | None = None
    poor_ratings: dict[str, str] | None = None
    """By person, the ratings that they do not pass."""
    holes: list[float | None] | None = None

    def flag(self, review: "Review") -> None:
        import numpy as np

        from graysift.imaging.number_checks import check_holes

        if self.holes is not None:
            check_holes(review, np.array(self.holes, float))
        if (poor := self.poor_ratings) is not None:
            texts = {row: poor[person] for row, person in enumerate(review.ids) if person in poor}
            review.flag("poor_rating", texts)


def plan_quality(study: "Study", people: Sequence[str]) -> Ratings:
    row_of = {person: row for row, person in enumerate(study.ids)}
    rows = [row_of[person] for person in people]
    return Ratings(
        sites=_sites(study, rows),
        poor_ratings=_poor_ratings(study, rows),
        holes=_holes(study, rows),
    )


def site_column(study: "Study") -> str | None:
    if (column := study.config.quality.site) is None:
        return next(filter(None, map(study.participants.find, USUAL_SITE_COLUMNS)), None)
    return column or None


def _sites(study: "Study", rows: Sequence[int]) -> list[str | None] | None:
    from graysift.study.labels import read_labels

    if not (column := site_column(study)):
        return None
    with study.blaming("quality.site"):
        labels = read_labels(study.participants, column)
    return [labels[row] for row in rows]


def _poor_ratings(study: "Study", rows: Sequence[int]) -> dict[str, str] | None:
    conditions = study.config.quality.pass_if
    failed: dict[str, list[str]] = {}
    for column, condition in conditions.items():
        passes = study.selected({column: condition}, "quality.pass_if")
        written = study.participants.text(column)
        for row in (row for row in rows if not passes[row]):
            failed.setdefault(study.ids[row], []).append(f"`{column}` is {written[row] or 'empty'}")
    texts = {p: f"the rating does not pass: {', '.join(each)}" for p, each in failed.items()}
    return texts if conditions else None


def _holes(study: "Study", rows: Sequence[int]) -> list[float | None] | None:
    from graysift.not_regions import counts_holes

    table = study.participants
    names = [name for name in table.columns if counts_holes(name) and table.holds_numbers(name)]
    if not names:
        return None
    from graysift.imaging.summaries import SummaryColumn, surface_holes

    columns = table.numbers(names)[list(rows)].T
    holes = surface_holes([SummaryColumn(n, "", c) for n, c in zip(names, columns, strict=True)])
    return None if holes is None else [None if math.isnan(n) else n for n in holes.tolist()]
