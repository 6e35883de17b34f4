"""The base of every file that is checked against a model."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from cutwatch.client.errors import CutwatchError


class ConfigError(CutwatchError):
    """A configuration, profile or bundle cannot be used."""


class Settings(BaseModel):
    # A misspelt field must not fall back to its default.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def validated[SettingsT: Settings](
    model: type[SettingsT], content: object, source: object
) -> SettingsT:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(part) for part in first["loc"]) or "the top level"
        cause = first["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{source}: {field}: {cause}.") from error


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a machine or a profile unseen."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} appears twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error


def parse_yaml[SettingsT: Settings](model: type[SettingsT], text: bytes, path: Path) -> SettingsT:
    try:
        content = yaml.load(text, _UniqueKeyLoader)
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from error
    return validated(model, content, path)


def read_yaml[SettingsT: Settings](model: type[SettingsT], path: Path) -> SettingsT:
    return parse_yaml(model, read_file(path), path)
