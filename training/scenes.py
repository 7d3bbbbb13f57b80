"""Generated dark clips with their truth: moving dead leaves, through a model of a sensor and a real codec."""

import io
import string

import av
import cv2
import numpy as np

from unmurk.frames import Frame
from unmurk.media.pixels import LIMITED, Pixels
from unmurk.media.planes import read_planes, write_planes

HEIGHT, WIDTH = 192, 256
PIXELS = Pixels(HEIGHT, WIDTH, layout="420", range=LIMITED)
CANVAS = 768  # pixels along its side; the camera sees it at about half size
GAMMA = 2.2


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def fractal(random: np.random.Generator, side: int, roughness: float) -> np.ndarray:
    """Noise of deviation 1 at every scale, with the more at fine ones the nearer `roughness` is to 1."""
    total = np.zeros((side, side), np.float32)
    for octave in range(1, 8):
        layer = random.standard_normal((max(2, side >> octave),) * 2, np.float32)
        total += cv2.resize(layer, (side, side), interpolation=cv2.INTER_CUBIC) / roughness**octave
    return total / total.std()


def dead_leaves(random: np.random.Generator, side: int) -> np.ndarray:
    """(side, side, 3): shapes of every size that hide each other, some plain and some textured, under soft shading."""
    # The fourth channel is the strength of the texture.
    canvas, saturation = np.full((side, side, 4), 100, np.uint8), log_uniform(random, 0.05, 0.3)
    clusters, contrast = random.uniform(0, side, (4, 2)), random.uniform(0.4, 1)
    radii = np.sort(
        side * 0.004 / random.uniform(0.008, 1, int(log_uniform(random, 100, 4000) * (side / CANVAS) ** 1.5))
    )[::-1]
    for radius in [*random.uniform(0.2, 0.5, 8) * side, *radii]:
        grey = 0.5 + contrast * random.uniform(-0.47, 0.47)
        rgb = (grey * np.exp(saturation * random.normal(0, 1, 3) * random.choice([0.3, 1, 2]))).clip(0, 1)
        colour = (*(255 * rgb), 255 * random.random() ** 2)
        centre = random.uniform(0, side, 2)
        if radius < side / 30 and random.random() < 0.6:
            centre = random.normal(clusters[random.integers(4)], side / 8)
        _draw(canvas, random, centre, radius, colour)
    rgb, strength = np.split(canvas.astype(np.float32) / 255, [3], 2)
    grain = fractal(random, side, random.uniform(0.8, 1.7))[..., None] * (
        0.01 + strength * log_uniform(random, 0.05, 0.5)
    )
    shading = fractal(random, side, 0.45)[..., None] * random.uniform(0.03, 0.25)
    return (rgb * np.exp(grain + shading)).clip(0, 1)


def _draw(canvas: np.ndarray, random: np.random.Generator, centre: np.ndarray, radius: float, colour: tuple) -> None:
    kind, angle = random.random(), random.choice([0, 90, random.uniform(0, 180)]) + random.normal(0, 3)
    along = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    if kind < 0.5:
        cv2.ellipse(canvas, (centre, 2 * radius * random.uniform(0.3, 1.3, 2), angle), colour, -1)
    elif kind < 0.85:
        corners = cv2.boxPoints((centre, 2 * radius * random.uniform(0.2, 1.6, 2), angle))
        cv2.fillConvexPoly(canvas, corners.astype(np.int32), colour)
    elif kind < 0.985:  # one line, a fence of them, or a net
        spacing, thickness = random.uniform(6, 30) * along[::-1] * (1, -1), int(random.integers(1, 5))
        count = 1 if kind < 0.95 else random.integers(3, 14)
        for index in np.arange(count) - count / 2:
            lines = [(index * spacing, 5 * radius * along)]
            lines += [(index * np.hypot(*spacing) * along, count / 2 * spacing)] if kind > 0.975 else []
            for offset, half in lines:
                ends = (centre + offset + end * half for end in (-1, 1))
                cv2.line(canvas, *(end.astype(int).tolist() for end in ends), colour, thickness)
    else:
        text = "".join(random.choice(list(string.ascii_letters + string.digits), 6))
        cv2.putText(
            canvas, text, centre.astype(int).tolist(), cv2.FONT_HERSHEY_SIMPLEX, min(3, 0.5 + radius / 15), colour, 2
        )


def film(random: np.random.Generator, frames: int) -> np.ndarray:
    """(T, H, W, 3) R'G'B': a camera that stands or moves, over a backdrop and a few things that move by themselves."""
    layers = [(dead_leaves(random, CANVAS), None, random.choice([0, 0.3, 1.5]))]
    for _ in range(random.integers(0, 4)):
        outline = fractal(random, 256, 0.4) + 2.2 - np.hypot(*np.mgrid[-128:128, -128:128]) / random.uniform(12, 35)
        layers.append((dead_leaves(random, 256), np.pad(outline[2:-2, 2:-2] > 0, 2).astype(np.float32), 3))
    clip, wide = np.zeros((frames, HEIGHT, WIDTH, 3), np.float32), (2 * WIDTH, 2 * HEIGHT)
    views = np.zeros((frames, 2 * HEIGHT, 2 * WIDTH, 3), np.float32)
    for picture, cover, speed in layers:
        # Place, turn and zoom, each with a drift and a shake.
        steps = speed * (random.normal(0, 1, 4) + random.normal(0, 0.3, (frames, 4))) * (2, 1.5, 0.1 * speed, 0.002)
        start = random.uniform(0.2, 0.8, 2) * wide if cover is not None else np.divide(wide, 2)
        for view, (x, y, turn, zoom) in zip(views, steps.cumsum(0) - steps.sum(0) / 2, strict=True):
            matrix = cv2.getRotationMatrix2D((len(picture) / 2,) * 2, turn, np.exp(zoom))
            matrix[:, 2] += start + np.array([x, y]) - len(picture) / 2
            moved = cv2.warpAffine(picture, matrix, wide, borderMode=cv2.BORDER_REFLECT)
            view += (moved - view) * (1 if cover is None else cv2.warpAffine(cover, matrix, wide)[..., None])
    softness, sharpening = log_uniform(random, 0.3, 1.2), random.uniform(0, 0.8)
    colour_blur = random.uniform(0.3, 1.5)  # cameras record less detail in colour than in light
    for frame, view in zip(clip, views, strict=True):
        small = cv2.resize(cv2.GaussianBlur(view, (0, 0), softness), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        frame[:] = small + sharpening * (small - cv2.GaussianBlur(small, (0, 0), 0.8))
        grey = frame.mean(2, keepdims=True)
        frame[:] = grey + cv2.GaussianBlur(frame - grey, (0, 0), colour_blur)
    return clip.clip(0, 1)


def underexposed(clip: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A dark clip as a sensor gives it, with shot, read and row noise; and the same with no noise."""
    gain, photons = 2 ** -random.uniform(2, 7) * np.exp(random.normal(0, 0.08, 3)), log_uniform(random, 10, 1200)
    light, read, spread = clip**GAMMA * photons, log_uniform(random, 0.4, 2), random.choice([0, 0.45, 0.6, 0.8])
    noise = (random.poisson(light) - light + read * random.standard_normal(light.shape, np.float32)).astype(np.float32)
    for frame in noise if spread else ():  # demosaicing spreads it to the pixels around
        frame[:] = cv2.GaussianBlur(frame, (0, 0), spread) * (1 + spread)
    noise += random.normal(0, 0.15 * read * random.random(), (*clip.shape[:2], 1, 1))
    return tuple(
        ((each * (gain / photons)).clip(0, 1) ** (1 / GAMMA)).astype(np.float32) for each in (light + noise, light)
    )


def as_frames(clip: np.ndarray) -> list[Frame]:
    return [Frame.from_rgb(picture.transpose(2, 0, 1)) for picture in clip]


def compressed(frames: list[Frame], random: np.random.Generator) -> list[Frame]:
    """Through x264 or x265, from lossless to a security camera's rate."""
    quality = 0 if random.random() < 0.15 else round(random.uniform(10, 29))
    options = {
        "crf": str(quality),
        "preset": random.choice(["ultrafast", "veryfast", "veryfast", "veryfast", "medium"]),
    }
    codec = "libx265" if quality and random.random() < 0.2 else "libx264"
    own = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {"x264-params": "cpu-independent=1"}
    with av.open(file := io.BytesIO(), "w", format="matroska") as container:
        stream = container.add_stream(codec, 30, options | own, width=WIDTH, height=HEIGHT, thread_count=1)
        for number, frame in enumerate(frames):
            picture = write_planes(frame, PIXELS, grey=False)
            picture.pts = number
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    with av.open(io.BytesIO(file.getvalue())) as container:
        return [read_planes(picture, PIXELS) for picture in container.decode(video=0)]
