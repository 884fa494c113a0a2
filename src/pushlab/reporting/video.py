"""Stamped images as an MP4 that plays at their own pace, written as they come."""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterable, Iterator

import cv2
import numpy as np

from pushlab.errors import PushlabError
from pushlab.storage.output import OutputKind, check_replaceable, replacing

# An MP4's "minor version" is four bytes that no player reads, so they can say who wrote it.
_MARK, _MARK_AT = b"plab", 12
VIDEO = OutputKind("video of Pushlab's", rb"(?s).{4}ftyp.{4}" + _MARK)

_CODEC = "mp4v"  # MPEG-4 Part 2, since pip's OpenCV cannot write H.264
_TIMING_FRAMES = 16  # are held back, to learn the rate
_USUAL_RATE_HZ = 30.0  # if the stamps tell none
_RATES_HZ = (0.1, 240.0)
_LONGEST_PAUSE_S = 1.0  # a longer silence is cut to this


def check_video_name(path: Path, others: Iterable[Path]) -> None:
    """`others` are the command's other files, read or written."""
    if path.suffix.lower() != ".mp4":
        raise PushlabError(f"{path} is no video's name; end it in .mp4")
    if any(path.resolve() == each.resolve() for each in others):
        raise PushlabError(f"{path} is named twice; choose another name for the video")
    check_replaceable(path, VIDEO)


@contextmanager
def writing_video(path: Path) -> Iterator[Video]:
    """The file appears whole when the block ends, or not at all."""
    with replacing(path, VIDEO) as temporary:
        temporary.touch()  # OpenCV would not say why it cannot
        video = Video(temporary)
        try:
            yield video
            video.finish()
        finally:
            video.release()


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer: Any = None
        self._held: list[tuple[float, np.ndarray]] = []
        self._rate_hz, self._elapsed_s, self._written = _USUAL_RATE_HZ, 0.0, 0

    def add(self, stamp_s: float, bgr: np.ndarray, caption: str = "") -> None:
        """Keeps the image, and writes on it."""
        for ink, thickness in (((0, 0, 0), 3), ((255, 255, 255), 1)):
            cv2.putText(
                bgr, caption, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, thickness, cv2.LINE_AA
            )
        self._held.append((stamp_s, bgr))
        if self._writer or len(self._held) >= _TIMING_FRAMES:
            self._write_all_but_last()

    def finish(self) -> None:
        if not self._held:
            raise PushlabError(f"there is no frame for {self._path}; leave out --video")
        _, last = self._held[-1]
        self._write_all_but_last()
        self._write(last, 1 / self._rate_hz)
        self.release()
        if _frame_count(self._path) != self._written:  # OpenCV says nothing of a failed write
            raise PushlabError(f"cannot write {self._path}; is the disk full?")
        with self._path.open("r+b") as file:
            file.seek(_MARK_AT)
            file.write(_MARK)

    def release(self) -> None:
        if self._writer:
            self._writer.release()

    def _write_all_but_last(self) -> None:
        """An image lasts until the next, so the last must wait."""
        if not self._writer:
            self._open()
        for (stamp_s, bgr), (next_s, _) in zip(self._held, self._held[1:]):
            period_s = 1 / self._rate_hz
            step_s = next_s - stamp_s if next_s > stamp_s else period_s  # a bag may loop
            self._write(bgr, min(step_s, max(_LONGEST_PAUSE_S, period_s)))
        del self._held[:-1]

    def _write(self, bgr: np.ndarray, lasts_s: float) -> None:
        """Once at least, and again for each frame that the camera dropped after it."""
        if bgr.shape[1::-1] != self._size:
            bgr = cv2.resize(bgr, self._size)
        self._elapsed_s += lasts_s
        for _ in range(max(round(self._elapsed_s * self._rate_hz) - self._written, 1)):
            self._writer.write(bgr)
            self._written += 1

    def _open(self) -> None:
        steps_s = np.diff([stamp_s for stamp_s, _ in self._held])
        if len(steps_s := steps_s[steps_s > 0]):
            self._rate_hz = round(float(np.clip(1 / np.median(steps_s), *_RATES_HZ)), 2)
        height, width = self._held[0][1].shape[:2]
        self._size = width + width % 2, height + height % 2  # codecs halve the colour's size
        fourcc = cv2.VideoWriter.fourcc(*_CODEC)
        self._writer = cv2.VideoWriter(
            str(self._path), cv2.CAP_FFMPEG, fourcc, self._rate_hz, self._size
        )
        if not self._writer.isOpened():
            raise PushlabError(
                "this OpenCV cannot write MP4; install opencv-python-headless with pip"
            )


def _frame_count(path: Path) -> int:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    count = round(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    capture.release()
    return count
