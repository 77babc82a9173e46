"""Finishing a model folder: references, then the manifest that makes it loadable."""

from pathlib import Path

from configwm_core.model.manifest import Manifest
from configwm_core.model.world_model import digest


def seal(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, with the digest of each of the model's files."""
    files = {path.name: digest(path) for path in sorted(folder.iterdir()) if path.suffix in (".onnx", ".npz", ".data")}
    (folder / "manifest.json").write_text(manifest.model_copy(update={"files": files}).model_dump_json(indent=1) + "\n")
