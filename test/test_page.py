"""The marking page in a real Chromium, with the real SAM."""

import http.client
import io
import json
import os
import re
import shutil
import signal
import socket
import time
from concurrent.futures import Future
from contextlib import closing, redirect_stderr
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from configwm_core.data.dataset import Dataset, Episode, Header, Labels
from configwm_core.errors import InputError
from configwm_core.learn.label.doubts import Doubt, save_doubts
from configwm_core.learn.label.label import LabelSettings
from configwm_core.learn.label.marks import Mark, Marks
from configwm_core.learn.label.outliner import Outliner
from configwm_core.learn.label.page import mark_in_browser
from configwm_core.robot.description import Robot

WIDTH, HEIGHT, FRAMES = 160, 90, 12
BAR = 100, 55, 140, 70
MARKUP = "<img src=x onerror=document.title=1>"
FLAGS = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP other.test 127.0.0.1"]
DISC = Mark(name="disc", at=(30, 30))
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


def disc_box(frame):
    return 20 + 4 * frame, 20, 40 + 4 * frame, 40


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A disc that rolls past a bar. The side camera sees it mirrored, and only episode 3 of the top one has masks."""
    command = {
        "topic": "/cmd_vel",
        "type": "Twist",
        "channels": [{"name": "x", "field": "linear.x", "low": -1, "high": 1}],
    }
    robot = Robot(step_s=0.1, cameras={"top": {"topic": "/top"}, "side": {"topic": "/side"}}, commands=[command])
    dataset = Dataset.create(tmp_path_factory.mktemp("data"), Header(action=robot.action, robot=robot))
    table = cv2.resize(np.random.default_rng(0).integers(165, 190, (9, 16, 3), np.uint8), (WIDTH, HEIGHT))
    frames, masks = np.array([table] * FRAMES), np.zeros((FRAMES, HEIGHT, WIDTH), np.uint8)
    for index, (frame, mask) in enumerate(zip(frames, masks, strict=True)):
        frame[cv2.circle(mask, (30 + 4 * index, 30), 10, 255, -1) > 0] = 200, 40, 40
        cv2.rectangle(frame, BAR[:2], BAR[2:], (40, 60, 200), -1)
    for number in (0, 3):
        dataset.write_episode(number, Episode(frames, np.zeros((FRAMES - 1, 1)), views={"side": frames[:, :, ::-1]}))
    dataset.write_labels(3, Labels(np.array([[cv2.resize(mask, (96, 96))] for mask in masks]), ("disc",)))
    doubts = [Doubt(camera="", episode=3, frame=at, name="disc", reason=f"the disc jumps at {at}") for at in (4, 9)]
    save_doubts(dataset.labels_folder, doubts)
    return dataset


@pytest.fixture(scope="module")
def outliner(dataset):
    return Outliner(dataset, LabelSettings().segmenter)


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def page(browser):
    faults = []
    with closing(browser.new_context()) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda it: faults.append(it.error))
        yield context.new_page()
    assert not faults


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def serve(dataset, outliner):
    """Start the page. Gives what it printed, its address, and a future of the marks."""
    started = []

    def start(marks=(), names=(), moment=("", 0, 0)):
        result = Future()

        def run():
            try:
                result.set_result(mark_in_browser(dataset, Marks(marks=marks), names, outliner, moment))
            except Exception as error:
                result.set_exception(error)

        with redirect_stderr(io.StringIO()) as said:
            Thread(target=run, daemon=True).start()
            while "Ctrl-C" not in said.getvalue():
                assert not result.done(), result.exception()
                time.sleep(0.01)
        started.append(
            SimpleNamespace(said=said.getvalue(), url=re.search(r"http\S+", said.getvalue())[0], result=result)
        )
        return started[-1]

    yield start
    for server in started:
        if not server.result.done():
            ask(server.url + "save", b"{}")


def ask(url, body=None, **headers):
    """The status and text of a request that is like the page's own, but for `headers`."""
    parts = urlsplit(url)
    headers = {"Origin": f"http://{parts.netloc}", "Content-Type": "application/json"} | headers
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        given = {name: value for name, value in headers.items() if value}
        connection.request("GET" if body is None else "POST", f"{parts.path}?{parts.query}", body, given)
        response = connection.getresponse()
        return response.status, response.read().decode()


def state(server):
    return json.loads(ask(server.url + "state")[1])


def point(page, *at):
    """Click at (x, y) of the frame, or drag to a second such place."""
    box = page.locator("#picture").bounding_box()
    places = np.reshape(at, (-1, 2)) * box["width"] / WIDTH + (box["x"], box["y"])
    page.mouse.move(*places[0])
    page.mouse.down()
    page.mouse.move(*places[-1])
    page.mouse.up()


