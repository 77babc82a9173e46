"""How every executable ends on bad input, a full disk, a missing library or Ctrl-C: one message, and no traceback."""

import errno
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from configwm_core.errors import InputError

REFUSED, INTERRUPTED = 2, 130  # exit statuses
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
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except InputError as error:
        _end(str(error), REFUSED)
    except OSError as error:
        _end(_describe(error), REFUSED)
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if not (extra := next((extra for extra, modules in EXTRAS.items() if module in modules), None)):
            raise
        first = "source your ROS 2 installation, or " if extra == "demo" else ""
        _end(f"this needs {module}: {first}run pip install '.[{extra}]' in the clone", REFUSED)


@contextmanager
def interruptible(folder: Path | None) -> Iterator[None]:
    """On Ctrl-C, say what became of the `folder` that was being written, or else what the KeyboardInterrupt says."""
    was_pressed = False

    def interrupt(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:  # a library may turn the KeyboardInterrupt into an error of its own
        if not was_pressed and not isinstance(error, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one ends the program at once
        said = str(error) if isinstance(error, KeyboardInterrupt) else ""
        if not said and folder and folder.is_dir():
            said = f"{folder} keeps what was finished, and the command can be run again"
        _end(f"interrupted: {said}" if said else "interrupted", INTERRUPTED)


def _describe(error: OSError) -> str:
    message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    return f"{message}: make room, and run the command again" if is_full else message


def _end(message: str, status: int) -> NoReturn:
    from tqdm import tqdm

    tqdm.write(f"configwm: {message}", sys.stderr)  # a progress bar may be on the line
    sys.exit(status)
