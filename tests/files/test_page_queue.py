"""The page's queue, what it stores, and who may use its server."""

import json
import mimetypes
import os
import signal
import subprocess
import sys
from itertools import pairwise

import httpx
import pytest
from filekit import H264, PICTURE, ffmpeg, frame_times, source
from pagekit import LIMIT, Site, button, drop, statuses
from PIL import Image
from playwright.sync_api import expect

from unmurk.errors import UnmurkError
from unmurk.web.progress import Progress
from unmurk.web.studio import Studio

pytest_plugins = ["pagekit"]
pytestmark = pytest.mark.usefixtures("method")


def are(*wanted):
    return lambda state: tuple(job["status"] for job in state["jobs"]) == wanted


def held_up(state):
    return any(job["share"] == 0.4 for job in state["jobs"])


def test_a_dropped_folder_is_restored_after_the_tab_is_closed(page, site, method, night, tmp_path):
    (inner := tmp_path / "Day 1" / "deep").mkdir(parents=True)
    for name in ("a.mp4", "deep/a.mp4", "a.LRV", "a.unmurk.mp4", ".hidden.mp4"):
        (inner.parent / name).write_bytes(night.read_bytes())
    ffmpeg(f"{PICTURE} {H264}", inner.parent / "fine.mp4")
    mouse, data = page.context.new_cdp_session(page), {"items": [], "files": [str(inner.parent)]}
    for kind in ("dragEnter", "dragOver", "drop"):
        mouse.send(
            "Input.dispatchDragEvent", {"type": kind, "x": 99, "y": 99, "data": data | {"dragOperationsMask": 1}}
        )
    expect(page.locator("#notice")).to_contain_text("a.LRV, a.unmurk.mp4.")
    drop(page, {"b.mp4": night.read_bytes(), "b.THM": b"1", "broken.mp4": b"", "c.mp4": night.read_bytes()})
    expect(page.locator("#notice")).to_contain_text(": b.THM.")
    expect(page.get_by_role("alert")).to_contain_text("broken.mp4: the file is empty")
    expect(page.locator("#clips small")).to_have_text(["Dark", "Dark", "Needs nothing", "Dark", "Dark"])
    button(page, "Remove c.mp4").click()
    method.flowing.clear()
    button(page, "Restore 3 of 4").click()
    expect(page.locator("#notice")).to_contain_text("need nothing: Day 1/fine.mp4")
    expect(statuses(page)).to_contain_text(["40%", "Waiting", "Waiting"])
    button(page, "Cancel").last.click()
    expect(page.locator("#tally")).to_have_text("0 of 3 finished, 1 cancelled")
    button(page, "Resume").click()
    expect(page.locator("#tally")).to_have_text("0 of 3 finished")
    page.close()
    method.flowing.set()
    site.until(are("done", "done", "done"))
    assert site.written() == ["Day 1/a.unmurk.mp4", "Day 1/deep/a.unmurk.mp4", "b.unmurk.mp4"]


def test_the_queue_carries_on_after_a_restart_with_its_settings_and_its_work(site, method, night):
    client, first = site.client, site.open(night, "a.mp4")
    client.put(f"{first}/lut?name=log.cube", content=b"LUT_1D_SIZE 2\n0 0 0\n1 1 0.9\n").raise_for_status()
    client.patch(f"{first}/choices", json={"warmth": 0.3, "white": "0.5,0.5@0"})
    site.open(night, "b.mp4")
    site.open(night, "c.mp4")
    client.post(f"{first}/share")
    method.flowing.clear()
    client.post("jobs")
    site.open(night, "never queued.mp4")
    client.post(f"jobs/{site.until(held_up)['jobs'][2]['id']}/cancel")
    site.stop()
    [stored] = site.results.glob(".unmurk-queue-*/queue.json")
    assert json.loads(stored.read_text())["format"] == 1 and len(list(stored.parent.glob("*/input.mp4"))) == 3

    method.starts.clear()
    method.flowing.set()
    site.start()
    jobs = site.until(are("done", "done", "cancelled"))["jobs"]
    assert [(job["choices"]["warmth"], job["choices"]["lut"]) for job in jobs] == [(0.3, "log.cube")] * 3
    assert [bool(job["choices"]["white"]) for job in jobs] == [True, False, False]
    site.until(lambda state: state["clip"]["picture"])
    assert sorted(method.starts) == [0, 0, 10, 10, 20, 20]  # the preview, all of the second, and the rest of the first
    assert len(frame_times(site.results / "a.unmurk.mp4")) == 25
    site.client.post(f"jobs/{jobs[2]['id']}/remove")
    site.stop()
    assert sorted(path.name for path in site.results.iterdir()) == ["a.unmurk.mp4", "b.unmurk.mp4"]


def test_no_result_is_deleted_or_replaced(site, method, night):
    client, clip = site.client, site.open(night)
    for _ in range(2):
        client.post(f"{clip}/jobs/restore")
    [job] = site.until(are("done"))["jobs"]
    first = (site.results / "night.unmurk.mp4").read_bytes()
    client.post(f"jobs/{job['id']}/cancel")  # just too late
    assert client.get(f"jobs/{job['id']}/result").content == first
    client.delete(clip)
    client.post(f"jobs/{job['id']}/remove")

    clip = site.open(night)
    method.flowing.clear()
    client.post(f"{clip}/jobs/restore")
    [job] = site.until(held_up)["jobs"]
    assert "cancel it first" in client.delete(clip).json()["detail"]
    client.post(f"jobs/{job['id']}/cancel")
    (site.results / "night (2).unmurk.mp4").write_text("put here meanwhile")
    method.flowing.set()
    client.post(f"jobs/{job['id']}/resume")
    site.until(are("done"))
    assert site.written() == ["night (2).unmurk.mp4", "night (3).unmurk.mp4", "night.unmurk.mp4"]
    assert (site.results / "night (2).unmurk.mp4").read_text() == "put here meanwhile"
    assert (site.results / "night.unmurk.mp4").read_bytes() == first


@pytest.mark.parametrize(("verb", "stacked"), [("dark", True), ("water", False)])
def test_a_still_is_upright_and_is_stacked_where_noise_is_removed(site, night, tmp_path, verb, stacked):
    clip = site.open(ffmpeg(f"{source(night)} -t 0.2 -c copy -metadata:s:v rotate=90", tmp_path / "turned.mp4"))
    site.client.patch(f"{clip}/choices", json={"verb": verb})
    site.client.post(f"{clip}/jobs/still?at=0.09")
    assert site.until(lambda state: state["jobs"][0]["status"] in ("done", "failed"))["jobs"][0]["problem"] is None
    still = site.results / "turned at 0m00.08s.unmurk.png"
    assert Image.open(still).size == (64, 96) and (b"stacked" in still.read_bytes()) == stacked


def test_loaded_settings_may_ask_for_a_folder_of_frames(site, night):
    clip = site.open(night, "Plongée 1.2.mp4")
    site.client.put(f"{clip}/settings?name=a.toml", content=b'format = 1\n[output]\nframes = "png"')
    site.client.post(f"{clip}/jobs/restore")
    assert site.until(lambda state: state["jobs"][0]["status"] in ("done", "failed"))["jobs"][0]["problem"] is None
    assert len(list(site.results.glob("Plongée 1.2.unmurk/*.png"))) == 25


def test_two_servers_share_a_results_folder_but_not_a_queue(site, method, night):
    method.flowing.clear()
    site.client.post(f"{site.open(night)}/jobs/restore")
    site.until(held_up)
    (other := Site(site.results, site.temporary)).start()
    assert other.state()["jobs"] == []
    method.flowing.set()
    site.until(are("done"))
    method.flowing.clear()
    other.client.post(f"{other.open(night, 'other.mp4')}/jobs/restore")
    other.until(held_up)
    other.close()
    method.flowing.set()
    site.stop()
    site.start()  # the queue that was left is found, though it is not the first
    site.until(are("done"))
    assert site.written() == ["night.unmurk.mp4", "other.unmurk.mp4"]


