"""Reading a study's YAML file, and wording what is wrong with it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from graysift import limits
from graysift.errors import InputError, listing
from graysift.settings import describe
from graysift.study.config import Config

_MOST_BYTES = 4_000_000
_MOST_REPEATED = 100_000


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the models to convert.

    YAML reads `007` as 7, `no` as false, and `1001-22-33` as an impossible date.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_document(self, node: yaml.Node) -> Any:
        _check_nodes(node)
        return super().construct_document(node)


def _check_nodes(root: yaml.Node) -> None:
    """Refuse a key given twice, and aliases that multiply the settings or contain themselves."""
    seen, repeated, waiting = set(), 0, [root]
    while waiting:
        node = waiting.pop()
        repeated += id(node) in seen
        seen.add(id(node))
        if repeated > _MOST_REPEATED or len(waiting) > _MOST_BYTES:
            problem = f"aliases (`*name`) repeat more than {_MOST_REPEATED:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                name = key.value if isinstance(key, yaml.ScalarNode) else id(key)
                if name in keys:
                    problem = f"`{name}` is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                keys.add(name)
                waiting += (key, value)


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"(~|null|)$"), [*"~n", ""])
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"<<$"), ["<"])


def read_config(
    path: Path, overrides: Mapping[str, Any] | None = None, text: str | None = None
) -> Config:
    """The checked settings in `path`, with `overrides` (Snakemake's `--config`) laid over them.

    Given `text`, that is read in place of the file.
    """
    try:
        size = path.stat().st_size if text is None else len(text)
        limits.refuse_past(_MOST_BYTES, size, "bytes", path, "Check that this is the config.")
        given = yaml.load(path.read_bytes() if text is None else text, _TextLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `graysift init` writes a config.") from None
    except RecursionError:
        raise InputError(f"{path}: brackets are nested too deeply. Correct the YAML.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{place}: {getattr(error, 'problem', error)}. Correct the YAML there; a path that "
            "starts with { or *, or stands inside { }, needs quotes."
        ) from None
    if not isinstance(given, dict):
        raise InputError(f"{path}: this holds no settings. `graysift init` writes a config.")
    given = _merged(given, overrides or {})
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        raise InputError(
            f"{path}: please correct these settings.\n{listing(describe(error, given))}"
        ) from None


def _merged(base: dict[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged
