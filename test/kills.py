"""What a kill would leave at each moment, without killing anything."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def moments_of(root, folder):
    """Copies of `folder`, made in `root` before each file there is renamed, replaced or removed."""
    moments = []

    def after_a_copy(change):
        def changed(*arguments, **options):
            if Path(arguments[0]).is_relative_to(root):
                moments.append(shutil.copytree(folder, root / str(len(moments))))
            return change(*arguments, **options)

        return changed

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "unlink"):
            patch.setattr(Path, name, after_a_copy(getattr(Path, name)))
        patch.setattr(shutil, "rmtree", after_a_copy(shutil.rmtree))
        yield moments
