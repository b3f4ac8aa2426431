"""What to doubt about a significant pattern. The result's summary and the report both say it."""

from collections.abc import Iterator, Mapping
from typing import Any


def cautions(pattern: Mapping[Any, Any]) -> Iterator[str]:
    """Clauses that follow "It", for a row of the table of patterns."""
    if not pattern["finding"]:
        yield "is not confirmed without the flagged scans"
    if pattern["follows_site"]:
        yield "follows the site, so it may come from a scanner"
    if pattern["follows_quality"]:
        yield "follows scan quality, so it may come from poor scans"
    if pattern["holds"] is False:
        yield "does not hold in sites left out of the search, so it may be owed to one"
