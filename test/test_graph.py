import os

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from configwm_core.arrays import load_arrays, save_arrays
from configwm_core.errors import InputError
from configwm_core.learn.folder import export
from configwm_core.model.graph import CPU, CUDA, TENSORRT, Graph, engine_cache, reference_path


class Scaled(torch.nn.Linear):
    def forward(self, rows, scale, unused):
        return super().forward(rows) * scale, rows.sum()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    module, path = Scaled(3, 2), tmp_path_factory.mktemp("graph") / "scaled.onnx"
    inputs = {"rows": torch.randn(4, 3), "scale": torch.randn(2), "unused": torch.zeros(4, 0, 2)}
    export(module, inputs, ["scaled", "total"], path, batched=["rows", "unused"])
    return module, path


@pytest.fixture
def copied(exported, tmp_path):
    for file in exported[1].parent.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    return tmp_path / exported[1].name


@pytest.mark.parametrize("count", [1, 7])
def test_a_graph_equals_its_module_at_any_batch_size(exported, count):
    module, path = exported
    inputs = {"rows": torch.randn(count, 3), "scale": torch.randn(2), "unused": torch.zeros(count, 0, 2)}
    found = Graph(path)(**{name: tensor.numpy() for name, tensor in inputs.items()})
    np.testing.assert_allclose(found[0], module(**inputs)[0].detach(), atol=1e-5)


def test_a_graph_holds_no_paths_and_suits_old_runtimes(exported):
    assert b".py" not in exported[1].read_bytes()
    model = onnx.load(exported[1])
    assert model.ir_version <= 10
    assert max(opset.version for opset in model.opset_import) <= 21


@pytest.mark.parametrize("error", [0.1, np.nan])
def test_wrong_outputs_are_refused_on_load(copied, error):
    stored = load_arrays(reference_path(copied))
    stored["out.scaled"][0, 0] += error
    save_arrays(reference_path(copied), **stored)
    with pytest.raises(InputError, match="wrong 'scaled'"):
        Graph(copied)


def test_an_unknown_device_lists_the_choices(exported):
    with pytest.raises(InputError, match="auto, cpu, cuda, tensorrt"):
        Graph(exported[1], "gpu")


def test_cuda_is_really_used_or_refused(exported):
    if CUDA in onnxruntime.get_available_providers() and torch.cuda.is_available():
        assert Graph(exported[1], "cuda").provider == CUDA
    else:
        with pytest.raises(InputError, match="device cpu"):
            Graph(exported[1], "cuda")


@pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="needs a runtime that falls back")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_silent_fall_back_to_the_cpu_is_noticed(exported, monkeypatch, caplog):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    with pytest.raises(InputError, match="not in use"):
        Graph(exported[1], "cuda")
    assert Graph(exported[1], "auto").provider == CPU
    assert "staying on the CPU" in caplog.text


def test_tf32_is_off_before_tensorrt_starts(exported, monkeypatch, tmp_path):
    def session(*_, **__):
        raise RuntimeError(f"NVIDIA_TF32_OVERRIDE={os.environ['NVIDIA_TF32_OVERRIDE']}")

    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    with pytest.raises(InputError, match="NVIDIA_TF32_OVERRIDE=0"):
        Graph(exported[1], "tensorrt")


def test_a_process_pinned_to_one_core_has_one_lane(exported, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    cores = os.sched_getaffinity(0)
    assert Graph(exported[1], "cpu").lanes == len(cores)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert Graph(exported[1], "cpu").lanes == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_engines_are_cached_by_content(exported, copied):
    assert engine_cache(copied) == engine_cache(exported[1])
    model = onnx.load(copied)
    weights = model.graph.initializer[0]
    weights.raw_data = bytes(len(weights.raw_data))
    onnx.save(model, copied)
    assert engine_cache(copied) != engine_cache(exported[1])
