"""Everything that a job's outputs depend on, as one hash."""

import hashlib
import json
import re
import sys
from functools import cache
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

from graysift.bundled import ATLASES, PACKAGE
from graysift.digests import file_digest

_IMPORT = re.compile(r"from (graysift[\w.]*) import (\([^)]*\)|.*)")
# All that planning decides is in the order itself, and these two import every stage's settings.
_PLANNING = {PACKAGE / "study/study.py", PACKAGE / "study/config.py"}
# A result's summary and plots are for notebooks, and no job calls them.
_DISPLAY = set(PACKAGE.glob("report/shown_*.py"))
_file_digest = cache(file_digest)


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


@cache
def code_digest(stage: str) -> str:
    """The stage's module, all that it imports from graysift, their data, and library versions."""
    reached: set[Path] = set()
    waiting = [PACKAGE / "stages" / f"{stage}.py", PACKAGE / "__init__.py"]
    while waiting:
        if (path := waiting.pop()) not in reached and path not in _PLANNING | _DISPLAY:
            reached.add(path)
            waiting += _uses(path)
    return digest([_versions(), sorted((path.name, _file_digest(path)) for path in reached)])


@cache
def _versions() -> list[Any]:
    needed = [
        re.split(r"[^\w-]", line)[0] for line in requires("graysift") or () if ";" not in line
    ]
    return [sys.version_info[:2], *map(version, needed)]


@cache
def _uses(path: Path) -> list[Path]:
    """The modules that `path` imports from graysift, and the data that it names."""
    if path.suffix != ".py" or path.name == "__init__.py":
        return []
    source = path.read_text(encoding="utf-8")
    used = list(ATLASES.rglob("*")) if "ATLASES /" in source else []
    for module, names in _IMPORT.findall(source):
        named = [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
        used += filter(None, map(_modules().get, named))
    for data in _data_in(path.parent):
        used += [data, *data.rglob("*")] if f'"{data.name}' in source else []
    return [file for file in used if file.is_file() and file.suffix not in (".md", ".pyc")]


@cache
def _modules() -> dict[str, Path]:
    paths = PACKAGE.rglob("*.py")
    return {".".join(path.relative_to(PACKAGE.parent).parts)[:-3]: path for path in paths}


@cache
def _data_in(folder: Path) -> list[Path]:
    others = (path for path in folder.iterdir() if path.suffix != ".py")
    return [path for path in others if not (path / "__init__.py").exists()]
