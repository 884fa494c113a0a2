"""Choosing and reading the topics of the box, the marker and the force in someone else's bag."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple, Sequence

import numpy as np

from pushlab.errors import PushlabError
from pushlab.importing import pose_messages
from pushlab.importing.blort import BlortFilter
from pushlab.settings import Settings
from pushlab.storage.bag.reader import BagReader, topic_name

_MARKER_MD5S = (pose_messages.POINT_STAMPED, *pose_messages.POSE_MD5S)
_MARKER_WORDS = re.compile("marker|tip|pusher|finger|probe|tool", re.IGNORECASE)


class Choice(NamedTuple):
    """What the user asked for. Anything empty is worked out from the bag."""

    object_topic: str = ""
    marker_topic: str = ""
    wrench_topic: str = ""
    object_name: str = ""  # where a topic carries several objects
    frame_id: str = ""  # of messages that name none


class Series(NamedTuple):
    """One topic's usable messages, as they were written: record times may loop with the stamps."""

    topic: str
    rows: np.ndarray  # as in Tracks
    frames: np.ndarray  # each row's frame; empty if it names none
    recorded_s: np.ndarray
    stamped: bool  # whether the rows' times are the messages' own
    skipped: Counter[str]


def choose_topics(bag: BagReader, choice: Choice, notes: list[str]) -> Choice:
    """Fill in each topic that has only one sensible candidate."""
    box = _given(bag, choice.object_topic, pose_messages.POSE_MD5S, "--object-topic")
    marker = _given(bag, choice.marker_topic, _MARKER_MD5S, "--marker-topic")
    wrench = _given(bag, choice.wrench_topic, [pose_messages.WRENCH_STAMPED], "--wrench-topic")
    if box and box == marker:
        raise PushlabError(f"{box} cannot be both the box and the marker; choose two topics")
    poses = [
        name for name in _topics(bag, pose_messages.POSE_MD5S) if not name.endswith("/table/pose")
    ]
    poses = [name for name in poses if name not in (box, marker)]
    tips = [name for name in poses if _MARKER_WORDS.search(name)] if box or len(poses) > 1 else []
    if not marker:
        found = _topics(bag, [pose_messages.POINT_STAMPED]) or tips or (poses if box else [])
        marker = _only(bag, found, "--marker-topic") if found else ""
    box = box or _only(bag, [name for name in poses if name != marker], "--object-topic")
    forces = [wrench] if wrench else _topics(bag, [pose_messages.WRENCH_STAMPED])
    if len(forces) > 1:
        notes.append(f"no force was read; for that, add --wrench-topic {' or '.join(forces)}")
    wrench = forces[0] if len(forces) == 1 else ""
    if (box, marker) != tuple(map(topic_name, choice[:2])):
        notes.append(f"the box is {box}, and the marker is {marker or 'not in the bag'}")
    return choice._replace(object_topic=box, marker_topic=marker, wrench_topic=wrench)


def read_box(bag: BagReader, choice: Choice, settings: Settings) -> Series:
    bridge, topic = settings.bridge, choice.object_topic
    repeats = bridge.drop_repeats and bag.topics[topic].md5 in pose_messages.BLORT_MD5S
    keep = BlortFilter(choice.object_name, "", bridge.latency_s, bridge.origin_to_center_m, repeats)
    found, names, stamped = [], {}, True
    for message in bag.messages([topic], as_written=True):
        pose = pose_messages.decode_pose(message.md5, message.raw)
        names[pose.name.lstrip("/")], stamped = True, stamped and bool(pose.stamp_s)
        row = keep.accept(pose, message.time_s)
        if row is not None:
            found.append((row, keep.frame_id, message.time_s))
    names.pop("", None)
    if keep.object_name not in (names or [keep.object_name]) or (
        len(names) > 1 and not choice.object_name
    ):
        raise PushlabError(f"{topic} tracks {list(names)[:12]}; choose one with --object-name")
    if not found:
        raise PushlabError(f"{topic} has no valid pose; choose another with --object-topic")
    rows, frames, recorded_s = map(np.array, zip(*found))
    return Series(topic, rows, frames, recorded_s, stamped, keep.skipped)


def read_vectors(bag: BagReader, topic: str, width: int) -> Series:
    """Read points or positions (3 numbers), or wrenches (6). No topic gives no rows."""
    rows, frames = [], []
    for message in bag.messages([topic] if topic else [], as_written=True):
        stamp_s: float | None
        if message.md5 in (pose_messages.POINT_STAMPED, pose_messages.WRENCH_STAMPED):
            stamp_s, frame_id, values = pose_messages.decode_stamped(message.raw, width)
        else:
            _, stamp_s, frame_id, values = pose_messages.decode_pose(message.md5, message.raw)
        rows.append((bool(stamp_s), message.time_s, stamp_s or message.time_s, *values[:width]))
        frames.append(frame_id.lstrip("/"))
    table = np.reshape(rows, (-1, width + 3))
    finite = np.isfinite(table).all(axis=1)
    table, skipped = table[finite], +Counter({"not finite": int((~finite).sum())})
    names = np.array(frames, str)[finite]
    return Series(topic, table[:, 2:], names, table[:, 1], bool(table[:, 0].all()), skipped)


def _topics(bag: BagReader, md5s: Sequence[str]) -> list[str]:
    return [name for name, topic in bag.topics.items() if topic.md5 in md5s]


def _given(bag: BagReader, name: str, md5s: Sequence[str], flag: str) -> str:
    suitable = _topics(bag, md5s)
    if not name or topic_name(name) in suitable:
        return name and topic_name(name)
    topic = bag.topics.get(topic_name(name))
    problem = f"{name} is {topic.type}, which does not suit" if topic else f"there is no {name} for"
    fix = f"choose {' or '.join(suitable)}" if suitable else f"the bag holds {bag.contents()}"
    raise PushlabError(f"{problem} {flag}; {fix}")


def _only(bag: BagReader, candidates: list[str], flag: str) -> str:
    if len(candidates) > 1:
        raise PushlabError(f"several topics would do; add {flag} {' or '.join(candidates)}")
    if not candidates:
        raise PushlabError(
            f"there is no pose topic for the box among {bag.contents()}; "
            "for a camera's bag use 'pushlab track'"
        )
    return candidates[0]
