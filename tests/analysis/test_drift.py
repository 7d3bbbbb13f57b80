"""The estimate of the light cannot drift. The test is long, so it stands in the first folder, which starts first."""

import cv2
import numpy as np

from unmurk import Dark
from unmurk.engine.restoration import Restoration
from unmurk.frames import Frame
from unmurk.runtime import running
from unmurk.stages.tone import planning


class Drive:
    """Ground comes towards a camera that carries its own lamp, so each place brightens as long as it is seen."""

    rate, size = 30.0, (24, 32)

    def __init__(self):
        ground = cv2.GaussianBlur(
            np.tile(np.random.default_rng(0).standard_normal((128, 128), np.float32), (2, 2)), (0, 0), 3
        )
        self.ground = (1 + 0.3 * ground / ground.std()).clip(0.2, 2)[64:192, 64:192]
        y, x = np.indices(self.size, np.float32)
        self.far = 1 / (0.25 + 0.75 * y / 24)
        self.across = (x / 32 - 0.5) * self.far * 40

    def __len__(self):
        return 20_000

    def key_frames(self):
        return range(len(self))

    def frames(self, start=0, stop=None):
        for number in range(len(self))[start:stop]:
            seen = cv2.remap(
                self.ground,
                self.across,
                (self.far + 0.04 * number) * 40 % 128,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_WRAP,
            )
            yield Frame((seen * 0.2 / self.far**0.9)[None], np.zeros((2, 12, 16), np.float32))


def test_the_light_does_not_drift_in_20_000_frames_under_a_lamp_that_moves_with_the_camera(monkeypatch):
    monkeypatch.setattr(planning, "_HOP", 32)  # each plan reads 200 frames, which at this size is most of the time
    settings = Dark(preset="fast", denoise=0, threads=1)
    with running(settings) as runtime:
        engine = Restoration(Drive(), settings, runtime)
        levels = np.array([frame.luma().mean() for frame in engine.restore(engine.learn(), 0, 20_000)])
    ten_seconds = levels[:19_800].reshape(-1, 300).mean(1)
    assert ten_seconds.min() > 0.33 and ten_seconds.max() < 1.1 * ten_seconds.min()
