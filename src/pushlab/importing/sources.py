"""Choosing the topics or tf frames of the box, the marker and the force in someone else's bag."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from pushlab.errors import PushlabError
from pushlab.importing import pose_messages
from pushlab.importing.transform_tree import TransformTree
from pushlab.storage.bag.base import Bag, topic_name

_MARKER_MD5S = (pose_messages.POINT_STAMPED, *pose_messages.POSE_MD5S)
_MARKER_WORDS = re.compile(
    r"(?<!ar_)(?<!aruco_)marker|tip|pusher|finger|probe|tool|effector|(\b|_)(ee|eef|tcp)(\b|_)",
    re.IGNORECASE,
)  # ar_marker_3 and aruco_marker are tags


class Choice(NamedTuple):
    """Where each stream comes from. `import` works out from the bag what the user left empty."""

    object_topic: str = ""
    object_frame: str = ""
    marker_topic: str = ""
    marker_frame: str = ""
    wrench_topic: str = ""
    object_name: str = ""  # where a topic carries several objects
    frame_id: str = ""  # of messages that name none

    @property
    def box(self) -> str:
        return self.object_topic or self.object_frame

    @property
    def marker(self) -> str:
        return self.marker_topic or self.marker_frame


def checked(choice: Choice, bag: Bag, tree: TransformTree) -> Choice:
    """The user's choice as the bag spells it, if the bag has it."""
    choice = choice._replace(
        object_topic=_topic(bag, choice.object_topic, pose_messages.POSE_MD5S, "--object-topic"),
        marker_topic=_topic(bag, choice.marker_topic, _MARKER_MD5S, "--marker-topic"),
        wrench_topic=_topic(
            bag, choice.wrench_topic, [pose_messages.WRENCH_STAMPED], "--wrench-topic"
        ),
        object_frame=_frame(tree, choice.object_frame, "--object-frame"),
        marker_frame=_frame(tree, choice.marker_frame, "--marker-frame"),
        frame_id=choice.frame_id.lstrip("/"),
    )
    if choice.box and choice.box == choice.marker:
        raise PushlabError(f"{choice.box} cannot be both the box and the marker; choose two")
    return choice


def completed(given: Choice, bag: Bag, tree: TransformTree, notes: list[str]) -> Choice:
    """Fill in each source that has only one sensible candidate. A topic goes before a frame."""
    choice = given if given.marker else _with_marker(given, bag, tree)
    choice = choice if choice.box else _with_box(choice, bag, tree)
    if (choice.box, choice.marker) != (given.box, given.marker):
        marker = choice.marker or "not found; --marker-topic or --marker-frame names it"
        notes.append(f"the box is {choice.box}, and the marker is {marker}")
    forces = _topics(bag, [pose_messages.WRENCH_STAMPED])
    if len(forces) > 1 and not given.wrench_topic:
        notes.append(f"no force was read; for that, add --wrench-topic {' or '.join(forces)}")
    return choice._replace(wrench_topic=forces[0]) if len(forces) == 1 else choice


def _with_marker(choice: Choice, bag: Bag, tree: TransformTree) -> Choice:
    if points := _topics(bag, [pose_messages.POINT_STAMPED]):
        return choice._replace(marker_topic=_only(points, "--marker-topic"))
    poses = _pose_topics(bag, pose_messages.POSE_MD5S, choice)
    frames = [each for each in tree.moving_leaves() if each != choice.object_frame]
    has_box = choice.box or len(poses) > 1 or not all(map(_MARKER_WORDS.search, frames))
    tips = list(filter(_MARKER_WORDS.search, poses)) if has_box else []
    others = _pose_topics(bag, pose_messages.PLAIN_POSE_MD5S, choice) if choice.box else []
    if topics := tips or others:
        return choice._replace(marker_topic=_only(topics, "--marker-topic"))
    tips = list(filter(_MARKER_WORDS.search, frames))
    return choice._replace(marker_frame=tips[0]) if len(tips) == 1 else choice


def _with_box(choice: Choice, bag: Bag, tree: TransformTree) -> Choice:
    for md5s in (pose_messages.PLAIN_POSE_MD5S, pose_messages.POSE_MD5S):
        if topics := _pose_topics(bag, md5s, choice):
            return choice._replace(object_topic=_only(topics, "--object-topic"))
    frames = [each for each in tree.moving_leaves() if each != choice.marker_frame]
    if frames := [each for each in frames if not _MARKER_WORDS.search(each)] or frames:
        return choice._replace(object_frame=_only(frames, "--object-frame"))
    raise PushlabError(
        f"there is no pose topic or moving tf frame for the box among {bag.contents()}; "
        "for a camera's bag use 'pushlab track'"
    )


def _pose_topics(bag: Bag, md5s: Sequence[str], taken: Choice) -> list[str]:
    names = [name for name in _topics(bag, md5s) if not name.endswith("/table/pose")]
    return [name for name in names if name not in (taken.object_topic, taken.marker_topic)]


def _topics(bag: Bag, md5s: Sequence[str]) -> list[str]:
    return [name for name, topic in bag.topics.items() if topic.md5 in md5s]


def _topic(bag: Bag, name: str, md5s: Sequence[str], flag: str) -> str:
    suitable = _topics(bag, md5s)
    if not name or topic_name(name) in suitable:
        return name and topic_name(name)
    topic = bag.topics.get(topic_name(name))
    problem = f"{name} is {topic.type}, which does not suit" if topic else f"there is no {name} for"
    fix = f"choose {' or '.join(suitable)}" if suitable else f"the bag holds {bag.contents()}"
    raise PushlabError(f"{problem} {flag}; {fix}")


def _frame(tree: TransformTree, name: str, flag: str) -> str:
    name = name.lstrip("/")
    if name and name not in tree.frames:
        fix = f"choose from {', '.join(tree.frames[:40])}" if tree.frames else "record /tf too"
        raise PushlabError(f"there is no frame {name!r} for {flag}; {fix}")
    return name


def _only(candidates: list[str], flag: str) -> str:
    if len(candidates) > 1:
        raise PushlabError(f"several would do; add {flag} {' or '.join(candidates)}")
    return candidates[0]
