"""Broadcasts transforms without tf2_ros, whose compiled part loads only in ROS's own Python."""

from __future__ import annotations

import rospy
from geometry_msgs.msg import TransformStamped
from tf2_msgs.msg import TFMessage


class TfOutput:
    """Used as tf2_ros's broadcasters are. Of a node's static transforms, only the last is kept."""

    def __init__(self, static: bool = False) -> None:
        topic = "/tf_static" if static else "/tf"
        self._publisher = rospy.Publisher(
            topic, TFMessage, queue_size=100, tcp_nodelay=True, latch=static
        )

    def sendTransform(self, transform: TransformStamped) -> None:
        self._publisher.publish(TFMessage([transform]))
