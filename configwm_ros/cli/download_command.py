"""`configwm download`."""

from configwm_ros.cli.output import Json, show


def run(as_json: Json = False) -> None:
    """Download the text encoder (23 MB), so that `train` needs no network later."""
    from configwm_core.model.text_encoder import TextEncoder, download

    folder = download()
    TextEncoder(folder)  # refuses damaged files
    show({"text_encoder": str(folder)}, f"The text encoder is in {folder}", as_json)
