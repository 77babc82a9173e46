"""How every executable ends on bad input or a missing library: one message with the fix, and status 2."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from configwm_core.errors import InputError

EXTRAS = {
    "arm": ("pinocchio",),
    "cpu": ("cv2", "onnxruntime"),
    "demo": ("rclpy", "sensor_msgs"),
    "sim": ("gymnasium", "joblib", "matplotlib", "mujoco", "PIL"),
    "text": ("huggingface_hub", "tokenizers"),
    "data": ("av", "h5py", "hdf5plugin", "pyarrow", "zstandard"),
    "train": ("accelerate", "onnx", "onnxscript", "safetensors", "scipy", "torch", "transformers"),
}


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
        return
    except (InputError, OSError) as error:
        message = str(error)
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if not (extra := next((extra for extra, modules in EXTRAS.items() if module in modules), None)):
            raise
        first = "source your ROS 2 installation, or " if extra == "demo" else ""
        message = f"this needs {module}: {first}run pip install '.[{extra}]' in the clone"
    print(f"configwm: {message}", file=sys.stderr)
    sys.exit(2)
