import tracemalloc

import cv2
import numpy as np
import pytest

from pushlab.errors import PushlabError
from pushlab.reporting.video import writing_video


def filmed(path, stamps_s, size=(49, 65)):
    """Frame n has the grey level 5 n. Returns the video's rate, and each frame's n."""
    with writing_video(path) as video:
        for number, stamp_s in enumerate(stamps_s):
            video.add(stamp_s, np.full((*size, 3), 5 * number % 256, np.uint8))
    capture, numbers = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        numbers.append(frame.mean() / 5)
    return capture.get(cv2.CAP_PROP_FPS), np.array(numbers)


@pytest.mark.parametrize("rate_hz", [6, 15, 29.97, 60])
def test_a_video_keeps_its_frames_pace_across_dropped_ones(rate_hz, tmp_path):
    ticks = np.delete(np.arange(40), [3, 25, 26])
    found_hz, numbers = filmed(tmp_path / "a.mp4", 1.7e9 + ticks / rate_hz)
    assert found_hz == pytest.approx(rate_hz, abs=0.02)
    np.testing.assert_allclose(numbers, ticks.searchsorted(np.arange(40), "right") - 1, atol=0.9)


def test_a_long_pause_is_cut_and_a_loop_plays_on(tmp_path):
    stamps_s = np.concatenate([start + np.arange(10) / 10 for start in (100, 5000, 100)])
    assert len(filmed(tmp_path / "a.mp4", stamps_s)[1]) == 30 + 9


def test_a_long_video_is_not_held_in_memory(tmp_path):
    tracemalloc.start()
    filmed(tmp_path / "a.mp4", np.arange(300) / 30, (120, 160))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 120 * 160 * 3


def test_a_video_replaces_only_one_of_pushlabs(tmp_path):
    path = tmp_path / "a.mp4"
    filmed(path, [0.0, 0.1])
    assert len(filmed(path, [0.0])[1]) == 1
    path.write_bytes(foreign := path.read_bytes().replace(b"plab", b"\0\0\2\0", 1))
    with pytest.raises(PushlabError, match="not an earlier video"):
        filmed(path, [0.0])
    assert path.read_bytes() == foreign and list(tmp_path.iterdir()) == [path]
