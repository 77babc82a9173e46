"""The `configwm` program. Each command imports what it needs only when it runs, so that `--help` is quick."""

import sys
from importlib import import_module

import typer

from configwm_core.errors import InputError

COMMANDS = ("demo", "collect", "import", "label", "inspect", "train", "eval", "analyze", "bench", "doctor")
EXTRAS = {"mujoco": "sim", "gymnasium": "sim", "torch": "train", "onnx": "train"}


def main() -> None:
    app = typer.Typer(
        help="Plan with a language-configured world model.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        try:
            app.command(name)(import_module(f"{__name__}.{name}_command").run)
        except ModuleNotFoundError:
            continue
    try:
        app(prog_name="configwm")
    except (InputError, OSError) as error:
        print(f"configwm: {error}", file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        print(f"configwm: this needs {error.name}: run pip install '.[{EXTRAS[error.name]}]' in the clone", file=sys.stderr)
        sys.exit(2)
