"""From the terminal to the page, and back with the marks."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from threading import Thread

from configwm_core.data.dataset import Dataset
from configwm_core.learn.label.marks import Marks, Moment
from configwm_core.learn.label.outliner import Outliner
from configwm_core.learn.label.page.editor import Editor
from configwm_core.learn.label.page.server import HOST, Server
from configwm_core.learn.label.page.viewer import Viewer


def mark_in_browser(
    dataset: Dataset, marks: Marks, names: Sequence[str], outliner: Outliner, start: Moment, port: int = 0
) -> Marks:
    """Serve the page until the user presses "Save and label", and return all the marks. Nothing is written.

    Args:
        marks: those given so far.
        names: objects that have no mark yet.
        start: the frame that is shown first.
        port: on 127.0.0.1; 0 for any free one.
    """
    with closing(Viewer(dataset, outliner)) as viewer:
        editor = Editor(dataset, viewer, marks, names, start)
        with Server(editor, viewer, port) as server:
            try:
                print(_invitation(server), file=sys.stderr, flush=True)
                _open(server.url)
                server.serve_until_saved()
            except KeyboardInterrupt:
                raise KeyboardInterrupt(f"no marks were saved, and {dataset.folder} is as it was") from None
    return editor.marks


def _invitation(server: Server) -> str:
    return (
        f"Mark the objects at {server.url}\n"
        f"From another computer, first run: ssh -L {server.port}:{HOST}:{server.port} {socket.gethostname()}\n"
        'Waiting for "Save and label". Ctrl-C ends without saving.'
    )


def _open(url: str) -> None:
    """On this computer's own display, if it has one. Python's `webbrowser` might put a text browser in the terminal."""
    is_mac = sys.platform == "darwin"
    has_display = is_mac or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    opener = shutil.which("open" if is_mac else "xdg-open")
    if opener and has_display and "SSH_CONNECTION" not in os.environ:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen([opener, url], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        Thread(target=process.wait, daemon=True).start()
