"""The simulated rig in real time: a Kinect driver's topics, a force sensor, BLORT, an arm."""

from __future__ import annotations

import dataclasses
import secrets
import time
from typing import Iterator

import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped, WrenchStamped
from std_msgs.msg import String

from pushlab.data import Camera
from pushlab.geometry import inverted, transform_points
from pushlab.importing.pose_messages import TRACKER_RESULTS
from pushlab.ros import messages
from pushlab.ros.camera_output import CameraOutput, RawPublisher
from pushlab.ros.node import label_param, number_param, run_node, text_param
from pushlab.ros.tf_output import TfOutput
from pushlab.settings import Settings
from pushlab.simulation.arm import BASE_FRAME, TOOL_FRAME, ArmStandIn
from pushlab.simulation.rig import RATE_HZ, BlortStandIn, SimulatedRig, Tick
from pushlab.simulation.scene import Scene
from pushlab.storage.bag.records import sized
from pushlab.storage.bag.serialization import encode_stamped

_CATCH_UP = 1.5  # after a stall, frames come at most this much faster than usual
_LATE_S = 0.05  # while steered, simulated time slows down rather than fall further behind
_SETTLE_S = 0.7  # for subscriptions to connect once every node has spoken


class SimNode:
    def __init__(self, settings: Settings) -> None:
        seed = number_param("~seed", int)
        seed = secrets.randbits(31) if seed is None else seed
        self._label = label_param()
        self._rig = SimulatedRig(settings, seed)
        self._camera = CameraOutput()
        self._wrench = rospy.Publisher("wrench", WrenchStamped, queue_size=100)
        self._stand_in = None
        if text_param("~tracker") in ("blort", "topic"):
            self._stand_in = BlortStandIn(settings, seed)
            self._blort = RawPublisher(
                "pose", "blort_msgs/TrackerResults", TRACKER_RESULTS, _blort_definition()
            )
        self._arm = ArmOutput(self._rig.scene) if settings.simulation.arm else None
        self._awaited = {"marker", text_param("~listener"), settings.box.tracked and "box"}
        self._awaited -= {None, False}
        for node in list(self._awaited):
            rospy.Subscriber(f"{node}/status", String, self._hear, node)
        self._wall_from_sim_s: float | None = None
        self._sent_s = 0.0
        self._targets = TargetInput(self._rig.scene) if rospy.get_param("~steered", False) else None

    def run(self) -> None:
        for tick in self._ticks():
            if rospy.is_shutdown():
                return
            self._publish(tick, self._wait_for(tick))

    def close(self) -> None:
        self._rig.close()

    def _hear(self, _status: String, node: str) -> None:
        self._awaited.discard(node)

    def _ticks(self) -> Iterator[Tick]:
        """Follow the pilot; or rest until the other nodes are up, and then push by the label."""
        while self._targets:
            if (target := self._targets.latest) is None:
                yield from self._rig.rest(1 / RATE_HZ)
            else:
                yield self._rig.follow(target[:2], target[2])
        session = self._rig.session(self._label, None)  # now, so that no wait changes its pushes
        while self._awaited:
            yield from self._rig.rest(1 / RATE_HZ)
        yield from self._rig.rest(_SETTLE_S)
        yield from session

    def _wait_for(self, tick: Tick) -> float:
        """Sleep until the tick is due, and return what turns its stamps into wall time."""
        stamp_s = tick.truth.depth_stamp_s
        if self._wall_from_sim_s is None or self._awaited:
            # Start-up is slow, and no velocity is measured yet, so start the clock afresh.
            self._wall_from_sim_s = max(self._wall_from_sim_s or -np.inf, time.time() - stamp_s)
        if self._targets:  # a pilot would take frames that come late for stale, and stop
            self._wall_from_sim_s = max(self._wall_from_sim_s, time.time() - stamp_s - _LATE_S)
        due_s = max(stamp_s + self._wall_from_sim_s, self._sent_s + 1 / (RATE_HZ * _CATCH_UP))
        time.sleep(max(due_s - time.time(), 0.0))
        self._sent_s = time.time()
        return self._wall_from_sim_s

    def _publish(self, tick: Tick, shift_s: float) -> None:
        frame = tick.frame
        assert frame is not None
        self._camera.publish(
            dataclasses.replace(
                frame,
                color_stamp_s=frame.color_stamp_s + shift_s,
                depth_stamp_s=frame.depth_stamp_s + shift_s,
            )
        )
        for row in tick.wrench:
            head = messages.header(row[0] + shift_s, frame.camera.frame_id)
            self._wrench.publish(messages.wrench_message(head, row[1:]))
        if self._arm:
            self._arm.publish(tick, shift_s)
        if self._stand_in:
            row = self._stand_in.measure(tick)
            (pose,) = encode_stamped(row[:1] + shift_s, frame.camera.frame_id, row[None, 1:])
            self._blort.publish(sized(b"Box") + pose)


class TargetInput:
    """The pilot's latest target, in the table's frame."""

    def __init__(self, scene: Scene) -> None:
        self.latest: np.ndarray | None = None
        self._table_from = {
            BASE_FRAME: inverted(ArmStandIn(scene).base_from_table),
            Camera.frame_id: scene.resting_camera(),
        }
        rospy.Subscriber("steer/target", PoseStamped, self._receive, queue_size=1, tcp_nodelay=True)

    def _receive(self, target: PoseStamped) -> None:
        table_from_frame = self._table_from.get(target.header.frame_id)
        place = np.array(messages.xyz(target.pose.position))
        if table_from_frame is None or not np.isfinite(place).all():
            frames = " or ".join(self._table_from)
            rospy.logwarn_throttle(10, f"the simulator follows only finite targets in {frames}")
        else:
            self.latest = transform_points(table_from_frame, place)


class ArmOutput:
    """The tool on /tf and as a pose, under the names that the marker's bridge was given."""

    def __init__(self, scene: Scene) -> None:
        self._arm = ArmStandIn(scene)
        self._tool_frame = text_param("~marker_frame") or TOOL_FRAME
        topic = text_param("~marker_topic") or "tool_pose"
        self._poses = rospy.Publisher(topic, PoseStamped, queue_size=100, tcp_nodelay=True)
        self._tf, self._static = TfOutput(), TfOutput(static=True)
        head, camera = messages.header(0.0, BASE_FRAME), self._arm.camera(0.0)
        self._static.sendTransform(messages.transform_message(head, Camera.frame_id, camera[1:]))

    def publish(self, tick: Tick, shift_s: float) -> None:
        tool = self._arm.tool(tick)
        head = messages.header(tool[0] + shift_s, BASE_FRAME)
        self._poses.publish(messages.pose_message(head, tool[1:]))
        self._tf.sendTransform(messages.transform_message(head, self._tool_frame, tool[1:]))


def _blort_definition() -> str:
    """With its parts' definitions, so that rostopic and rosbag can show the messages."""
    parts = [f"MSG: {kind._type}\n{kind._full_text}" for kind in (String, PoseStamped)]
    return f"\n{'=' * 80}\n".join(
        ["std_msgs/String obj_name\ngeometry_msgs/PoseStamped pose", *parts]
    )


def main() -> int:
    return run_node("simulator", SimNode)
