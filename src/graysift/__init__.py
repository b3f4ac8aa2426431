"""Find the brain regions in which a subset of a group is abnormal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graysift.bundled import provide_cache
from graysift.errors import InputError

if TYPE_CHECKING:
    from graysift.imaging.measure_tables import check_measures, correct_for_icv
    from graysift.imaging.volumes import regional_volumes
    from graysift.outliers.patterns.finding import find_patterns
    from graysift.outliers.patterns.saved import load_patterns
    from graysift.outliers.ranking import rank_regions
    from graysift.outliers.reference.model import fit_reference
    from graysift.saved.folder import load_results
    from graysift.simulation.planning import plan_study
    from graysift.study.frames import read_table
    from graysift.trajectories.fit import fit_trajectories
    from graysift.voxels.ranking import rank_voxels

__version__ = "0.3.2"
__all__ = [
    "InputError",
    "check_measures",
    "correct_for_icv",
    "find_patterns",
    "fit_reference",
    "fit_trajectories",
    "load_patterns",
    "load_results",
    "plan_study",
    "rank_regions",
    "rank_voxels",
    "read_table",
    "regional_volumes",
]

provide_cache()

# Loaded on first use, so that each job pays only for the libraries of its own stage.
_HOMES = {
    "check_measures": "graysift.imaging.measure_tables",
    "correct_for_icv": "graysift.imaging.measure_tables",
    "find_patterns": "graysift.outliers.patterns.finding",
    "fit_reference": "graysift.outliers.reference.model",
    "fit_trajectories": "graysift.trajectories.fit",
    "load_results": "graysift.saved.folder",
    "load_patterns": "graysift.outliers.patterns.saved",
    "plan_study": "graysift.simulation.planning",
    "rank_regions": "graysift.outliers.ranking",
    "rank_voxels": "graysift.voxels.ranking",
    "read_table": "graysift.study.frames",
    "regional_volumes": "graysift.imaging.volumes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graysift' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
