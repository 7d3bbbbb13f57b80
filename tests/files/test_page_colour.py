"""The page's colour controls and timeline, with the real verbs."""

import tomllib

import numpy as np
import pytest
from filekit import H264, ffmpeg, shown
from pagekit import button, colour, drop, preview, settled, statuses
from PIL import Image
from playwright.sync_api import expect

from unmurk.stages.grade.cube import read_cube

pytest_plugins = ["pagekit"]
SLATE, WATER = (5, 5, 11, 11), (12, 4, 16, 12)  # left, top, right and bottom, in sixteenths of the picture
HALF_BLUE = b"LUT_1D_SIZE 2\n0 0 0\n1 1 0.5\n"


@pytest.fixture
def dive(tmp_path):
    """A pale slate in blue-green water."""
    scene = "color=0x1e6e82:s=96x64:r=25:d=0.6,drawbox=24:16:48:32:0x5a968c:fill,drawbox=0:0:12:64:0x0a3246:fill"
    return ffmpeg(f"-f lavfi -i {scene} {H264}", tmp_path / "dive.mp4")


def place(page, x, y):
    """Of the picture, in shares of the canvas, which is as wide as it."""
    box = page.locator("#picture").bounding_box()
    return x, 0.5 + (y - 0.5) * box["width"] * 64 / 96 / box["height"]


def on_screen(page, part):
    left, top, right, bottom = np.divide(part, 16).tolist()
    return np.array(colour(page, (*place(page, left, top), *place(page, right, bottom))))


def in_file(path, part):
    left, top, right, bottom = part
    return shown(path)[0, :, top:bottom, left:right].mean((1, 2))


def pick(page, x, y):
    button(page, "Pick white").click()
    box, (x, y) = page.locator("#picture").bounding_box(), place(page, x, y)
    page.locator("#picture").click(position={"x": x * box["width"], "y": y * box["height"]})
    settled(page)


def test_the_controls_need_no_new_preview_and_show_what_the_run_writes(page, site, dive):
    preview(page, dive)
    page.locator("#wipe").fill("0")
    first, plain = site.state()["clip"]["picture"]["id"], on_screen(page, WATER)
    page.get_by_label("Strength").fill("0.4")
    settled(page)
    assert np.ptp(on_screen(page, SLATE)) > 15
    pick(page, 0.5, 0.5)
    assert np.ptp(on_screen(page, SLATE)) < 4
    for name, value in {"Exposure": 0.5, "Warmth": 0.4, "Tint": -0.3, "Saturation": 1.3, "Contrast": 1.2}.items():
        last = on_screen(page, WATER)
        page.get_by_label(name).fill(str(value))
        settled(page)
        assert abs(on_screen(page, WATER) - last).max() > 1.5, name
    assert site.state()["clip"]["picture"]["id"] == first

    button(page, "Restore the whole file").click()
    button(page, "Save look as LUT").click()
    expect(statuses(page)).to_contain_text(["Finished"] * 2)
    lut = read_cube(site.results / "dive.unmurk.cube")
    for part in SLATE, WATER:
        written = in_file(site.results / "dive.unmurk.mp4", part)
        assert abs(on_screen(page, part) - written).max() < 4
        assert abs(255 * lut(in_file(dive, part) / 255) - written).max() < 4
    button(page, "Reset").click()
    expect(page.get_by_label("Strength")).to_have_value("1")
    settled(page)
    assert abs(on_screen(page, WATER) - plain).max() < 1


def test_darks_exposure_shows_at_once_and_is_then_refined(page, site, night):
    preview(page, night)
    page.locator("#wipe").fill("0")
    first, plain = site.state()["clip"]["picture"]["id"], on_screen(page, SLATE).mean()
    page.route("**/previews/*", lambda route: held.append(route))
    held = []
    with page.expect_request("**/previews/*"):
        page.get_by_label("Exposure").fill("-1")
    at_once = on_screen(page, SLATE).mean()
    page.unroute_all(behavior="ignoreErrors")
    settled(page)
    assert site.state()["clip"]["picture"]["id"] != first
    assert at_once == pytest.approx(plain * 2 ** (-1 / 2.2), rel=0.03)
    assert on_screen(page, SLATE).mean() == pytest.approx(at_once, rel=0.1)


