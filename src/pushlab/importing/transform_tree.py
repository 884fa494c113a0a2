"""/tf and /tf_static, live or from a bag, for looking up many stamps at once without ROS."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, Iterable

import numpy as np

from pushlab.geometry import inverted, pose_matrix
from pushlab.importing import pose_messages
from pushlab.importing.link import Link, RecentRows, RowStore
from pushlab.importing.pose_messages import WirePose
from pushlab.storage.bag.base import Bag, Message
from pushlab.storage.spool import Spool

_STILL = 0.005  # in metres and radians, for a frame that counts as fixed


class TransformTree:
    """Frames are named without a leading slash, however they were sent."""

    def __init__(self, new_store: Callable[[], RowStore] = RecentRows) -> None:
        self._new_store = new_store
        self._links: dict[tuple[str, str], Link] = {}  # by child and parent
        self._to_parent: dict[str, Link] = {}

    @staticmethod
    def of_bag(bag: Bag) -> TransformTree:
        tree = TransformTree(lambda: Spool(8))
        topics = [name for name, each in bag.topics.items() if each.md5 == pose_messages.TF_MESSAGE]
        for messages in pose_messages.batches(bag.messages(topics)):
            tree.add(messages)
        return tree

    def add(self, messages: Iterable[Message]) -> None:
        found: dict[tuple[str, str, bool], list[tuple[float, ...]]] = defaultdict(list)
        for message in messages:
            is_static = message.topic.endswith("/tf_static")
            for each in pose_messages.decode_transforms(message.raw):
                found[each.name, each.frame_id, is_static].append(_row(each, message))
        for (child, parent, is_static), rows in found.items():
            self._add_rows(child.lstrip("/"), parent.lstrip("/"), np.array(rows), is_static)

    @property
    def frames(self) -> list[str]:
        return sorted({*self._to_parent, *(link.parent for link in self._to_parent.values())})

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent and so on to the root."""
        frames = [frame]
        while (link := self._to_parent.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def are_joined(self, a: str, b: str) -> bool:
        return not set(self.ancestry(a)).isdisjoint(self.ancestry(b))

    def lookup(self, target: str, source: str, stamps_s: np.ndarray) -> np.ndarray:
        """Return target_from_source for two joined frames: (n, 4, 4), NaN where it is not known."""
        shared_from_source, shared_from_target = (
            _chained(links, stamps_s) for links in self._links_to_shared(source, target)
        )
        return inverted(shared_from_target) @ shared_from_source

    def known_until_s(self, target: str, source: str) -> float:
        """The latest stamp for which every link between two joined frames has been sent."""
        links = sum(self._links_to_shared(source, target), [])
        return min((link.rows.last_s for link in links if link.moves), default=np.inf)

    def measured_link(self, source: str, target: str) -> Link | None:
        """The link whose stamps are those at which a frame was measured: the nearest that moves.

        Looking it up at other stamps would invent poses across its holes.
        """
        links = [link for link in sum(self._links_to_shared(source, target), []) if link.is_sent]
        busiest = max(links, key=lambda link: link.count, default=None)
        return next((link for link in links if link.moves), busiest)

    def is_fixed(self, frame: str) -> bool:
        """Whether a frame stays where it is in its tree's root, as a camera on a tripod does."""
        root = self.ancestry(frame)[-1]
        link = self.measured_link(frame, root)
        low, high = np.full((4, 4), np.inf), np.full((4, 4), -np.inf)
        for rows in link.rows.blocks() if link and link.moves else ():
            poses = self.lookup(root, frame, rows[:, 0])
            low, high = np.fmin(low, np.fmin.reduce(poses)), np.fmax(high, np.fmax.reduce(poses))
        return bool((high - low).max() <= _STILL)

    def moving_leaves(self) -> list[str]:
        """The frames that could be tracked bodies: they move, and nothing hangs on them."""
        parents = {link.parent for link in self._to_parent.values()}
        return [each for each in self.frames if each not in parents and not self.is_fixed(each)]

    def _add_rows(self, child: str, parent: str, rows: np.ndarray, is_static: bool) -> None:
        rows = rows[np.isfinite(rows).all(axis=1) & (np.abs(rows[:, 4:]).max(axis=1) > 1e-6)]
        if not len(rows):
            return
        if (child, parent) not in self._links:
            self._links[child, parent] = Link(child, parent, self._new_store())
        link = self._links[child, parent]
        link.add(rows, is_static)
        if link.count >= self._to_parent.get(child, link).count:  # of two parents, the busier
            self._to_parent[child] = link

    def _links_to_shared(self, *frames: str) -> list[list[Link]]:
        """From each of two frames up to their nearest common ancestor."""
        ancestries = [self.ancestry(frame) for frame in frames]
        shared = next(each for each in ancestries[0] if each in ancestries[1])
        return [[self._to_parent[each] for each in up[: up.index(shared)]] for up in ancestries]


def _row(transform: WirePose, message: Message) -> tuple[float, ...]:
    return (transform.stamp_s or message.time_s, *transform.xyz_quat)


def _chained(links: list[Link], stamps_s: np.ndarray) -> np.ndarray:
    matrices = np.tile(np.eye(4), (len(stamps_s), 1, 1))
    for link in links:
        matrices = pose_matrix(link.at(stamps_s)) @ matrices
    return matrices