def test_the_verb_follows_the_suggestion_through_a_lut_until_one_is_chosen(site, night):
    client, clip = site.client, site.open(night)

    def verb_after(method, part, **body):
        client.request(method, f"{clip}/{part}", **body).raise_for_status()
        return site.state()["clip"]["choices"]["verb"]

    lift = b"LUT_1D_SIZE 2\n0.4 0.4 0.4\n1 1 1\n"
    assert verb_after("PUT", "lut?name=lift.cube", content=lift) == "none"
    assert verb_after("DELETE", "lut") == "dark"
    assert verb_after("PUT", "settings?name=a.toml", content=b'format = 1\nverb = "dark"') == "dark"
    assert verb_after("PUT", "lut?name=lift.cube", content=lift) == "dark"


@pytest.mark.parametrize(("text", "cause"), [('{"format": 2}', "newer unmurk"), ('{"format": 1, "jobs": [', "damaged")])
def test_a_queue_that_cannot_be_read_is_named_and_kept(tmp_path, text, cause):
    (stored := tmp_path / ".unmurk-queue-1" / "queue.json").parent.mkdir()
    stored.write_text(text)
    with pytest.raises(UnmurkError, match=cause):
        Studio(tmp_path)
    assert stored.read_text() == text


@pytest.mark.parametrize("expected", [100, None])
def test_darks_three_stages_fill_one_bar_and_the_time_counts_down(monkeypatch, expected):
    now, seen = 0, []
    monkeypatch.setattr("unmurk.web.progress.monotonic", lambda: now)
    progress = Progress(expected)
    for stage, seconds in ("sampling", 8), ("learning", 12), ("restoring", 80):
        progress.report(stage, 0, seconds, "steps")
        for done in range(1, seconds + 1):
            now += 1
            progress.report(stage, done, seconds, "steps")
            seen.append((progress.share, progress.seconds_left))
    shares, left = zip(*seen, strict=True)
    assert all(one < next for one, next in pairwise(shares)) and shares[-1] == 1
    assert left[20:] == pytest.approx(range(79, -1, -1))
    assert left[:20] == (tuple(range(99, 79, -1)) if expected else (None,) * 20)


def test_scripts_are_scripts_whatever_the_system_calls_them(request):
    mimetypes.add_type("text/plain", ".js")
    assert request.getfixturevalue("site").client.get("main.js").headers["content-type"].startswith("text/javascript")


def test_the_server_keeps_to_its_own_page_files_and_limit(site, night):
    client = site.client
    assert "default-src 'self'" in client.get("").headers["content-security-policy"]
    assert client.get("state", headers={"Host": "elsewhere.invalid"}).status_code == 403
    assert client.put("clips?name=a", content=b"1", headers={"Origin": "http://elsewhere.invalid"}).status_code == 403
    for path in ("../state", "../wrong/state", "%2e%2e/app.py", "docs"):
        assert client.get(path).status_code == 404
    for content in bytes(LIMIT + 1), iter([bytes(LIMIT), b"1"]):
        assert client.put("clips?name=a.mp4", content=content).status_code == 413
    assert client.post("clips/earlier/show").status_code == 409
    clip = site.open(night, "../../up.mp4")
    assert [file.name for file in site.results.rglob("*.mp4")] == ["input.mp4"]
    for edits in {"input_lut": str(night)}, {"verb": "water", "enhancer": "mine:enhance"}, {"strength": 2}, {"verb": 1}:
        assert client.patch(f"{clip}/choices", json=edits).status_code == 400
    assert "ends at 1.00 s" in client.post(f"{clip}/moment?at=9").json()["detail"]
    client.post(f"{clip}/jobs/restore")
    site.until(are("done"))
    assert site.written() == ["up.unmurk.mp4"]


@pytest.mark.skipif(os.name == "nt", reason="it cannot send these signals")
def test_the_command_cleans_up_when_it_is_stopped(tmp_path, night):
    (folder := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "unmurk", "ui", "--no-browser", "--results", tmp_path / "results"]
    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment) as ui:
        try:
            address = ui.stdout.readline().strip()
            httpx.put(address + "clips?name=a.mp4", content=night.read_bytes(), trust_env=False, timeout=180)
            assert address.startswith("http://127.0.0.1:") and list(tmp_path.glob("results/*/*/input.mp4"))
        finally:
            ui.send_signal(signal.SIGTERM)
        assert "Traceback" not in ui.communicate()[1]
    assert not list(folder.glob("unmurk*")) and not list(tmp_path.glob("results/*"))
