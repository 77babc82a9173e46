"""`configwm download`."""

from configwm_ros.cli.output import Json, show


def run(as_json: Json = False) -> None:
    """Download the text encoder (23 MB), which lets queries be worded freely."""
    from configwm_core.model.text_encoder import download, open_text_encoder

    folder = download()
    open_text_encoder(folder)
    show({"text_encoder": str(folder)}, f"The text encoder is in {folder}", as_json)
