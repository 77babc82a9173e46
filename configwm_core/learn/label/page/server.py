"""The page's HTTP server. Other sites that are open in the user's browser can reach its port, and must get nothing."""

import json
import re
import secrets
import sys
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Event, Lock
from typing import Any
from urllib.parse import parse_qsl

from pydantic import NonNegativeInt

from configwm_core.errors import InputError
from configwm_core.learn.label.marks import Mark, Moment
from configwm_core.learn.label.page.editor import Editor, on_frame
from configwm_core.learn.label.page.viewer import Viewer
from configwm_core.settings import Settings, validate

HOST = "127.0.0.1"
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, since ssh may forward from another
MAX_BODY_BYTES = 4096
JSON = "application/json"
FILES = {
    "": ("page.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class FrameQuery(Settings):
    camera: str = ""
    episode: NonNegativeInt
    frame: NonNegativeInt

    @property
    def moment(self) -> Moment:
        return self.camera, self.episode, self.frame


class Naming(Settings):
    name: str
    to: str = ""


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Server(ThreadingTCPServer):
    """Every path starts with a secret token. It is not a cookie, which the browser would also send to other ports."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 32
    timeout = 0.1

    def __init__(self, editor: Editor, viewer: Viewer, port: int) -> None:
        try:
            super().__init__((HOST, port), Handler)
        except OSError as error:
            raise InputError(f"cannot serve the page on port {port}: {error.strerror}: choose another --port") from None
        self.port, self.token = self.server_address[1], secrets.token_urlsafe(24)
        self.url = f"http://{HOST}:{self.port}/{self.token}/"
        self.finished = Event()
        self._editor, self._viewer, self._editing = editor, viewer, Lock()

    def serve_until_saved(self) -> None:
        while not self.finished.is_set():
            self.handle_request()

    def read(self, route: str, query: dict[str, str]) -> object:
        match route:
            case "state":
                with self._editing:
                    return self._editor.state()
            case "frame":
                return self._viewer.frame(validate(FrameQuery, query, route).moment)
            case "outlines":
                return self._viewer.outlines(on_frame(self._editor.marks, validate(FrameQuery, query, route).moment))
        raise Refusal(HTTPStatus.NOT_FOUND, "there is no such page")

    def edit(self, route: str, body: object) -> object:
        """Returns the new state."""
        editor = self._editor
        with self._editing:
            match route:
                case _ if editor.is_saved:
                    raise InputError("the marks are saved already")
                case "mark":
                    editor.mark(validate(Mark, body, route))
                case "unmark":
                    editor.unmark(validate(Mark, body, route))
                case "add":
                    editor.add(validate(Naming, body, route).name)
                case "rename":
                    editor.rename(**dict(validate(Naming, body, route)))
                case "remove":
                    editor.remove(validate(Naming, body, route).name)
                case "undo":
                    editor.undo()
                case "save":
                    editor.save()
                case _:
                    raise Refusal(HTTPStatus.NOT_FOUND, "there is no such edit")
            return editor.state()

    def finish_if_saved(self) -> None:
        if self._editor.is_saved:
            self.finished.set()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # a tab that closes in mid-request is no fault
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        try:
            self._answer(self._post)
        finally:
            self.server.finish_if_saved()  # not before the page has its answer

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal stays quiet."""

    def _get(self, route: str) -> tuple[str, bytes]:
        if route in FILES:
            name, kind = FILES[route]
            return kind, Path(__file__).with_name(name).read_bytes()
        query = dict(parse_qsl(self.path.partition("?")[2]))
        return JSON, json.dumps(self.server.read(route, query)).encode()

    def _post(self, route: str) -> tuple[str, bytes]:
        if "Origin" not in self.headers or self.headers["Content-Type"] != JSON:
            raise Refusal(HTTPStatus.FORBIDDEN, "only the page itself may edit the marks")
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may hold at most {MAX_BODY_BYTES} bytes")
        try:
            body = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            raise InputError("the request is not JSON") from None
        return JSON, json.dumps(self.server.edit(route, body)).encode()

    def _route(self) -> str:
        """What is asked for, if it is the page that asks."""
        host = self.headers.get("Host", "")
        if not LOOPBACK.fullmatch(host):  # another site's name that was made to resolve to this computer
            raise Refusal(HTTPStatus.FORBIDDEN, f"open this page at {HOST} or localhost")
        token, slash, route = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not slash or not secrets.compare_digest(token.encode(), self.server.token.encode()):
            raise Refusal(HTTPStatus.FORBIDDEN, "open the whole address that 'configwm label' printed")
        is_own = self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        is_own &= self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        if route and not is_own:  # a link to the page itself may come from anywhere, such as a terminal in a browser
            raise Refusal(HTTPStatus.FORBIDDEN, "other sites may not use this page")
        return route

    def _answer(self, respond: Callable[[str], tuple[str, bytes]]) -> None:
        status = HTTPStatus.OK
        try:
            kind, body = respond(self._route())
        except (Refusal, InputError) as error:
            status = error.status if isinstance(error, Refusal) else HTTPStatus.BAD_REQUEST
            kind, body = "text/plain", str(error).encode(errors="replace")
        self.send_response(status)
        for name, value in (HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