def outline(page, name, kind):
    return page.locator(f'#overlay path.{kind}[data-name="{name}"]')


def assert_outlines(path, box):
    """The page replaces its paths whenever it draws, and one that it has dropped has no size."""
    measure = "it => { const b = it.getBBox(); return [b.x, b.y, b.x + b.width, b.y + b.height]; }"
    drawn = next(filter(any, (path.evaluate(measure) for _ in range(10))))
    np.testing.assert_allclose(drawn, box, atol=2.5)


def at_frame(page, index):
    expect(page.locator("#position")).to_have_text(f"Frame {index} of {FRAMES - 1}")


def button(page, name):
    return page.get_by_role("button", name=name)


def test_a_click_and_a_box_are_outlined_and_outlive_the_tab(page, serve, dataset):
    server = serve(names=["disc"])
    page.goto(server.url)
    at_frame(page, 0)
    assert page.locator("#picture").bounding_box()["width"] > 4 * WIDTH
    point(page, 30, 30)
    assert_outlines(outline(page, "disc", "here"), disc_box(0))
    point(page, 0, 0, WIDTH + 1, HEIGHT)
    expect(page.locator("#notice.error")).to_contain_text("no disc")

    page.get_by_label("New object").fill(" Blue  Bar")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("Click the blue bar")
    button(page, "Save and label").click()
    expect(page.locator("#notice.error")).to_contain_text("where the blue bar is")
    point(page, 143, 73, 97, 52)
    assert_outlines(outline(page, "blue bar", "here"), BAR)

    again = page.context.new_page()
    page.close()
    again.goto(server.url)
    assert_outlines(outline(again, "blue bar", "here"), BAR)
    assert not server.result.done()
    button(again, "Save and label").click()
    expect(again.get_by_text("The marks are saved")).to_be_visible()
    disc, bar = server.result.result(10).marks
    assert (disc.name, bar.name) == ("disc", "blue bar") and not (dataset.folder / "marks.json").exists()
    np.testing.assert_allclose([*disc.at, *bar.at], [30, 30, 143, 73, 97, 52], atol=0.3)


def test_doubtful_frames_are_stepped_through_and_corrected(page, serve):
    server = serve([DISC], moment=("", 3, 1))
    page.goto(server.url)
    assert_outlines(outline(page, "disc", "stored"), disc_box(1))
    button(page, "Next").click()
    at_frame(page, 4)
    expect(page.locator("#reason")).to_have_text("The disc jumps at 4.")
    assert_outlines(outline(page, "disc", "stored"), disc_box(4))
    button(page, "Not here").click()
    expect(outline(page, "disc", "stored")).to_have_count(0)

    page.keyboard.press("n")
    at_frame(page, 9)
    button(page, "Not this one").click()
    point(page, 97, 52, 143, 73)
    assert_outlines(outline(page, "disc", "other"), BAR)
    button(page, "Remove this mark").last.click()
    expect(outline(page, "disc", "other")).to_have_count(0)

    page.keyboard.press("Shift+ArrowLeft")
    at_frame(page, 0)
    page.keyboard.press("Control+z")  # it returns to the frame that it changes
    assert_outlines(outline(page, "disc", "other"), BAR)
    button(page, "Save and label").click()
    saved = [(it.says, it.moment) for it in server.result.result(10).marks]
    assert saved == [("here", ("", 0, 0)), ("absent", ("", 3, 4)), ("other", ("", 3, 9))]


