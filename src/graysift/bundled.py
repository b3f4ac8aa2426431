"""Where the workflow, its default config and the built-in atlases are."""

import os
import tempfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout has them at its top level.
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parents[1]
ATLASES = ROOT / "atlases"
SNAKEFILE = ROOT / "Snakefile"
DEMO_CONFIG = ROOT / "config" / "config.yaml"


def provide_cache() -> None:
    """Numba, matplotlib and Snakemake need a cache, and a container's home may be read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
    if not os.access(next(path for path in (cache, *cache.parents) if path.exists()), os.W_OK):
        own = Path(tempfile.gettempdir(), f"graysift-{os.getuid()}")
        own.mkdir(mode=0o700, exist_ok=True)
        # What numba caches is run, so it must not come from a folder that another user made.
        folder = str(own) if own.lstat().st_uid == os.getuid() else tempfile.mkdtemp()
        for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"):
            os.environ[name] = folder
