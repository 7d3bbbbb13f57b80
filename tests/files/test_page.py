"""One clip on the page, and what goes wrong with it."""

import errno
import re
from threading import Semaphore

import pytest
from filekit import H264, PICTURE, ffmpeg, frame_times, source
from pagekit import button, colour, drop, gain, preview, settled, statuses
from PIL import Image
from playwright.sync_api import expect

from unmurk.jobs import job

pytest_plugins = ["pagekit"]
pytestmark = pytest.mark.usefixtures("method")
RESTORE = "Restore the whole file"
PHONE = {"viewport": {"width": 380, "height": 700}, "has_touch": True}


def test_a_result_stays_with_its_label_and_a_reload_keeps_controls_and_picture_in_step(page, site, night):
    preview(page, night, "<b>night & day.mp4")
    expect(page.locator("#about")).to_have_text("<b>night & day.mp4 · 96×64 · 1 s")
    expect(page.get_by_role("radio", name="Dark")).to_be_checked()
    expect(page.locator("#estimate")).to_contain_text("About")
    page.locator("#wipe").fill("100")
    even = gain(page)
    page.locator("#wipe").fill("50")
    assert gain(page) / even == pytest.approx(2, rel=0.04)

    page.get_by_label("Strength").fill("0.5")
    button(page, RESTORE).click()
    expect(statuses(page)).to_contain_text("Finished")
    page.get_by_role("radio", name="Underwater").click()
    page.wait_for_function("() => estimate.textContent.startsWith('About')")
    page.reload()
    settled(page)
    expect(page.get_by_role("radio", name="Underwater")).to_be_checked()
    expect(page.get_by_label("Strength")).to_have_value("0.5")
    assert gain(page) / even == pytest.approx(1.25, rel=0.04)
    expect(page.locator("#jobs .label")).to_have_text("Dark · strength 50%")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename.endswith("night & day.unmurk.mp4")
    assert len(frame_times(download.value.path())) == 25
    assert site.written() == ["_b_night & day.unmurk.mp4"]


def test_a_double_click_is_one_action_and_a_cancelled_run_resumes(page, site, method, night):
    preview(page, night)
    method.flowing.clear()
    button(page, RESTORE).dblclick(delay=60)
    expect(statuses(page)).to_contain_text(["40%, "])
    button(page, "Cancel").dblclick(delay=60)
    expect(statuses(page)).to_have_text(["Cancelled"])
    button(page, "Resume").dispatch_event("click", {"detail": 2})  # wherever the second click lands
    page.get_by_label("Strength").fill("1")
    settled(page)
    assert [one["status"] for one in site.state()["jobs"]] == ["cancelled"]
    method.starts.clear()
    method.flowing.set()
    button(page, "Resume").click()
    expect(statuses(page)).to_contain_text(["Finished"])
    assert method.starts == [10, 20] and site.written() == ["night.unmurk.mp4"]


def test_darks_three_stages_fill_one_bar(page, method, night):
    preview(page, night)
    turns, bar = Semaphore(0), page.locator("#jobs progress")

    def learn(report):
        for stage in "sampling", "learning":
            report(stage, 8, 8, "steps")
            assert turns.acquire(timeout=180)

    method.learn = learn
    method.flowing.clear()
    button(page, RESTORE).click()
    for share in 0.1, 0.15, 0.49:
        page.wait_for_function(f"() => Math.abs(jobs.querySelector('progress')?.value - {share}) < 0.001")
        turns.release()
    expect(bar).to_have_count(1)
    expect(statuses(page)).to_have_text([re.compile(r"4[89]%, \d+ (s|min) left")])
    method.flowing.set()
    expect(statuses(page)).to_contain_text(["Finished"])


def test_nothing_is_restored_while_a_file_opens_and_the_new_clip_gets_a_fresh_view(page, site, night, tmp_path):
    page.emulate_media(reduced_motion="no-preference")
    page.reload()
    expect(page.locator("#welcome")).to_be_visible()
    ramp = "color=s=1600x64:r=25:d=0.4,format=yuv420p,geq=lum=20+X/30:cb=128:cr=128"
    preview(page, ffmpeg(f"-f lavfi -i {ramp} {H264}", tmp_path / "wide.mp4"))
    button(page, "Pause").click()
    button(page, "Zoom to 100%").click()
    middle = colour(page, (0.3, 0.48, 0.4, 0.52))[1]
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    assert colour(page, (0.3, 0.48, 0.4, 0.52))[1] - middle == pytest.approx(180 / 30 * 255 / 219, abs=1.5)

    held = []
    page.route("**/clips?*", lambda route: held.append(route))
    with page.expect_request("**/clips?*"):
        drop(page, {"night.mp4": night.read_bytes()})
    expect(page.locator("#opening")).to_contain_text("Opening night.mp4")
    expect(button(page, RESTORE)).to_be_disabled()
    held[0].continue_()
    expect(page.locator("#about")).to_contain_text("night.mp4")
    expect(button(page, RESTORE)).to_be_enabled()
    expect(button(page, "Zoom to 100%")).to_have_attribute("aria-pressed", "false")
    expect(button(page, "Pause")).to_be_visible()
    expect(page.locator("#now")).not_to_have_text("0:00.0")
    assert not site.state()["jobs"]


