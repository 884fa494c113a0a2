"""Reading a ROS 2 bag as if it were ROS 1's, without ROS."""

from __future__ import annotations

import importlib
import io
import shutil
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Iterable, Iterator

from pushlab import message_types
from pushlab.errors import PushlabError
from pushlab.storage.bag.base import Bag, Message, Topic, topic_name
from pushlab.storage.bag.index import MAX_CHUNK_BYTES
from pushlab.storage.bag.ros2_files import is_closed, storage_files
from pushlab.storage.bag.ros2_storage import Channel, McapFile, SqliteFile

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no serialised message starts so


class Ros2Bag(Bag):
    """SQLite or MCAP, whole or split, plain or compressed by file, by chunk or by message.

    A type that ROS 1 lacks has no md5, and its messages stay as they were serialised.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with ExitStack() as self._opened:
            self._files = [self._open(file) for file in storage_files(path)]
            with _naming_damage(self.path):
                self._channels = [file.channels() for file in self._files]
                self.topics = _topics_of(self._channels)
            self._opened = self._opened.pop_all()
        self.recovered = not is_closed(self.path) or any(file.recovered for file in self._files)

    def close(self) -> None:
        self._opened.close()

    def messages(
        self, topics: Iterable[str] | None = None, as_written: bool = False
    ) -> Iterator[Message]:
        names = self._present(topics)
        with _naming_damage(self.path):
            for file, counts in zip(self._files, self._channels):
                wanted = {each: n for each, n in counts.items() if topic_name(each.topic) in names}
                if any(wanted.values()):
                    yield from _converted(file, wanted, as_written)

    def _open(self, path: Path) -> SqliteFile | McapFile:
        with _naming_damage(path):
            if path.suffix.lower() == ".zstd":
                path = self._unpacked(path)
            file = SqliteFile(path) if path.suffix.lower() == ".db3" else McapFile(path)
        self._opened.callback(file.close)
        return file

    def _unpacked(self, path: Path) -> Path:
        plain = Path(self._opened.enter_context(tempfile.TemporaryDirectory()), path.stem)
        with _zstd().open(path, "rb") as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
        return plain


def _topics_of(channels_by_file: list[dict[Channel, int]]) -> dict[str, Topic]:
    topics: dict[str, Topic] = {}
    for channels in channels_by_file:
        for channel, count in channels.items():
            name, type_name, md5 = _as_in_ros1(channel)
            before = topics[name].messages if name in topics else 0
            if count:
                topics[name] = Topic(name, type_name, md5, before + count)
    return dict(sorted(topics.items()))


def _as_in_ros1(channel: Channel) -> tuple[str, str, str]:
    type_name = channel.msgtype.replace("/msg/", "/")
    return topic_name(channel.topic), type_name, message_types.ros1_md5(type_name)


def _converted(
    file: SqliteFile | McapFile, counts: dict[Channel, int], as_written: bool
) -> Iterator[Message]:
    about = {channel.id: _as_in_ros1(channel) for channel in counts}
    missing = sum(counts.values())
    for channel_id, time_ns, data in file.entries(counts, as_written):
        topic, type_name, md5 = about[channel_id]
        if data.startswith(_ZSTD_MAGIC):
            data = _unpacked_message(data)
        raw = message_types.from_ros2(type_name, data) if md5 else data
        yield Message(topic, type_name, md5, time_ns / 10**9, raw)
        missing -= 1
    if missing > 0:
        raise ValueError(f"{missing} of its messages cannot be found")


def _unpacked_message(data: bytes) -> bytes:
    unpacked = bytearray()
    with _zstd().open(io.BytesIO(data), "rb") as source:
        while block := source.read(1 << 16):
            unpacked += block
            if len(unpacked) > MAX_CHUNK_BYTES:
                raise ValueError(f"a message is over the limit of {MAX_CHUNK_BYTES >> 20} MB")
    return bytes(unpacked)


def _zstd() -> Any:
    """Whichever came with this Python's rosbags."""
    if sys.version_info >= (3, 14):
        return importlib.import_module("compression.zstd")
    try:
        return importlib.import_module("backports.zstd")
    except ImportError:
        return importlib.import_module("zstandard")


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise
    except Exception as error:  # rosbags, SQLite, zstd and lz4 each have their own, and assertions
        if isinstance(error, OSError) and error.errno:  # the disk's fault, and not the bag's
            raise PushlabError(f"cannot read {path}: {error.strerror}") from error
        reason = " ".join(str(error).split())[:80] or type(error).__name__
        raise PushlabError(
            f"{path} is damaged, or is no ROS 2 bag ({reason}); copy it again"
        ) from error
