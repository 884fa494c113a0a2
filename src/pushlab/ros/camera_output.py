"""Publishing frames on a Kinect driver's topics, from bytes that are already serialised."""

from __future__ import annotations

import rospy

from pushlab.camera import sensor_messages
from pushlab.camera.sensor_messages import Packet
from pushlab.camera.topics import KINECT_TOPICS
from pushlab.data import Frame
from pushlab.message_types import describe


class RawPublisher:
    """Publishes a type that need not be installed."""

    def __init__(
        self,
        topic: str,
        type_name: str,
        md5: str,
        definition: str = "",
        queue_size: int = 100,
        latch: bool = False,
    ) -> None:
        about = {"_type": type_name, "_md5sum": md5, "_full_text": definition}
        self._kind = type("Raw", (rospy.AnyMsg,), about)
        latch = latch or topic == "/tf_static"
        self.publisher = rospy.Publisher(
            topic, self._kind, queue_size=queue_size, tcp_nodelay=True, latch=latch
        )

    def publish(self, raw: bytes) -> None:
        message = self._kind()
        message._buff = raw
        self.publisher.publish(message)


class CameraOutput:
    """bgr8 or rgb8 colour, 16UC1 depth and CameraInfo."""

    def __init__(self) -> None:
        self.publishers = {}
        for role, topic in KINECT_TOPICS.items():
            type_name = sensor_messages.TYPES_OF_ROLE[role][0]
            definition, md5 = describe(type_name)
            self.publishers[role] = RawPublisher(topic, type_name, md5, definition, queue_size=10)

    def publish(self, frame: Frame) -> None:
        for role, packet in sensor_messages.frame_packets(frame).items():
            self.publish_packet(role, packet)

    def publish_packet(self, role: str, packet: Packet) -> None:
        self.publishers[role].publish(sensor_messages.serialize(packet))
