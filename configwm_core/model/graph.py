"""One exported graph on one device, proven against its reference outputs before anything relies on it."""

import hashlib
import json
import logging
import os
import sys
import tempfile
import timeit
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime

from configwm_core.arrays import Array, load_arrays
from configwm_core.errors import InputError

Device = Literal["auto", "cpu", "cuda", "tensorrt"]
CPU, CUDA, TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
PROVIDERS = {"cpu": CPU, "cuda": CUDA, "tensorrt": TENSORRT}
LARGE_BYTES = 8_000_000  # for a smaller graph, waking more threads costs more than they save
TOLERANCE = 2e-3  # of the largest value in an output, or of 1
MAX_ENGINE_BATCH = 4096


def reference_path(path: Path) -> Path:
    return path.with_suffix(".reference.npz")


def digest(path: Path) -> str:
    sha = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            sha.update(chunk)
    return sha.hexdigest()


def usable_cores() -> int:
    """Those that this process may run on, which taskset or a container's cpuset may have narrowed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def engine_cache(path: Path) -> Path:
    """A folder for this graph's engines alone. TensorRT's own key ignores the weights, which retraining changes."""
    key = "-".join([onnxruntime.__version__, "fp32", *(digest(file)[:16] for file in _files(path))])
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "configwm" / "tensorrt" / key


class Graph:
    def __init__(self, path: Path, device: str = "auto") -> None:
        if device != "auto" and device not in PROVIDERS:
            raise InputError(f"unknown device '{device}': choose from auto, {', '.join(PROVIDERS)}")
        self._path = path
        stored = load_arrays(reference_path(path))
        self.example = {name[3:]: array for name, array in stored.items() if name.startswith("in.")}
        self._outputs = {name[4:]: array for name, array in stored.items() if name.startswith("out.")}
        self._batched = stored["batched"].tolist()
        threads = int(os.environ.get("OMP_NUM_THREADS") or 0)  # 0: one a core
        is_large = sum(file.stat().st_size for file in _files(path)) > LARGE_BYTES
        self._threads = threads if is_large else 1
        self._session = self._open(PROVIDERS.get(device, CPU))
        if device == "auto" and CUDA in onnxruntime.get_available_providers():
            try:
                self._session = min(self._session, self._open(CUDA), key=self._seconds)
            except InputError as error:
                logging.getLogger(__name__).warning("staying on the CPU: %s", error)
        self.provider: str = self._session.get_providers()[0]
        self.lanes = 1 if is_large or self.provider != CPU else threads or usable_cores()  # calls side by side

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs

    def _open(self, provider: str) -> onnxruntime.InferenceSession:
        """A warm session that really computes on `provider`, and gets the reference outputs."""
        if provider not in onnxruntime.get_available_providers():
            raise InputError(f"this ONNX Runtime has no {provider}: replace it with onnxruntime-gpu, or use device cpu")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):  # it prints its complaints
            options.enable_profiling, options.profile_file_prefix = provider != CPU, f"{scratch}/profile"
            try:
                session = onnxruntime.InferenceSession(
                    self._path, options, self._providers(provider), enable_fallback=0
                )
                session.disable_fallback()
                outputs = session.run(list(self._outputs), self.example)
            except Exception as error:  # ONNX Runtime's errors share no base class
                reason = " ".join(str(error).split())
                raise InputError(f"{self._path} does not run on {provider}: {reason}") from None
            if provider != CPU and provider not in _providers_used(session):
                raise InputError(f"{provider} is not in use: check the GPU's driver and libraries, or use device cpu")
        for (name, expected), found in zip(self._outputs.items(), outputs, strict=True):
            limit = TOLERANCE * np.abs(expected).max(initial=1)
            if found.shape != expected.shape or not np.allclose(found, expected, rtol=0, atol=limit):
                raise InputError(
                    f"{self._path} gives a wrong '{name}' on {provider}: use another device or ONNX Runtime release"
                )
        return session

    def _providers(self, provider: str) -> list[tuple[str, dict[str, Any]]]:
        if provider == CPU:
            return [(CPU, {})]
        if provider == TENSORRT:  # it has no `use_tf32`, and would round to 10 bits on Ampere and Orin
            os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
        if hasattr(onnxruntime, "preload_dlls"):  # finds CUDA libraries that pip installed; JetPack's build needs none
            onnxruntime.preload_dlls()
        cuda = (CUDA, {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"})
        return [cuda] if provider == CUDA else [(TENSORRT, self._engine_options()), cuda]

    def _engine_options(self) -> dict[str, Any]:
        """One engine serves every batch size, so that none is built while the robot moves."""
        cache = engine_cache(self._path)
        cache.mkdir(parents=True, exist_ok=True)
        options = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
        shapes = {name: self.example[name].shape for name in self._batched}
        for bound, size in (("min", 1), ("opt", None), ("max", MAX_ENGINE_BATCH)) if shapes else ():
            options[f"trt_profile_{bound}_shapes"] = ",".join(
                f"{name}:{'x'.join(map(str, (size or shape[0], *shape[1:])))}" for name, shape in shapes.items()
            )
        return options

    def _seconds(self, session: onnxruntime.InferenceSession) -> float:
        return min(timeit.repeat(lambda: session.run(None, self.example), number=1, repeat=3))


def _files(path: Path) -> list[Path]:
    """A graph and, if they are too large to be inside it, its weights."""
    return [file for file in (path, path.with_suffix(".onnx.data")) if file.exists()]


def _providers_used(session: onnxruntime.InferenceSession) -> set[str]:
    """Who ran the nodes so far. A session can list a provider and still run everything on the CPU."""
    events = json.loads(Path(session.end_profiling()).read_bytes())
    return {event["args"].get("provider") for event in events if event["cat"] == "Node"}
