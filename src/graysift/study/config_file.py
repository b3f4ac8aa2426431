"""Reading a study's YAML file, and wording what is wrong with it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from graysift.errors import InputError, listing
from graysift.settings import describe
from graysift.study.config import Config


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the models to convert: YAML reads `007` as 7, `no` as false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                raise yaml.MarkedYAMLError(
                    problem=f"`{key.value}` is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"(~|null|)$"), [*"~n", ""])
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"<<$"), ["<"])


def read_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """The checked settings in `path`, with `overrides` (Snakemake's `--config`) laid over them."""
    try:
        given = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `graysift init` writes a config.") from None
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
