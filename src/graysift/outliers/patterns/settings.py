"""What a comparison in the config may say about patterns."""

from graysift.settings import Section, Texts


class PatternOptions(Section):
    traits: Texts = []
    """Columns of the participants table on which to compare a pattern's people with the rest."""
    score: str | None = None
    """A patterns.json of another study, to score and test this study's people with."""
