import cv2
import numpy as np

from pushlab.reporting.animation import Shot, write_animation


def test_a_moving_thing_is_filmed_without_a_trail_and_noise_costs_nothing(tmp_path):
    rng, shots = np.random.default_rng(0), []
    for step in range(12):
        bgr = rng.normal(120, 2.5, (480, 640, 3)).astype(np.uint8)
        bgr[200:240, 120 + 30 * step : 150 + 30 * step] = (0, 0, 255)
        shots.append(Shot.of(step / 10, bgr, "pushing"))
    path = write_animation(tmp_path / "film.gif", shots)
    film, frames = cv2.VideoCapture(str(path)), []  # old Pillows do not lay frame over frame
    while (read := film.read())[0]:
        frames.append(read[1])
    assert len(frames) == len(shots)
    last = frames[-1][..., ::-1].astype(int)
    assert np.abs(last[-len(shots[-1].rgb) :] - shots[-1].rgb).max() < 60
    assert path.stat().st_size < 100_000
