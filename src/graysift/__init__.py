"""Find the brain regions in which a subset of a group is abnormal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graysift.bundled import provide_cache
from graysift.errors import InputError

if TYPE_CHECKING:
    from graysift.imaging.volumes import regional_volumes
    from graysift.outliers.ranking import rank_regions
    from graysift.study.frames import read_table
    from graysift.trajectories.fit import fit_trajectories

__version__ = "0.1.0"
__all__ = ["InputError", "fit_trajectories", "rank_regions", "read_table", "regional_volumes"]

provide_cache()

# Loaded on first use, so that each job pays only for the libraries of its own stage.
_HOMES = {
    "regional_volumes": "graysift.imaging.volumes",
    "fit_trajectories": "graysift.trajectories.fit",
    "read_table": "graysift.study.frames",
    "rank_regions": "graysift.outliers.ranking",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graysift' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
