"""Training and export: the only code that needs torch."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

# torch's CUDA build loads Triton with the first optimiser. If MuJoCo has rendered by then, Triton's calls into its own
# LLVM reach Mesa's, and the process crashes. So it is loaded here, and bound to its own symbols.
if sys.platform == "linux" and find_spec("triton"):
    _flags = sys.getdlopenflags()
    sys.setdlopenflags(_flags | os.RTLD_DEEPBIND)
    try:
        import_module("triton._C.libtriton")
    finally:
        sys.setdlopenflags(_flags)
