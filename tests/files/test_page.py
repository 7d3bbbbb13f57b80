import mimetypes
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from threading import Event, Thread
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from filekit import H264, PICTURE, Gain, ffmpeg, frame_times
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from unmurk.web.app import create_app

LIMIT = 200_000
# The mean level of the viewer's left and right halves.
LEVELS = """() => [0, 1].map((half) => {
    const canvas = document.querySelector("canvas"), width = canvas.width >> 1;
    const { data } = canvas.getContext("2d").getImageData(half * width, canvas.height / 2 - 20, width, 40);
    return data.reduce((sum, value, index) => sum + (index % 4 == 1) * value, 0) / (data.length / 4);
})"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The page's server in this process, with a method that doubles the light and can be held up."""
    (folder := tmp_path / "temporary").mkdir()
    (flowing := Event()).set()

    class Held(Gain):
        def restore(self, fit, start, stop):
            self.gain = 2
            if start:
                flowing.wait()
            return super().restore(fit, start, stop)

    monkeypatch.setattr("unmurk.jobs.methods.create_method", Held)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        port = listening.getsockname()[1]
        server = uvicorn.Server(uvicorn.Config(create_app(port, "key", LIMIT, tmp_path / "results"), log_level="error"))
        (thread := Thread(target=server.run, args=[[listening]])).start()
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/key/", trust_env=False, timeout=60) as client:
            yield SimpleNamespace(
                url=str(client.base_url), client=client, folder=folder, results=tmp_path / "results", flowing=flowing
            )
        flowing.set()
        server.should_exit = True
        thread.join()
    assert not list(folder.iterdir())


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs the chromium command")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def page(browser, site):
    """Fails a test in which the page throws, or asks for anything that is not its own."""
    expect.set_options(timeout=60_000)
    context, faults = browser.new_context(viewport={"width": 1000, "height": 700}), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith((site.url, "data:")) or faults.append(request.url))
    page.goto(site.url)
    yield page
    context.close()
    assert not faults


@pytest.fixture
def night(tmp_path):
    return ffmpeg(f"{PICTURE} -vf lutrgb=r=30+val/16:g=30+val/16:b=30+val/16 {H264}", tmp_path / "night.mp4")


def drop(page, name, data):
    script = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    expect(page.locator("main:visible")).to_have_count(1)
    page.evaluate(script, [name, list(data)])


def previewed(page):
    expect(page.locator("#estimate")).to_contain_text("About")
    expect(page.locator("#waiting")).to_be_hidden()


def test_a_clip_is_dropped_compared_cancelled_restored_and_downloaded(page, site, night):
    drop(page, "<b>night & day.mp4", night.read_bytes())
    previewed(page)
    expect(page.locator("#about")).to_contain_text("<b>night & day.mp4 · 96×64")
    expect(page.get_by_role("radio", name="Dark")).to_be_checked()
    before, after = page.evaluate(LEVELS)
    assert after > 1.6 * before

    box = page.locator("#handle").bounding_box()
    page.mouse.move(box["x"] + 18, 300)
    page.mouse.down()
    page.mouse.move(0, 300)
    page.mouse.up()
    assert page.evaluate(LEVELS)[0] == pytest.approx(2 * before, rel=0.15)
    page.locator("#strength").fill("0.5")
    assert page.evaluate(LEVELS)[0] == pytest.approx(1.5 * before, rel=0.15)

    site.flowing.clear()
    page.get_by_role("button", name="Restore the whole file").click()
    expect(page.locator("#status")).to_have_text("Restoring 40%")
    page.reload()
    expect(page.locator("#percent")).to_have_text("50%")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#run")).to_be_visible()
    site.flowing.set()
    page.locator("#run").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename.endswith("night & day.unmurk.mp4")
    assert len(frame_times(download.value.path())) == 25
    assert [file.name for file in site.results.iterdir()] == [
        "_b_night & day.unmurk.mp4"
    ]  # nothing of the cancelled run


