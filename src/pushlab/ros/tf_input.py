"""/tf and /tf_static, into the same tree that reads them from a bag."""

from __future__ import annotations

from collections import deque

import numpy as np
import rospy

from pushlab.importing.pose_messages import TF_MESSAGE
from pushlab.importing.transform_tree import TransformTree
from pushlab.storage.bag.base import Message

_MOST_WAITING = 20_000  # messages of /tf, while nobody asks
_LATEST_S = 1.0  # a link that has been silent for longer says nothing of the present


class TfInput:
    """Callbacks only queue; tree() decodes. Listening to /tf costs time, so make one on need."""

    def __init__(self) -> None:
        self._tree = TransformTree()
        self._queues: dict[str, deque[Message]] = {
            "/tf_static": deque(),
            "/tf": deque(maxlen=_MOST_WAITING),
        }
        for topic in self._queues:
            rospy.Subscriber(topic, rospy.AnyMsg, self._receive, topic, tcp_nodelay=True)

    def tree(self) -> TransformTree:
        """With all that has arrived. Call it from one thread."""
        for queue in self._queues.values():
            self._tree.add([queue.popleft() for _ in range(len(queue))])
        return self._tree

    def lookup(self, target: str, source: str, stamp_s: float = 0.0) -> np.ndarray | None:
        """target_from_source at a stamp, or for 0 the latest; None if tf does not say."""
        if target == source:
            return np.eye(4)
        tree = self.tree()
        if not tree.are_joined(target, source):
            return None
        if not stamp_s:
            now_s = rospy.get_time()
            stamp_s = np.clip(tree.known_until_s(target, source), now_s - _LATEST_S, now_s)
        (matrix,) = tree.lookup(target, source, np.array([stamp_s]))
        return matrix if np.isfinite(matrix).all() else None

    def _receive(self, message: rospy.AnyMsg, topic: str) -> None:
        about = message._connection_header
        if about["md5sum"] == TF_MESSAGE:
            received = Message(topic, about["type"], TF_MESSAGE, rospy.get_time(), message._buff)
            self._queues[topic].append(received)
