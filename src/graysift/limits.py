"""The largest inputs that graysift takes. Anything larger is refused before it is allocated."""

from graysift.errors import InputError

VOXELS = 512**3
REGIONS = 5_000
COLUMNS = 200_000  # of a table, as from the vertices of a surface
PEOPLE = 500_000
PERMUTATIONS = 1_000_000


def refuse_past(limit: int, count: int, what: str, source: object, way_out: str) -> None:
    """Raise if `source` has more than `limit` of `what`."""
    if count > limit:
        raise InputError(f"{source}: {count:,} {what} is past the limit of {limit:,}. {way_out}")
