"""Conditions on the columns of the participants table."""

from graysift.settings import Section, Texts


class Range(Section):
    min: float | None = None
    max: float | None = None


Where = dict[str, Range | Texts]