def test_a_result_outlives_another_clip_another_tab_and_a_server_that_does_not_answer(page, site, night):
    drop(page, "night.mp4", night.read_bytes())
    previewed(page)
    site.flowing.clear()
    page.locator("#run").click()
    expect(page.locator("#status")).to_have_text("Restoring 40%")
    assert site.client.put("clips?name=other.mp4", content=night.read_bytes()).status_code == 409
    page.route("**/state", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    site.flowing.set()
    page.unroute("**/state")
    expect(page.locator("#download")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#folder")).to_have_text(str(site.results))
    first = (site.results / "night.unmurk.mp4").read_bytes()

    clip = site.client.get("state").json()["clip"]
    site.client.delete(f"clips/{clip['id']}/result")  # Cancel, just too late
    drop(page, "night.mp4", night.read_bytes())
    expect(page.locator("#run")).to_be_visible()
    previewed(page)
    page.locator("#run").click()
    expect(page.locator("#results a")).to_have_text(["night.unmurk.mp4", "night (2).unmurk.mp4"])
    assert site.client.get(f"results/{clip['result']['id']}").content == first
    assert (site.results / "night.unmurk.mp4").read_bytes() == first


def test_scripts_are_scripts_whatever_the_system_calls_them(request):
    mimetypes.add_type("text/plain", ".js")
    assert request.getfixturevalue("site").client.get("main.js").headers["content-type"].startswith("text/javascript")


def test_it_works_from_the_keyboard_and_takes_stills(page, tmp_path):
    Image.new("RGB", (100, 60), (10, 100, 110)).save(tmp_path / "dive.png")
    expect(page.locator("#choose")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    chooser.value.set_files(tmp_path / "dive.png")
    previewed(page)
    expect(page.get_by_role("radio", name="Underwater")).to_be_checked()
    page.locator("#picture").focus()
    for key in ("Tab", "End"):
        page.keyboard.press(key)
    assert page.evaluate(LEVELS) == pytest.approx([100, 100], abs=1)
    for key in ("Tab", "Space"):
        page.keyboard.press(key)
    assert sum(page.evaluate(LEVELS)) / 2 * page.evaluate("picture.width") == pytest.approx(100 * 100, rel=0.02)
    for key in ("Tab", "ArrowUp", "Tab", "ArrowLeft", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#download")).to_be_focused()
    result = page.request.get(page.url + "state").json()["clip"]["result"]
    assert (result["verb"], result["strength"], result["name"]) == ("dark", 0.95, "dive.unmurk.png")


def test_a_bad_file_is_named_and_not_kept(page, site):
    drop(page, "notes.mp4", b"")
    expect(page.get_by_role("alert")).to_have_text("notes.mp4: the file is empty")
    assert not list(site.folder.glob("*/*"))


def test_the_server_keeps_to_its_own_page_files_and_limit(site, night):
    client = site.client
    assert "default-src 'self'" in client.get("").headers["content-security-policy"]
    assert client.get("state", headers={"Host": "elsewhere.invalid"}).status_code == 403
    assert client.put("clips?name=a", content=b"1", headers={"Origin": "http://elsewhere.invalid"}).status_code == 403
    for path in ("../state", "../wrong/state", "%2e%2e/app.py", "docs"):
        assert client.get(path).status_code == 404
    assert client.put("clips?name=a.mp4", content=bytes(LIMIT + 1)).status_code == 413
    assert client.put("clips", params={"name": "../../up.mp4"}, content=night.read_bytes()).status_code == 204
    assert [file.name for file in site.folder.rglob("*.mp4")] == ["input.mp4"]
    assert client.get("clips/earlier/preview").status_code == 409


@pytest.mark.skipif(os.name == "nt", reason="it cannot send these signals")
def test_the_command_cleans_up_when_it_is_stopped(tmp_path, night):
    (folder := tmp_path / "temporary").mkdir()
    command, environment = [sys.executable, "-m", "unmurk", "ui", "--no-browser"], os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment) as ui:
        try:
            address = ui.stdout.readline().strip()
            httpx.put(address + "clips?name=a.mp4", content=night.read_bytes(), trust_env=False, timeout=60)
            assert address.startswith("http://127.0.0.1:") and list(folder.rglob("input.mp4"))
        finally:
            ui.send_signal(signal.SIGTERM)
        assert "Traceback" not in ui.communicate()[1]
    assert not list(folder.glob("unmurk*"))
