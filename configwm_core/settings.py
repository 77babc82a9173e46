"""Validated, frozen settings, and reading them from YAML or JSON."""

import json
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from configwm_core.errors import InputError

MAX_FILE_BYTES = 256_000
MAX_JSON_BYTES = 16_000_000  # a stored header may hold a URDF


class Settings(BaseModel):
    """A group of settings. Its fields hold the only defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    never_blank: ClassVar[tuple[str, ...]] = ()  # keys whose blank, in a file that a person wrote, would lift a limit

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: Any, info: ValidationInfo) -> Any:
        """Name unknown keys, refuse blank limits and `yes` for a number, and take an empty section as left out."""
        if not isinstance(values, dict):
            return values
        for key, value in values.items():
            if key not in cls.model_fields:
                near = get_close_matches(str(key), cls.model_fields, n=1)
                hint = f"did you mean '{near[0]}'?" if near else f"choose from {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key '{key}': {hint}")
            if value in (None, "") and key in cls.never_blank and (info.context or {}).get("by_hand"):
                raise ValueError(f"'{key}' is blank: give it a value, or remove the key")
            kind = cls.model_fields[key].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise ValueError(f"'{key}' takes a value, not yes or no")
        sections = {key for key, field in cls.model_fields.items() if isinstance(field.default, dict | Settings)}
        return {key: value for key, value in values.items() if value is not None or key not in sections}


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """PyYAML would let the last of two equal keys win, and so silently replace a limit."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ValueError(f"'{key.value}' is given twice, again on line {key.start_mark.line + 1}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


S = TypeVar("S", bound=Settings)


def validate(kind: type[S], values: object, source: object, by_hand: bool = False) -> S:
    """Check `values`, and name `source` and the key in any complaint."""
    try:
        return kind.model_validate(values, context={"by_hand": by_hand})
    except ValidationError as error:
        # A list whose only item is faulty is also reported as too short.
        causes = [fault for fault in error.errors() if fault["type"] != "too_short"] or error.errors()
        faults = (
            ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))))
            for fault in causes[:5]
        )
        raise InputError(f"{source}: {'; '.join(faults)}") from None


def read_yaml(path: Path, stored: bool = False) -> dict[str, Any]:
    """The mapping in a YAML or JSON file; an empty file is an empty mapping. A `stored` file is JSON that we wrote."""
    limit = MAX_JSON_BYTES if stored else MAX_FILE_BYTES
    try:
        if path.stat().st_size > limit:
            raise ValueError(f"it is larger than the limit of {limit} bytes")
        values = json.loads(path.read_bytes()) if stored else yaml.load(path.read_bytes(), _Loader) or {}
    except (OSError, ValueError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold 'key: value' lines")
    return values


def load_versioned(kind: type[S], path: Path, newest: int, stored: bool = True) -> S:
    """Load a file with a format version, unless a later release wrote it."""
    values = read_yaml(path, stored)
    if isinstance(found := values.get("format_version"), int) and found > newest:
        raise InputError(f"{path} has format version {found} and this release reads up to {newest}: upgrade it")
    return validate(kind, values, path, by_hand=not stored)


def override(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    nested = {
        k: override(base[k], v) for k, v in changes.items() if isinstance(v, dict) and isinstance(base.get(k), dict)
    }
    return base | changes | nested


def nested(key: str, value: Any) -> dict[str, Any]:
    """`value` under a dotted key, such as `arrival.patience_s`."""
    section, _, rest = key.partition(".")
    return {section: nested(rest, value) if rest else value}
