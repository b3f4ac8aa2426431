"""Time per 1.5 mm .nii.gz map, with the checks on, beside inflating it and a bincount script.

The maps are the real ones of ../shared/data/aomic_vbm, resampled to SPM's grid.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import deflate
import nibabel as nib
import numpy as np
from nibabel.processing import resample_from_to

from benchmarks.peers import masker
from benchmarks.timing import SHARED_DATA, cpu_seconds, in_turn
from graysift.imaging.checks import review_scans
from graysift.imaging.extraction import measure_scans
from graysift.imaging.sources import BUILTIN, AtlasSource, MapSettings, Scan

SPM_AFFINE = np.array([[-1.5, 0, 0, 90], [0, 1.5, 0, -126], [0, 0, 1.5, -72], [0, 0, 0, 1]])
BATCH = 128
SCRIPT_BATCH = 16
REPEATS = 5
ONE_MAP = """
import sys
from pathlib import Path
from graysift.imaging.extraction import measure_scans
from graysift.imaging.sources import BUILTIN, AtlasSource, MapSettings, Scan
atlases = [AtlasSource.builtin(name) for name in BUILTIN]
measure_scans([Scan("1", Path(sys.argv[1]))], atlases, MapSettings("modulated"))
"""


def write_maps(folder, dtype, background=0.0):
    """A batch of different maps: each real one, scaled by several head sizes."""
    real = sorted((SHARED_DATA / "aomic_vbm").glob("sub-*_mod.nii.gz"))
    maps = [resample_from_to(nib.load(path), ((121, 145, 121), SPM_AFFINE), 1) for path in real]
    for i in range(BATCH):
        values = maps[i % len(maps)].get_fdata(dtype=np.float32) * (0.8 + 0.4 * i / BATCH)
        values[values == 0] = background
        nib.save(nib.Nifti1Image(values, SPM_AFFINE, dtype=dtype), folder / f"{i:03}.nii.gz")
    return sorted(folder.iterdir())


def extract(paths):
    scans = [Scan(path.name, path) for path in paths]
    atlases = [AtlasSource.builtin(name) for name in BUILTIN]
    measurements = measure_scans(scans, atlases, MapSettings("modulated_nonlinear"))
    assert "failed" not in set(review_scans(measurements, None)["status"])
    return measurements


def inflate(files):
    for packed in files:
        deflate.gzip_decompress(packed)


def compare(name, paths):
    """Time per map, less set-up: ours, the bare inflate, and the script's."""
    files, few = [path.read_bytes() for path in paths], paths[:SCRIPT_BATCH]
    atlases = masker.resample_atlases(paths[0])
    (batch, measured), (set_up, _), (bare, _), (script, theirs) = in_turn(
        lambda: extract(paths),
        lambda: extract(paths[:2]),
        lambda: inflate(files),
        lambda: masker.volumes(few, atlases),
        rounds=REPEATS,
    )
    ours, bare, script = (batch - set_up) / (len(paths) - 2), bare / len(paths), script / len(few)
    difference = np.abs(theirs[measured.regions].to_numpy() / measured.volumes_ml[: len(few)] - 1)
    assert np.median(difference) < 0.03
    print(
        f"{name}: {ours * 1e3:.1f} ms a map\n"
        f"  Inflating alone {bare * 1e3:.1f} ms: we take {ours / bare:.2f}× that\n"
        f"  The script {script * 1e3:.1f} ms: we are {script / ours:.1f}× faster. Its volumes "
        f"differ by a median {np.median(difference):.1%}, at most {difference.max():.0%}."
    )


def time_set_up(path):
    command = [sys.executable, "-c", ONE_MAP, path]
    seconds, _ = cpu_seconds(lambda: subprocess.run(command, check=True), REPEATS)
    print(f"  A fresh process with one map: {seconds:.2f} s")


def main():
    if not SHARED_DATA.is_dir():
        sys.exit("This benchmark needs the public data in ../shared/data.")
    forms = {
        "float32": (np.float32,),
        "float32 with a NaN background": (np.float32, np.nan),
        "scaled int16": (np.int16,),
        "scaled uint8": (np.uint8,),
    }
    for name, form in forms.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = write_maps(Path(folder), *form)
            compare(name, paths)
            if name == "float32":
                time_set_up(paths[0])


if __name__ == "__main__":
    main()