def test_settings_and_a_lut_are_saved_and_loaded_but_no_named_file_is_opened(page, site, dive, tmp_path):
    preview(page, dive)
    given = on_screen(page, (2, 4, 4, 12))
    (lut := tmp_path / "log.cube").write_bytes(HALF_BLUE)
    text = f'format = 1\nverb = "water"\nwarmth = 0.25\nseed = 7\ninput_lut = "{lut.as_posix()}"\n'
    drop(page, {"reef.toml": f'{text}look_from = "{dive.as_posix()}"'.encode("utf-16")})
    expect(page.locator("#notice")).to_contain_text("never opens a file that settings name")
    expect(page.get_by_label("Warmth")).to_have_value("0.25")
    expect(page.locator("#others")).to_have_text("Also from the settings file: seed 7.")
    expect(page.locator("#lut")).to_be_hidden()

    drop(page, {"bad.cube": b"LUT_1D_SIZE 2\n0 0 0\n1 one 1\n"})
    expect(page.get_by_role("alert")).to_contain_text("bad.cube, line 3")
    page.locator("#lut-file").set_input_files(lut)
    expect(page.locator("#lut")).to_have_text("log.cube")
    settled(page)
    assert on_screen(page, (2, 4, 4, 12)) == pytest.approx(given * [1, 1, 0.5], abs=3)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save settings").click()
    saved = tomllib.loads(download.value.path().read_text())
    assert download.value.suggested_filename == "dive.toml"
    assert (saved["warmth"], saved["seed"], saved["input_lut"], "look_from" in saved) == (0.25, 7, "log.cube", False)

    drop(page, {"code.toml": b'format = 1\nverb = "water"\nenhancer = "mine:enhance"'})
    expect(page.get_by_role("alert")).to_contain_text("code.toml: enhancer would run code")


def test_the_timeline_previews_any_moment_keeps_white_and_saves_a_still(page, site, tmp_path):
    rising = "color=s=96x64:r=5:d=8,format=gbrp,geq=r=90+10*T+X/8:g=100+10*T+X/8:b=110+10*T+X/8"
    preview(page, ffmpeg(f"-f lavfi -i {rising} {H264}", tmp_path / "rising.mp4"))
    page.get_by_role("radio", name="Nothing").click()
    page.locator("#wipe").fill("0")
    page.wait_for_function("() => [...thumbnails.children].filter((one) => one.naturalWidth).length == 12")

    def move(time, within=3):
        page.get_by_label("The moment to preview").fill(str(time))
        page.wait_for_function("() => poster.hidden")
        settled(page)
        expect(page.locator("#now")).to_have_text(f"0:0{time:.1f}")
        green = "picture.getContext('2d').getImageData(picture.width / 2, picture.height / 2, 1, 1).data[1]"
        page.wait_for_function(f"() => Math.abs({green} - {106 + 10 * time}) < {within}")

    move(0)
    move(1.2)
    pick(page, 0.5, 0.5)
    assert site.state()["clip"]["choices"]["white"].endswith("@1.2000")
    move(6, within=7)  # white's gains take 4 levels of green
    assert np.ptp(on_screen(page, SLATE)) < 10  # it was 20, and the gains of a darker moment overshoot a little
    button(page, "Save still").click()
    expect(page.locator("#jobs b")).to_have_text("rising at 0m06.00s.unmurk.png")
    still = np.asarray(Image.open(site.results / "rising at 0m06.00s.unmurk.png").convert("RGB"))[20:44, 30:66]
    assert still.mean((0, 1)) == pytest.approx(on_screen(page, SLATE), abs=3)


def test_a_place_that_cannot_be_white_is_refused(site, tmp_path):
    Image.new("RGB", (64, 48), (0, 0, 0)).save(tmp_path / "black.png")
    clip = site.open(tmp_path / "black.png")
    site.until(lambda state: state["clip"]["picture"])
    assert "too dark" in site.client.patch(f"{clip}/choices", json={"white": "0.5,0.5@0"}).json()["detail"]
    assert site.state()["clip"]["choices"]["white"] is None