def test_damage_is_told_at_once_and_tracks_that_are_left_out_get_one_note(page, site, night, tmp_path, monkeypatch):
    drop(page, {"notes.mp4": b""})
    expect(page.get_by_role("alert")).to_contain_text("notes.mp4: the file is empty")
    assert not list(site.results.glob("*/*/*"))
    whole = ffmpeg(f"{source(night)} -c copy -movflags +faststart", tmp_path / "whole.mp4").read_bytes()
    drop(page, {"short.mp4": whole[: len(whole) * 4 // 5]})
    expect(page.locator("#damage")).to_be_visible()
    assert not site.state()["jobs"]

    # As an iPhone has them; FFmpeg cannot make such a file.
    tracks = [f"track {n} (data, Core Media Metadata): FFmpeg cannot write this kind of data" for n in (2, 3, 4)]
    monkeypatch.setattr(job.VideoWriter, "left_out", tracks)
    preview(page, night)
    expect(page.locator("#damage")).to_be_hidden()
    button(page, RESTORE).click()
    expect(page.locator(".notes")).to_have_text("Left out 3 data tracks: FFmpeg cannot write this kind of data")
    expect(page.get_by_role("link", name="Download")).to_be_in_viewport(ratio=1)


def test_a_full_disk_is_named_plainly_and_the_work_can_be_tried_again(page, site, method, night):
    method.error = OSError(errno.ENOSPC, "No space left on device")
    preview(page, night)
    expect(page.locator("#waiting-text")).to_have_text(
        "The preview failed. Cannot write a temporary file: the disk is full"
    )
    button(page, RESTORE).click()
    expect(statuses(page)).to_have_text(["Cannot write night.unmurk.mp4: the disk is full"])
    method.error = None
    page.locator("#waiting").get_by_text("Try again").click()
    expect(page.locator("#waiting")).to_be_hidden()
    page.locator("#jobs").get_by_text("Try again").click()
    expect(statuses(page)).to_contain_text(["Finished"])
    assert site.written() == ["night.unmurk.mp4"]


def test_it_recovers_from_silence_and_an_old_tab_says_that_the_server_was_restarted(page, site, method, night):
    preview(page, night)
    method.flowing.clear()
    button(page, RESTORE).click()
    expect(statuses(page)).to_contain_text(["40%"])
    page.route("**/state", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    method.flowing.set()
    page.unroute("**/state")
    expect(page.get_by_role("link", name="Download")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#folder")).to_have_text(str(site.results))

    site.stop()
    site.start()
    button(page, RESTORE).click()
    expect(page.get_by_role("alert")).to_contain_text("was started again, and has a new address")
    page.reload()
    expect(page.locator("body")).to_contain_text("was started again, and has a new address")


@pytest.mark.parametrize("page", [PHONE], indirect=True, ids=["phone"])
def test_a_small_window_keeps_picture_and_errors_in_sight_and_scrolls_by_a_swipe(page, night):
    preview(page, night)
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    fingers = page.context.new_cdp_session(page)
    for kind, y in ("touchStart", 280), *(("touchMove", y) for y in range(260, 60, -40)), ("touchEnd", None):
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 80, "y": y}] if y else []})
    page.wait_for_function("() => scrollY > 100")
    expect(page.locator("#wipe")).to_have_value("50")
    page.get_by_label("Contrast").tap()
    for part in page.get_by_label("Contrast"), page.locator("#picture"):
        expect(part).to_be_in_viewport(ratio=0.99)
    page.locator("#kept").scroll_into_view_if_needed()
    drop(page, {"notes.mp4": b""})
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)


def test_it_works_from_the_keyboard_and_takes_photographs(page, site, tmp_path):
    Image.new("RGB", (100, 60), (10, 100, 110)).save(tmp_path / "dive.png")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    chooser.value.set_files(tmp_path / "dive.png")
    expect(page.get_by_role("radio", name="Underwater")).to_be_checked()
    settled(page)
    expect(page.locator("#timeline")).to_be_hidden()
    page.locator("#picture").focus()
    for key in ("Tab", "End"):
        page.keyboard.press(key)
    assert colour(page, (0, 0.45, 1, 0.55)) == pytest.approx([10, 100, 110], abs=1)
    for key in ("Tab", "Tab", "ArrowRight", "Tab", "ArrowLeft"):
        page.keyboard.press(key)
    for _ in range(20):
        if not page.evaluate("document.activeElement == run"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#jobs b")).to_have_text("dive.unmurk.png")
    expect(page.locator("#jobs .label")).to_have_text("Dark · strength 95%")


def test_a_clip_that_needs_nothing_is_restored_only_once_something_is_chosen(page, tmp_path):
    preview(page, ffmpeg(f"{PICTURE} {H264}", tmp_path / "fine.mp4"))
    expect(page.locator("#reason")).to_contain_text("It needs nothing")
    expect(button(page, RESTORE)).to_be_disabled()
    page.get_by_label("Warmth").fill("0.2")
    button(page, RESTORE).click()
    expect(page.locator("#jobs .label")).to_have_text("Colour only · warmth +20")
