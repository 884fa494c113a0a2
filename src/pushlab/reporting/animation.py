"""Captioned camera images as a GIF that is small enough for a web page."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import cv2
import numpy as np
from PIL import Image

from pushlab.storage.output import creating

WIDTH_PX = 480
VIEW = (0.15, 0.85, 0.18, 0.72)  # shares of the image's width and height, round its middle
MOST_FRAMES, FRAME_MS, LAST_FRAME_MS = 100, 100, 2500

_CLEAR = 127  # the number of the transparent colour, and so the count of the others
_NOISE_LEVELS = 14  # a pixel that changes by less is kept, since noise is most of a GIF's size
_CAPTION_PX = 22


class Shot(NamedTuple):
    stamp_s: float
    rgb: np.ndarray
    caption: str

    @staticmethod
    def of(stamp_s: float, bgr: np.ndarray, caption: str) -> Shot:
        left, right, top, bottom = (np.repeat(bgr.shape[1::-1], 2) * VIEW).astype(int)
        size = WIDTH_PX, round(WIDTH_PX * (bottom - top) / (right - left))
        small = cv2.resize(bgr[top:bottom, left:right], size, interpolation=cv2.INTER_AREA)
        return Shot(stamp_s, cv2.cvtColor(small, cv2.COLOR_BGR2RGB), caption)


def write_animation(path: Path, shots: Sequence[Shot]) -> Path:
    """A long run is sped up. Each frame says the time at which it was taken."""
    picks = np.unique(np.linspace(0, len(shots) - 1, MOST_FRAMES).round().astype(int))
    frames = [_captioned(shots[pick], shots[0].stamp_s) for pick in picks]
    sheet = Image.fromarray(np.vstack(frames[:: len(frames) // 6 + 1]))
    first, *rest = _changes(frames, sheet.quantize(_CLEAR, method=Image.FASTOCTREE))
    durations_ms = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    layered: dict[str, Any] = {"transparency": _CLEAR, "disposal": 1, "optimize": False, "loop": 0}
    with creating(path) as temporary:
        first.save(temporary, save_all=True, append_images=rest, duration=durations_ms, **layered)
    return path


def _captioned(shot: Shot, start_s: float) -> np.ndarray:
    rgb = cv2.copyMakeBorder(shot.rgb, _CAPTION_PX, 0, 0, 0, cv2.BORDER_CONSTANT, value=(30,) * 3)
    text = f"{shot.stamp_s - start_s:2.0f} s  {shot.caption}"
    return cv2.putText(
        rgb, text, (6, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3, 1, cv2.LINE_AA
    )


def _changes(frames: list[np.ndarray], palette: Image.Image) -> Iterator[Image.Image]:
    """Each frame in the palette's colours, and clear where the earlier ones will do."""
    colors = np.resize(palette.getpalette() or (), (_CLEAR, 3))
    palette.putpalette(np.resize(colors, (256, 3)).ravel().tolist())  # so no colour is padding
    shown = None
    for rgb in frames:
        numbers = np.array(Image.fromarray(rgb).quantize(palette=palette, dither=0)) % _CLEAR
        if shown is None:
            shown = rgb
        else:
            differs = (cv2.absdiff(shown, rgb).max(axis=2) > _NOISE_LEVELS).view(np.uint8)
            is_new = cv2.dilate(differs, np.ones((3, 3), np.uint8)).view(bool)
            shown[is_new], numbers[~is_new] = rgb[is_new], _CLEAR
        image = Image.fromarray(numbers)
        image.putpalette([*colors.ravel().tolist(), 255, 0, 255])
        yield image
