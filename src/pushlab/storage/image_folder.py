"""A folder of rgb/, depth/ and cam_K.txt, read as if it were a camera bag.

Its files become CompressedImage messages, so pairing, decoding and every check are a bag's.
"""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Iterable, Iterator

import numpy as np

from pushlab.camera import sensor_messages
from pushlab.camera.images import describe_file
from pushlab.camera.sensor_messages import COMPRESSED, INFO
from pushlab.data import Camera
from pushlab.errors import PushlabError, naming
from pushlab.storage.bag.base import Bag, Message, Topic
from pushlab.storage.frame_names import frame_files, stamped
from pushlab.textfile import read_text

COLOR_TOPIC, DEPTH_TOPIC, INFO_TOPIC = "/rgb", "/depth", "/cam_K.txt"

_LAYOUT = "a folder of images needs rgb/, depth/ (16-bit millimetres) and cam_K.txt"
_COLOR_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")  # the lossless first
_DEPTH_SUFFIXES = (".png", ".tif", ".tiff")
_MAX_MATRIX_BYTES = 1 << 20
_MAX_IMAGE_BYTES = 1 << 28


class ImageFolder(Bag):
    """Its files, as the messages that a bag would hold."""

    recovered = False

    def __init__(self, path: str | Path, needs_intrinsics: bool = True) -> None:
        self.path = Path(path)
        self.skipped: Counter[str] = Counter()
        with naming(path):
            color = self._listing(("rgb", "color"), _COLOR_SUFFIXES)
            depth = self._listing(("depth",), _DEPTH_SUFFIXES)
            self._files = dict(zip((COLOR_TOPIC, DEPTH_TOPIC), stamped(color, depth)))
            self._camera = _read_camera(self.path / "cam_K.txt") if needs_intrinsics else None
        for name, listed, topic in (("colour", color, COLOR_TOPIC), ("depth", depth, DEPTH_TOPIC)):
            self.skipped[f"{name} without a partner"] += len(listed) - len(self._files[topic])
        self.topics = {t: Topic(t, COMPRESSED, "", len(files)) for t, files in self._files.items()}
        if self._camera:
            self.topics[INFO_TOPIC] = Topic(INFO_TOPIC, INFO, "", 1)

    @property
    def identifying_file(self) -> Path:
        """The middle depth image, whose noise no other recording shares."""
        files = self._files[DEPTH_TOPIC]
        return files[len(files) // 2][1]

    def close(self) -> None:
        """No file stays open."""

    def messages(
        self, topics: Iterable[str] | None = None, as_written: bool = False
    ) -> Iterator[Message]:
        names = self._present(topics)
        if self._camera and INFO_TOPIC in names:
            start_s = self._files[COLOR_TOPIC][0][0]
            yield _message(INFO_TOPIC, sensor_messages.info_packet(start_s, self._camera))
        wanted = names & set(self._files)
        for stamp_s, path, topic in sorted((*f, t) for t in wanted for f in self._files[t]):
            data = _read_image(path)
            form = path.suffix[1:].lower()
            yield _message(
                topic, sensor_messages.build(COMPRESSED, stamp_s, "", format=form, data=data)
            )

    def explain(self, stamp_s: float) -> str | None:
        """What is wrong with the files of the frame at a time, if it is the files themselves."""
        for topic, files in self._files.items():
            path = min(files, key=lambda file: abs(file[0] - stamp_s))[1]
            kind, name = describe_file(_read_image(path)), path.relative_to(self.path)
            if kind is None:
                return f"{name} is damaged, too large, or not PNG, JPEG or TIFF; copy it again"
            if topic == DEPTH_TOPIC and kind != ("uint16", 1):
                return (
                    f"{name} has {kind[1]} x {kind[0]} a pixel; save depth as one channel of "
                    "16-bit millimetres"
                )
        return None

    def _listing(self, names: tuple[str, ...], suffixes: tuple[str, ...]) -> list[Path]:
        entries = sorted(self.path.iterdir())
        folder = next(
            (e for n in names for e in entries if e.name.lower() == n and e.is_dir()), None
        )
        if folder is None:
            raise PushlabError(f"it has no {names[0]}/; {_LAYOUT}")
        files, others = frame_files(folder, suffixes)
        if not files:
            raise PushlabError(f"{folder.name}/ has no {' or '.join(suffixes)} files; {_LAYOUT}")
        if others:
            self.skipped[f"image in {folder.name}/ that is no frame, as {others[0].name}"] = len(
                others
            )
        return files


def _message(topic: str, packet: sensor_messages.Packet) -> Message:
    return Message(topic, packet.type, "", packet.stamp_s, sensor_messages.serialize(packet))


def _read_image(path: Path) -> np.ndarray:
    """An image that cannot be read is empty, and so is skipped like a damaged one."""
    try:
        return np.fromfile(path, np.uint8, min(path.stat().st_size, _MAX_IMAGE_BYTES))
    except OSError:
        return np.empty(0, np.uint8)


def _read_camera(path: Path) -> Camera:
    """The matrix gives no size, so the camera takes the pictures'."""
    if not path.is_file():
        raise PushlabError(f"it has no {path.name}; {_LAYOUT}, or the setting camera.intrinsics")
    text = re.sub("#.*", "", read_text(path, _MAX_MATRIX_BYTES))
    try:
        fx, skew, cx, zero, fy, cy, *last_row = map(float, re.findall(r'[^\s,;"\[\]\ufeff]+', text))
        is_matrix = last_row == [0, 0, 1] and zero == 0 and min(fx, fy) >= 1 and abs(skew) < 1
    except ValueError:
        is_matrix = False
    if not is_matrix or not np.isfinite([fx, fy, cx, cy]).all():
        raise PushlabError(
            f"{path.name} is not a matrix of intrinsics; write three rows, in pixels and with "
            "decimal points: 'fx 0 cx', '0 fy cy' and '0 0 1'"
        )
    return Camera(0, 0, fx, fy, cx, cy, "")
