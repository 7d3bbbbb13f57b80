"""The page's server in this process, and Chromium on it.

A test module imports it, and then takes its fixtures with `pytest_plugins`; hence PYTEST_DONT_REWRITE.
"""

import shutil
import socket
import tempfile
import time
from contextlib import ExitStack
from threading import Event, Thread
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from filekit import H264, PICTURE, Gain, ffmpeg
from playwright.sync_api import expect, sync_playwright

from unmurk.settings import Dark
from unmurk.web.app import create_app

LIMIT = 200_000
_PATIENCE = 120  # seconds, which allow for compiling the kernels on a busy machine
# The mean R, G and B of a part of the canvas, which is given in shares of it.
_COLOUR = """([left, top, right, bottom]) => {
    const { width, height } = picture;
    const box = [left * width, top * height, (right - left) * width, (bottom - top) * height];
    const { data } = picture.getContext("2d").getImageData(...box.map(Math.round)), sums = [0, 0, 0, 0];
    data.forEach((value, index) => (sums[index % 4] += value));
    return sums.slice(0, 3).map((sum) => sum / (data.length / 4));
}"""


class Site:
    def __init__(self, results, temporary):
        self.results, self.temporary, self.starts, self._running = results, temporary, 0, ExitStack()
        self._socket = socket.create_server(("127.0.0.1", 0))  # held throughout, or another process could take its port
        self.port = self._socket.getsockname()[1]

    def start(self):
        """Again on the same port, with another key."""
        listening = self._running.enter_context(self._socket.dup())
        self.starts += 1
        app = create_app(self.port, f"key{self.starts}", LIMIT, self.results)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        (thread := Thread(target=server.run, args=[[listening]])).start()
        self._running.callback(thread.join)
        self._running.callback(setattr, server, "should_exit", True)
        self.url = f"http://127.0.0.1:{self.port}/key{self.starts}/"
        self.client = self._running.enter_context(httpx.Client(base_url=self.url, trust_env=False, timeout=_PATIENCE))

    def stop(self):
        self._running.close()

    def close(self):
        self.stop()
        self._socket.close()

    def state(self):
        return self.client.get("state").json()

    def until(self, holds):
        deadline = time.monotonic() + _PATIENCE
        while not holds(state := self.state()):
            assert time.monotonic() < deadline, state
            time.sleep(0.02)
        return state

    def open(self, path, name=None):
        """The clip's address."""
        self.client.put("clips", params={"name": name or path.name}, content=path.read_bytes()).raise_for_status()
        return f"clips/{self.state()['clip']['id']}"

    def written(self):
        """The results, and any working files beside them."""
        paths = (path.relative_to(self.results) for path in self.results.rglob("*") if path.is_file())
        return sorted(path.as_posix() for path in paths if not path.parts[0].startswith(".unmurk-queue"))


@pytest.fixture
def site(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    (site := Site(tmp_path / "results", folder)).start()
    yield site
    site.close()
    assert not list(folder.iterdir())


@pytest.fixture
def method(monkeypatch):
    """In place of the verbs: dark doubles the light, and the others add a half. It can be held up, and can fail."""
    own = SimpleNamespace(flowing=Event(), error=None, starts=[], learn=lambda report: None)
    own.flowing.set()

    class Held(Gain):
        def __init__(self, clip, settings, runtime, guide):
            super().__init__(clip, settings, runtime, guide)
            self.report, self.gain = runtime.report, 2 if isinstance(settings, Dark) else 1.5

        def learn(self):
            own.learn(self.report)
            return super().learn()

        def restore(self, learned, start, stop):
            if own.error:
                raise own.error
            while start and not own.flowing.wait(0.02):
                self.report("restoring", start, len(self.clip), "frames")
            own.starts.append(start)
            return super().restore(learned, start, stop)

    monkeypatch.setattr("unmurk.jobs.methods.create_method", Held)
    return own


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs the chromium command")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def page(request, browser, site):
    """Fails a test in which the page throws, or asks for anything that is not its own. A parameter sets options."""
    expect.set_options(timeout=1000 * _PATIENCE)
    # Without motion, a preview opens paused.
    options = {"viewport": {"width": 1100, "height": 700}, "reduced_motion": "reduce"} | getattr(request, "param", {})
    context, faults, own = browser.new_context(**options), [], (f"http://127.0.0.1:{site.port}/", "data:")
    context.set_default_timeout(1000 * _PATIENCE)
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    (page := context.new_page()).goto(site.url)
    expect(page.locator("#welcome")).to_be_visible()
    yield page
    context.close()
    assert not faults


@pytest.fixture
def night(tmp_path):
    return ffmpeg(f"{PICTURE} -vf lutrgb=r=30+val/16:g=30+val/16:b=30+val/16 {H264}", tmp_path / "night.mp4")


def drop(page, files):
    """Bytes by their names."""
    script = """(files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, bytes] of files) dataTransfer.items.add(new File([Uint8Array.fromHex(bytes)], name));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(script, [(name, data.hex()) for name, data in files.items()])


def settled(page):
    """Until the picture shows what the controls say."""
    page.wait_for_function("() => stage.ariaBusy == 'false' && opening.hidden")


def preview(page, path, name=None):
    drop(page, {name or path.name: path.read_bytes()})
    expect(page.locator("#about")).to_contain_text(name or path.name)
    settled(page)


def colour(page, box):
    return page.evaluate(_COLOUR, box)


def gain(page):
    """Of the right half against the left."""
    return colour(page, (0.5, 0.45, 1, 0.55))[1] / colour(page, (0, 0.45, 0.5, 0.55))[1]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def statuses(page):
    return page.locator("#jobs .status")
