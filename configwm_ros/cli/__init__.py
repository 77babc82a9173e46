"""The `configwm` program. Each command imports what it needs only when it runs, so that `--help` is quick."""

from importlib import import_module

import typer

from configwm_ros.explain import explained

COMMANDS = ("demo", "collect", "import", "label", "inspect", "train", "eval", "analyze", "bench", "download", "doctor")


def main() -> None:
    app = typer.Typer(
        help="Plan with a language-configured world model.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        app.command(name)(import_module(f"{__name__}.{name}_command").run)
    with explained():
        app(prog_name="configwm")
