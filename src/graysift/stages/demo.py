"""Write the synthetic demo cohort, its truth and its config."""

import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from graysift.bundled import DEMO_CONFIG
from graysift.errors import InputError, some

if TYPE_CHECKING:
    from graysift.study.study import Study

# The participants table goes last: a folder that has it is complete.
_CONTENTS = ("mri", "truth", "visits.tsv", "study.yaml", "participants.tsv")


def write_checkout_demo(study: "Study") -> None:
    """The cohort of the checkout's own config is made on first use."""
    folder = DEMO_CONFIG.parents[1] / "demo"
    participants = study.path(study.config.participants).resolve()
    is_demo = study.config_path.resolve() == DEMO_CONFIG and participants.parent == folder
    if is_demo and not participants.exists():
        print("Writing the synthetic demo cohort.", file=sys.stderr)
        write_demo(folder)


def write_demo(
    folder: Path, people: int = 2546, scanned: int = 372, voxel_mm: float = 2.0, seed: int = 0
) -> None:
    import deflate
    import pandas as pd

    from graysift.progress import track
    from graysift.simulation.demo import PLANTINGS, Brains, make_cohort
    from graysift.stages.tsv import write_tsv

    if not (20 <= scanned <= people <= 100_000 and 1 <= voxel_mm <= 4 and seed >= 0):
        raise InputError(
            "The demo takes 20 ≤ scanned ≤ people ≤ 100,000, voxels of 1 to 4 mm, and a seed of 0 "
            "or more."
        )
    if taken := [name for name in _CONTENTS if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {some(taken)}. Name a new folder for the demo.")
    draft = folder / ".graysift-demo-draft"
    shutil.rmtree(draft, ignore_errors=True)
    (draft / "mri").mkdir(parents=True)
    (draft / "truth").mkdir()

    cohort = make_cohort(people, scanned, seed)
    tables = {
        "participants": cohort.participants,
        "visits": cohort.visits,
        "truth/groups": cohort.true_groups,
        "truth/outliers": cohort.true_outliers,
        "truth/pattern": cohort.true_pattern,
        "truth/regions": pd.DataFrame(map(asdict, PLANTINGS)),
    }
    for name, table in tables.items():
        write_tsv(draft / f"{name}.tsv", table)
    for person, image in track(Brains(voxel_mm, seed).maps(cohort), "Synthetic maps", scanned):
        (draft / f"mri/mwp1{person}.nii.gz").write_bytes(deflate.gzip_compress(image.to_bytes(), 1))
    config = DEMO_CONFIG.read_text(encoding="utf-8").replace("../demo/", "").replace("../", "")
    (draft / "study.yaml").write_text(config, encoding="utf-8")
    for name in _CONTENTS:
        (draft / name).rename(folder / name)
    draft.rmdir()
