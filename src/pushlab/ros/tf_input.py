"""/tf and /tf_static, into the same tree that reads them from a bag."""

from __future__ import annotations

from collections import deque

import rospy

from pushlab.importing.pose_messages import TF_MESSAGE
from pushlab.importing.transform_tree import TransformTree
from pushlab.storage.bag.base import Message

_MOST_WAITING = 20_000  # messages of /tf, while nobody asks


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

    def _receive(self, message: rospy.AnyMsg, topic: str) -> None:
        about = message._connection_header
        if about["md5sum"] == TF_MESSAGE:
            received = Message(topic, about["type"], TF_MESSAGE, rospy.get_time(), message._buff)
            self._queues[topic].append(received)
