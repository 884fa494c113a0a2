"""`rosbag record --split` cuts a run in mid-push, and only the first part has /tf_static."""

from __future__ import annotations

import itertools
import re
from collections import deque
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Sequence

from pushlab.storage.bag.base import Bag, Message
from pushlab.storage.bag.opening import open_bag

# rosbag ends each part's name with its number, and may put the time of its start before that.
_PART = re.compile(r"(.*?)(?:\d{4}(?:-\d\d){5})?_(\d+)\.bag(?:\.active)?")
_SEAM_S = 1.0  # people number separate trials too, but those have a pause between them


class _Part(NamedTuple):
    series: Path
    number: int
    path: Path


class SplitBag(Bag):
    """The parts of one run, as one bag."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.path, self._paths = paths[0], paths
        self.topics, self.recovered = {}, False
        for path in paths:
            with open_bag(path) as part:
                self.recovered |= part.recovered
                for name, topic in part.topics.items():
                    before = self.topics[name].messages if name in self.topics else 0
                    self.topics[name] = topic._replace(messages=before + topic.messages)

    def close(self) -> None:
        """Each part is open only while it is read."""

    def messages(
        self, topics: Iterable[str] | None = None, as_written: bool = False
    ) -> Iterator[Message]:
        names = self._present(topics)
        for path in self._paths if names else ():
            with open_bag(path) as part:
                yield from part.messages(names, as_written)


def runs_of(paths: Sequence[Path]) -> list[list[Path]]:
    """Group the parts of each run, in their order. Any other file stands alone."""
    matches = ((path, _PART.fullmatch(path.name)) for path in dict.fromkeys(paths))
    parts = [_Part(path.parent / f"{m[1]}_", int(m[2]), path) for path, m in matches if m]
    spans_s: dict[Path, tuple[float, float]] = {}
    following: dict[Path, Path] = {}
    for part, other in itertools.product(parts, parts):
        if (other.series, other.number) == (part.series, part.number + 1):
            for path in {part.path, other.path} - set(spans_s):
                spans_s[path] = _span_s(path)
            is_seam = abs(spans_s[other.path][0] - spans_s[part.path][1]) < _SEAM_S
            if is_seam and other.path not in following.values():
                following.setdefault(part.path, other.path)
    runs = [[path] for path in paths if path not in following.values()]
    for run in runs:
        while run[-1] in following:
            run.append(following[run[-1]])
    return runs


def _span_s(path: Path) -> tuple[float, float]:
    """The record times of its busiest topic, as a latched message may keep an old one."""
    with open_bag(path) as bag:
        busiest = sorted(bag.topics.values(), key=lambda topic: topic.messages)[-1:]
        times_s = (each.time_s for each in bag.messages(topic.name for topic in busiest))
        first_s = next(times_s, float("nan"))
        return first_s, deque(itertools.chain([first_s], times_s), 1)[0]
