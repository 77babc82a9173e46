"""The `configwm` program. Each command imports what it needs only when it runs, so that `--help` is quick."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

from configwm_ros.explain import explained, interruptible

COMMANDS = (
    "demo",
    "collect",
    "import",
    "label",
    "inspect",
    "train",
    "eval",
    "analyze",
    "replay",
    "bench",
    "download",
    "doctor",
)


@explained()
def main() -> None:
    import typer

    app = typer.Typer(
        help="Plan with a language-configured world model.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        app.command(name)(_with_ctrl_c(import_module(f"{__name__}.{name}_command").run))
    app(prog_name="configwm")


def _with_ctrl_c(run: Callable[..., None]) -> Callable[..., None]:
    """Typer would end without a word. A command writes into its `out`, or else into its `data`."""

    @wraps(run)
    def command(**options: Any) -> None:
        with interruptible(options.get("out") or options.get("data")):
            run(**options)

    return command
