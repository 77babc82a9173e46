"""One exported graph on one device."""

from pathlib import Path

import onnxruntime

from configwm_core.arrays import Array


class Graph:
    def __init__(self, path: Path, device: str = "auto") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.provider: str = self._session.get_providers()[0]

    def __call__(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs
