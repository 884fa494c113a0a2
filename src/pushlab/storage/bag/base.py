"""What a reader of any bag offers. Whatever the file, its messages come out as ROS 1's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, TypeVar

AnyBag = TypeVar("AnyBag", bound="Bag")


class Topic(NamedTuple):
    name: str  # always with one leading slash
    type: str  # as ROS 1 spells it: geometry_msgs/Pose
    md5: str  # empty for a type that only ROS 2 has
    messages: int


class Message(NamedTuple):
    topic: str
    type: str
    md5: str
    time_s: float  # when it was recorded, which is not its header's stamp
    raw: bytes


class Bag(ABC):
    """An open bag. It is never changed, and is read in flat memory."""

    path: Path
    topics: dict[str, Topic]  # those with any message, by name
    recovered: bool  # its recorder did not close it, so its end may be missing

    def __enter__(self: AnyBag) -> AnyBag:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def messages(
        self, topics: Iterable[str] | None = None, as_written: bool = False
    ) -> Iterator[Message]:
        """Yield the messages of some topics, or of all, by record time or `as_written`."""

    def contents(self) -> str:
        """Name the topics, for error messages."""
        names = list(self.topics)
        return ", ".join(names[:12]) + ", ..." * (len(names) > 12) or "no messages"

    def _present(self, topics: Iterable[str] | None) -> set[str]:
        return set(self.topics if topics is None else map(topic_name, topics)) & set(self.topics)


def topic_name(name: str) -> str:
    return "/" + name.lstrip("/")
