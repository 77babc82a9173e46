"""Training settings that `--config` finds by name."""

from pathlib import Path
from typing import Any

from configwm_core.errors import InputError
from configwm_core.settings import override, read_yaml

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def read_config(config: Path) -> dict[str, Any]:
    """The settings of a preset's name or of a file, laid over those of the preset that its `preset` key names."""
    if str(config) not in PRESETS and not config.is_file():
        raise InputError(f"no settings at '{config}': give a YAML file, or one of {', '.join(PRESETS)}")
    values = read_yaml(PRESETS.get(str(config), config))
    if "preset" not in values:
        return values
    if (base := str(values.pop("preset"))) not in PRESETS:
        raise InputError(f"{config}: no preset '{base}': choose from {', '.join(PRESETS)}")
    return override(read_config(Path(base)), values)
