"""Writing a model folder: graphs with their references, the manifest that makes it loadable, and its replacement."""

import logging
import shutil
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from configwm_core.arrays import save_arrays
from configwm_core.files import whole_file, write_text
from configwm_core.learn.record import TRAINING_FILES
from configwm_core.model.graph import Graph, digest, reference_path
from configwm_core.model.manifest import FIT, FORMAT_VERSION, INCOMING, PUSH_FIT, Manifest
from configwm_core.model.world_model import Sight
from configwm_core.settings import load_versioned

OPSET, IR_VERSION = 18, 10  # ONNX Runtime 1.19, which JetPack 6 has, reads these
ENCODER_OUTPUTS = [field.name for field in fields(Sight)]


def export(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path, batched: Sequence[str] = ()
) -> None:
    """Write `module(*inputs.values())` as a graph, check it against torch, and keep that call as its reference.

    The inputs named in `batched` share a first axis of any length; give them a usual one, and at least 2.
    `module` is left on the CPU, in evaluation mode.
    """
    module = module.cpu().eval()
    inputs = {name: tensor.detach().cpu().clone() for name, tensor in inputs.items()}
    batch = torch.export.Dim("batch")
    for library in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = module(*inputs.values())
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=[{0: batch} if name in batched else None for name in inputs] if batched else None,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with the paths of whoever trained it
    program.model.ir_version = IR_VERSION
    program.save(path)
    named = dict(zip(outputs, [results] if isinstance(results, Tensor) else results, strict=True))
    arrays = {f"in.{k}": v.numpy() for k, v in inputs.items()} | {
        f"out.{k}": v.detach().numpy() for k, v in named.items()
    }
    save_arrays(reference_path(path), batched=np.array(batched, str), **arrays)
    Graph(path, "cpu")


def seal(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, with the digest of each of the model's files."""
    paths = sorted(path for path in folder.iterdir() if path.name not in TRAINING_FILES)
    needed = [path for path in paths if path.suffix in (".onnx", ".npz", ".data") or path.name in (FIT, PUSH_FIT)]
    files = {path.name: digest(path) for path in needed}
    write_text(folder / "manifest.json", manifest.model_copy(update={"files": files}).model_dump_json(indent=1) + "\n")


def publish(model: Path, out: Path) -> None:
    """Replace the model in `out`. Wherever this is cut short, readers get the whole of the old one or of the new."""
    model.rename(out / INCOMING)
    finish_publishing(out)


def finish_publishing(out: Path) -> None:
    """Copy in the incoming model, if there is one. Readers prefer it for as long as it has a manifest."""
    if not (incoming := out / INCOMING).exists():
        return
    new = {path.name for path in incoming.iterdir()}
    if (manifest := out / "manifest.json").exists() and manifest.name in new:
        old = {*load_versioned(Manifest, manifest, FORMAT_VERSION).files, *TRAINING_FILES}
        for path in out.iterdir():
            if path.name in old and path.name not in new:
                path.unlink()
    for name in sorted(new, key=manifest.name.__eq__):
        with whole_file(out / name) as partial:
            shutil.copyfile(incoming / name, partial)
    (incoming / manifest.name).unlink(missing_ok=True)
    shutil.rmtree(incoming)
