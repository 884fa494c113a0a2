"""Camera bags and folders of images, read as frames; and bags written as a Kinect driver would."""

from __future__ import annotations

import itertools
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Iterable, Iterator, Mapping

import numpy as np

from pushlab.camera import sensor_messages
from pushlab.camera.assembler import FrameAssembler
from pushlab.camera.frame_decoder import Pair
from pushlab.camera.sensor_messages import CAMERA_TYPES
from pushlab.camera.topics import KINECT_TOPICS, OUR_NAMESPACE, choose_topics
from pushlab.data import Frame
from pushlab.errors import PushlabError
from pushlab.process import core_count
from pushlab.settings import Settings
from pushlab.storage.bag.base import Bag, Message
from pushlab.storage.bag.opening import files_of_bag, is_ros2_bag, open_bag
from pushlab.storage.bag.records import U32, sized
from pushlab.storage.bag.serialization import encode_stamped
from pushlab.storage.bag.writer import BagWriter
from pushlab.storage.camera_calibration import read_calibration, stated_depth_scale
from pushlab.storage.image_folder import ImageFolder

SIMULATED_TOPIC = "/pushlab/simulated"  # marks a bag, so that its pushes never pass for real

MOST_DECODING_THREADS = 4
_FRAMES_AHEAD = 8
_GIVE_UP_AFTER = 60  # frames that fail for each that succeeds


def read_frames(
    path: str | Path, settings: Settings, topics: Mapping[str, str] | None = None
) -> Iterator[Frame]:
    """Yield a camera bag's frames. Roles that `topics` does not name are found by content."""
    with CameraBag(path, settings, topics) as bag:
        yield from bag.frames()


def open_camera(path: Path, settings: Settings) -> Bag:
    if path.is_dir() and not is_ros2_bag(path):
        return ImageFolder(path, needs_intrinsics=not settings.camera.intrinsics)
    return open_bag(path)


class CameraBag:
    """Decodes a few frames ahead on threads. A frame that cannot be used is skipped and counted."""

    def __init__(
        self, path: str | Path, settings: Settings, topics: Mapping[str, str] | None = None
    ) -> None:
        self.reader = open_camera(Path(path), settings)
        try:
            first = self._first_messages()
            packets = {name: sensor_messages.parse(m.type, m.raw) for name, m in first.items()}
            self.topics = choose_topics(packets, topics or {})
            self.calibration = read_calibration(self.reader, self.topics, packets)
            self.settings = _with_scale(settings, stated_depth_scale(self.reader, self.topics))
            self._assembler = FrameAssembler(self.settings, self.topics, self.calibration)
        except PushlabError as error:
            self.reader.close()
            raise PushlabError(f"{path}: {error}") from error
        self._roles = {topic: role for role, topic in self.topics.items()}
        # CameraInfo may have been recorded once, and late.
        self._info = first.get(self.topics.get("camera_info", ""))
        if self._info:
            self._assembler.add("camera_info", self._info.type, self._info.raw)
        source = self.topics.get("depth") or self.topics["points"]
        self.expected_frames = self.reader.topics[source].messages
        self._fault: str | None = None  # why the first unusable frame was so
        self._unusable = self._usable = 0

    def __enter__(self) -> CameraBag:
        return self

    def __exit__(self, *_: object) -> None:
        self.reader.close()

    @property
    def source(self) -> str:
        return source_of(self.reader)

    @property
    def identifying_file(self) -> Path:
        """A file whose content tells these images from any others."""
        reader = self.reader
        return (
            reader.identifying_file
            if isinstance(reader, ImageFolder)
            else files_of_bag(reader.path)[0]
        )

    def describe(self) -> str:
        return ", ".join(self.topics.values())

    def notes(self) -> list[str]:
        """What was lost or mended on the way so far."""
        skipped = self._assembler.skipped
        if isinstance(self.reader, ImageFolder):
            skipped = skipped + self.reader.skipped
        notes = [f"skipped {n} x {reason}" for reason, n in skipped.items()]
        if self._assembler.decoder.registers:
            notes.append("depth was registered from its calibration")
        if self._unusable:
            notes.append(f"skipped {self._unusable} x unusable, the first because {self._fault}")
        if self.reader.recovered:
            notes.append("the bag has no index, so its end may be missing")
        return notes

    def opening(self, seconds: float) -> Iterator[tuple[str, Message]]:
        """Yield the first few seconds' messages with their roles, undecoded."""
        if self._info:
            yield "camera_info", self._info
        start_s = None
        for message in self.reader.messages(
            set(self._roles) - {self.topics.get("camera_info", "")}
        ):
            start_s = start_s or message.time_s
            if message.time_s > start_s + seconds:
                return
            yield self._roles[message.topic], message

    def frames(self) -> Iterator[Frame]:
        return (item for _, item in self.timeline() if isinstance(item, Frame))

    def timeline(self, others: Iterable[str] = ()) -> Iterator[tuple[float, Frame | Message]]:
        """Yield frames, and the messages of other topics, each with its record time."""
        for time_s, item in self._decoding(others):
            if isinstance(item, Message):
                yield time_s, item
                continue
            try:
                frame = item.result()
            except PushlabError as error:
                self._skip(error, time_s)
            else:
                self._usable += 1
                yield time_s, frame
        if self._usable <= self._unusable:
            reason = self._fault or self._assembler.why_unpaired(self._assembler.latest)
            raise PushlabError(f"{self.reader.path}: {reason}")

    def _decoding(self, others: Iterable[str]) -> Iterator[tuple[float, Future | Message]]:
        ahead: deque[tuple[float, Future | Message]] = deque()
        with ThreadPoolExecutor(core_count(MOST_DECODING_THREADS)) as pool:
            for time_s, item in self._paired(others):
                job = pool.submit(self._assembler.decode, item) if isinstance(item, Pair) else item
                ahead.append((time_s, job))
                if len(ahead) > _FRAMES_AHEAD:
                    yield ahead.popleft()
            yield from ahead

    def _paired(self, others: Iterable[str]) -> Iterator[tuple[float, Pair | Message]]:
        roles = self._roles
        for message in self.reader.messages([*roles, *others]):
            if message.topic not in roles:
                yield message.time_s, message
                continue
            try:
                pairs = self._assembler.add(roles[message.topic], message.type, message.raw)
            except PushlabError as error:
                self._skip(error, message.time_s)
            else:
                yield from ((message.time_s, pair) for pair in pairs)

    def _skip(self, error: PushlabError, time_s: float) -> None:
        self._unusable += 1
        if not self._fault and isinstance(self.reader, ImageFolder):
            self._fault = self.reader.explain(time_s)
        self._fault = self._fault or str(error)
        if self._unusable >= _GIVE_UP_AFTER * max(self._usable, 1):
            raise PushlabError(f"{self.reader.path}: {self._fault}") from error

    def _first_messages(self) -> dict[str, Message]:
        names = [name for name, topic in self.reader.topics.items() if topic.type in CAMERA_TYPES]
        if all(name.startswith(OUR_NAMESPACE) for name in names):
            raise PushlabError(
                f"it holds no camera topics, only {self.reader.contents()}; record colour, "
                "depth and camera_info, or read poses with 'pushlab import'"
            )
        # Each query walks the whole index, so ask for a topic alone only if it starts late.
        first: dict[str, Message] = {}
        for message in itertools.islice(self.reader.messages(names), 5 * len(names)):
            first.setdefault(message.topic, message)
        return {name: first.get(name) or next(self.reader.messages([name])) for name in names}


class CameraBagWriter:
    """Writes bgr8 colour, 16UC1 depth and CameraInfo on the Kinect's topics, to a new file."""

    def __init__(self, path: str | Path, simulated: bool = True) -> None:
        self._bag = BagWriter(path)
        self._unmarked = simulated

    def __enter__(self) -> CameraBagWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write_raw(self, topic: str, type_name: str, time_s: float, raw: bytes) -> None:
        if self._unmarked:
            self._unmarked = False
            self._bag.write(SIMULATED_TOPIC, "std_msgs/Bool", time_s, b"\1")
        self._bag.write(topic, type_name, time_s, raw)

    def write(self, frame: Frame) -> None:
        for role, packet in sensor_messages.frame_packets(frame).items():
            raw = sensor_messages.serialize(packet)
            self.write_raw(KINECT_TOPICS[role], packet.type, packet.stamp_s, raw)

    def write_transform(self, parent: str, child: str, row: np.ndarray) -> None:
        """Write a row of stamp, position and quaternion on /tf."""
        (transform,) = encode_stamped(row[:1], parent, sized(child.encode()), row[None, 1:])
        self.write_raw("/tf", "tf2_msgs/TFMessage", row[0], U32.pack(1) + transform)

    def close(self) -> None:
        self._bag.close()


def _with_scale(settings: Settings, stated: float | None) -> Settings:
    """A unit that the bag states applies unless the user has set one."""
    if stated is None or settings.camera.depth_scale != 1:
        return settings
    return replace(settings, camera=replace(settings.camera, depth_scale=stated))


def source_of(bag: Bag) -> str:
    return "simulated" if SIMULATED_TOPIC in bag.topics else "camera"