def test_any_frame_of_any_camera_can_be_reached_and_marked(page, serve):
    server = serve([DISC], moment=("", 0, 1))
    page.goto(server.url)
    at_frame(page, 1)
    page.get_by_label("Frame", exact=True).fill("7")
    for key in ("ArrowDown", "ArrowLeft", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    at_frame(page, 8)
    assert_outlines(outline(page, "disc", "stored"), disc_box(8))
    page.reload()
    assert_outlines(outline(page, "disc", "stored"), disc_box(8))

    page.get_by_label("Camera").select_option(label="side")
    expect(outline(page, "disc", "stored")).to_have_count(0)
    point(page, 85, 17, 111, 43)
    assert_outlines(outline(page, "disc", "here"), (88, 20, 108, 40))
    button(page, "Save and label").click()
    assert server.result.result(10).marks[-1].moment == ("side", 3, 8)


def test_objects_are_renamed_and_removed_and_names_are_only_text(page, serve):
    server = serve([DISC], ["cup"], ("", 3, 1))
    page.goto(server.url)
    for name, shown in (("cup", "There is a cup already"), (MARKUP, "Click the " + MARKUP)):
        button(page, "Rename disc").click()
        page.get_by_label("New name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text(shown)
    expect(page.locator("#overlay text")).to_have_text(MARKUP)  # the stored masks follow the new name
    expect(page.locator("img")).to_have_count(0)

    button(page, "Remove cup").click()
    expect(page.locator("#things li")).to_have_count(2)
    button(page, "Remove " + MARKUP).click()
    expect(page.locator("#overlay path")).to_have_count(0)
    button(page, "Undo").click()
    button(page, "Save and label").click()
    assert server.result.result(10).marks == (DISC.model_copy(update={"name": MARKUP}),)


def test_another_site_can_neither_read_nor_edit_even_with_the_address(page, serve, tmp_path):
    server = serve([DISC], moment=("", 0, 1))
    before = state(server)
    (tmp_path / "index.html").write_text(f'<!doctype html><iframe src="{server.url}"></iframe>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        attempt = "([url, options]) => fetch(url, options).then(it => it.text(), () => '')"
        assert page.evaluate(attempt, ["/", {}])
        for mode in ("cors", "no-cors"):
            post = {"method": "POST", "headers": {"Content-Type": "application/json"}, "body": '{"name": "disc"}'}
            assert not page.evaluate(attempt, [server.url + "frame?episode=0&frame=0", {"mode": mode}])
            assert not page.evaluate(attempt, [server.url + "remove", post | {"mode": mode}])
        assert not page.frames[1].locator("#stage").count()
        site.shutdown()

    rebound = page.goto(server.url.replace("127.0.0.1", "other.test"))
    assert rebound.status == 403 and state(server) == before
    assert page.goto(server.url.replace("127.0.0.1", "localhost")).ok
    at_frame(page, 1)


def test_each_guard_refuses_by_itself(serve):
    server = serve([DISC])
    before, root, removal = state(server), server.url.rsplit("/", 2)[0], b'{"name": "disc"}'
    assert {ask(root + path)[0] for path in ("/", "/state", "/wrong/state", "//state", "/%C3%A9/")} == {403}
    for headers in (
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Host": "localhost.other.test", "Origin": "http://localhost.other.test"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert ask(server.url + "state", **headers)[0] == ask(server.url + "remove", removal, **headers)[0] == 403
    for headers in ({"Origin": None}, {"Content-Type": "text/plain"}):
        assert ask(server.url + "remove", removal, **headers)[0] == 403
    for length in ("1000000", "-1"):
        assert ask(server.url + "remove", b"", **{"Content-Length": length})[0] == 413
    assert ask(server.url + "server.py")[0] == 404 and state(server) == before
    assert ask(server.url + "add", b'{"name": "cup"}')[0] == ask(server.url + "undo", b"{}")[0] == 200


def test_bad_edits_are_refused_and_change_nothing(serve):
    server = serve([DISC])
    before = state(server)
    changes = {"at": [WIDTH, 0]}, {"at": [1]}, {"frame": FRAMES}, {"episode": 1}, {"camera": "../x"}, {"name": "cup"}
    bodies = [json.dumps(DISC.model_dump() | change) for change in changes]
    assert {ask(server.url + "mark", body.encode())[0] for body in (*bodies, "{", "[" * 4000, "3")} == {400}
    assert {ask(server.url + "add", json.dumps({"name": it}))[0] for it in (" ", "x" * 61, "Disc", "\ud800")} == {400}
    assert ask(server.url + "frame?episode=0&frame=-1")[0] == 400 and state(server) == before


@pytest.mark.parametrize("variables", [(), ("DISPLAY",), ("DISPLAY", "SSH_CONNECTION")])
def test_a_browser_is_opened_only_on_this_computers_own_display(serve, tmp_path, monkeypatch, variables):
    (opener := tmp_path / "xdg-open").write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/url'
    )
    opener.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)
    for name in variables:
        monkeypatch.setenv(name, ":99")
    server = serve([DISC])
    port, is_local = urlsplit(server.url).port, variables == ("DISPLAY",)
    assert f"ssh -L {port}:127.0.0.1:{port} " in server.said and state(server)["marks"]
    deadline = time.monotonic() + (30 if is_local else 0.2)
    while not (tmp_path / "url").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert [path.read_text().strip() for path in tmp_path.glob("url")] == [server.url] * is_local


def test_a_taken_port_and_ctrl_c_are_explained(dataset, outliner, monkeypatch):
    mark = partial(mark_in_browser, dataset, Marks(), [], outliner, ("", 0, 0))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --port"):
        mark(port=taken.getsockname()[1])
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    monkeypatch.setattr(
        "configwm_core.learn.label.page.browser._open", lambda _: signal.setitimer(signal.ITIMER_REAL, 0.05)
    )
    with pytest.raises(KeyboardInterrupt, match="no marks were saved"):
        mark()
    signal.signal(signal.SIGALRM, earlier)
