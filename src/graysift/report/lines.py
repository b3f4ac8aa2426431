"""A finding in words, as the first screen and summary.txt give it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    subject: str
    """Where: "Left hippocampus"."""
    statement: str
    """What: "lower in a subset of “mci”: 15 of 103 people, by 2.1 SD"."""
    p_fwer: float
    p_fwer_unflagged: float = math.nan
    """The same p without the people whom the checks flagged, if there are any."""
    regions: tuple[str, ...] = ()
    """The keys of the regions that are this one place, best first. They open in the page."""
