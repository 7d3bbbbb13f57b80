import numpy as np
import pytest
from colourkit import LUMA, SLATE, cast_of_slate, plain_grade, scene
from hypothesis import given
from hypothesis import strategies as st
from kernelkit import LAYOUTS, enlarged, random, stored

import unmurk
from unmurk import Dark, Deflicker, UnmurkError, Water
from unmurk.frames import Frame
from unmurk.runtime import running
from unmurk.stage import Scope
from unmurk.stages.grade.grade import Grade
from unmurk.stages.grade.stages import graded
from unmurk.stages.learned import Learned
from unmurk.stages.verbs import verb_for

SHARE, FACTOR = st.floats(-1, 1), st.floats(0, 2)
GRADES = st.builds(Deflicker, exposure=st.floats(-3, 3), warmth=SHARE, tint=SHARE, saturation=FACTOR, contrast=FACTOR)
LOOK = {"warmth": 0.4, "tint": -0.3, "saturation": 1.3, "contrast": 1.2}


def through(rgb, settings):
    frame = Frame.from_rgb(np.float32(rgb))
    return Grade.of(settings).applied(frame, frame, 1).rgb()


@pytest.mark.parametrize(
    ("controls", "before", "after"),
    [
        ({"exposure": -1}, [0.5] * 3, [0.3649] * 3),  # half the light
        ({"exposure": 1}, [0.1] * 3, [0.1370] * 3),
        ({"exposure": 1}, [0.9] * 3, [0.9659] * 3),  # 1.233 without the shoulder
        ({"exposure": 3, "warmth": 1}, [1] * 3, [1] * 3),
        ({"warmth": 1}, [0.2] * 3, [0.2282, 0.1950, 0.1666]),
        ({"tint": 1}, [0.2] * 3, [0.2232, 0.1907, 0.2232]),
        ({"saturation": 0}, [1, 0, 0], [0.2126] * 3),
        ({"saturation": 2}, [0.51, 0.5, 0.5], [0.5179, 0.4979, 0.4979]),
        ({"contrast": 2}, [0, 0.46, 0.73], [0, 0.46, 0.8682]),
        ({"contrast": 0.5}, [0, 0.46, 1], [0.23, 0.46, 0.73]),
    ],
)
def test_worked_values(controls, before, after):
    assert through(np.reshape(before, (3, 1, 1)), Deflicker(**controls)).ravel() == pytest.approx(after, abs=2e-4)


@given(GRADES)
def test_it_follows_its_formula_and_never_clips(settings):
    rgb = np.concatenate([random(3, 9, 11), random(3, 9, 11, seed=1).round()], 1)
    result = through(rgb, settings)
    assert abs(result - plain_grade(rgb, Grade.of(settings))).max() < 1e-3
    assert result.min() > -2e-4 and result.max() < 1 + 2e-4


@given(GRADES, LAYOUTS)
def test_subsampled_frames_keep_their_fine_luma(settings, layout):
    frame = stored(0.1 + 0.4 * enlarged(random(3, 2, 2), (33, 47)) + 0.3 * random(1, 33, 47), layout, None)
    grade = Grade.of(settings)
    wanted = np.tensordot(LUMA, plain_grade(frame.rgb(), grade), 1)
    assert abs(grade.applied(frame, frame, 1).luma() - wanted).mean() < 0.006


@pytest.mark.parametrize(
    ("kind", "others"),
    [
        (Dark, {"preset": "fast"}),
        (Dark, {"preset": "fast", "strength": 0.6}),
        (Water, {}),
        (Water, {"strength": 0}),
        (Deflicker, {}),
    ],
)
def test_it_comes_last_in_every_verb(kind, others):
    frames = scene(frames=3) * np.float32(0.3 if kind is Dark else 0.8)
    settings = kind(**others, **LOOK, exposure=-0.5)
    before = unmurk.restore_frames(frames, kind(**others, exposure=-0.5 if kind is Dark else 0))[1].transpose(2, 0, 1)
    after = unmurk.restore_frames(frames, settings)[1].transpose(2, 0, 1)
    unclipped = (before.min(0) > 0) & (before.max(0) < 1)
    assert abs(after - plain_grade(before, Grade.of(settings)))[:, unclipped].mean() < 0.001
    assert abs(after - before).mean() > 0.02


@pytest.mark.parametrize("kind", [Dark, Water, Deflicker])
def test_no_stage_that_touches_pixels_is_added(kind):
    with running(kind()) as runtime:
        scope = Scope((48, 64), 30, 100, 100, 100, runtime)
        stages = verb_for(kind(), scope).stages(Learned())
    assert graded(stages, kind(), scope, None) == stages
    with_grade = graded(stages, kind(**LOOK), scope, None)
    assert [stage for stage in with_grade if stage.reads_pixels] == [stage for stage in stages if stage.reads_pixels]


def test_bars_stay_black():
    frames = scene()
    frames[:, :8] = 0
    assert unmurk.restore_frames(frames, Deflicker(contrast=0.5, strength=0.5))[:, :7].max() < 0.001


@pytest.mark.parametrize(
    "settings",
    [
        Dark(preset="fast", white=SLATE),
        Water(white=f"{SLATE}@0.1", exposure=0.5, contrast=1.3, saturation=1.5),
        Water(white=SLATE, strength=0.4),
        Deflicker(white=f"{SLATE}@0.1", preset="paper", steps=1, saturation=2),
    ],
)
def test_white_makes_its_place_neutral(settings):
    frames = scene(frames=4)
    frames[:, 28:44, 8:24, 2] *= 0.7  # or the verb's own balance would do it
    plain = type(settings)(**vars(settings) | {"white": None})
    assert cast_of_slate(unmurk.restore_frames(frames, plain)).min() > 0.08
    assert cast_of_slate(unmurk.restore_frames(frames, settings)).max() < 0.02


def test_white_holds_for_its_shot_alone(monkeypatch):
    monkeypatch.setattr("unmurk.engine.white._STRIDE", 2)
    frames = np.concatenate([scene(1), scene(2, 9), scene(3)])
    settings = Deflicker(white=f"{SLATE}@1.2")
    neutral = cast_of_slate(unmurk.restore_frames(frames, settings, fps=10)) < 0.01
    assert np.flatnonzero(neutral).tolist() == list(range(6, 15))
    live = cast_of_slate(list(unmurk.stream(frames, settings, fps=10))) < 0.01
    assert np.flatnonzero(live).tolist() == [12, 13, 14]


@pytest.mark.parametrize(
    ("white", "cast", "cause"),
    [
        (f"{SLATE}@9", (1, 1, 1), "ends at 0.20 s"),
        (SLATE, (0.02, 0.02, 0.02), "too dark"),
        (SLATE, (0, 1, 1), "too strongly coloured"),
        ("640,360@1", (1, 1, 1), "shares of the picture"),
        ("0.5,0.5@soon", (1, 1, 1), "M:SS"),
        ((0.5, 0.5), (1, 1, 1), "X,Y@TIME"),
    ],
)
def test_a_white_that_cannot_be_names_the_cause(white, cast, cause):
    with pytest.raises(UnmurkError, match=cause):
        unmurk.restore_frames(scene(cast=cast), Deflicker(white=white))
