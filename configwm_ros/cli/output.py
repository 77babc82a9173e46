"""How commands print their results."""

import json
import os
import sys
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def show(result: dict[str, Any], text: str, as_json: bool) -> None:
    try:
        print(json.dumps(result) if as_json else text, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again at exit, and complains
        raise OSError(error.errno, error.strerror, "standard output") from None
