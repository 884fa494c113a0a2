"""Publishes the current motion's label and, as the marker approaches, where the box will end up."""

from __future__ import annotations

import functools
import time
from dataclasses import replace
from typing import Any

import rospy
from geometry_msgs.msg import Point, PoseStamped, Vector3
from std_msgs.msg import ColorRGBA, Float32, String
from visualization_msgs.msg import Marker

from pushlab import api
from pushlab.errors import PushlabError
from pushlab.geometry import pose_row
from pushlab.learning.classify.model import UNKNOWN
from pushlab.learning.live_predictor import STROKE_M, Forecaster, Ghost, current_label
from pushlab.motion.live import LiveState
from pushlab.motion.rules import can_sample
from pushlab.motion.stream import PushStream
from pushlab.ros import messages
from pushlab.ros.node import number_param, path_param, run_node
from pushlab.ros.track_input import TrackInput
from pushlab.ros.view import RvizView
from pushlab.settings import Settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.prism import extruded
from pushlab.shapes.shape import Shape

TICK_S = 1 / 15

_GHOST_S = 0.5
_STANDING, _TOPPLED = ColorRGBA(0.3, 0.7, 1.0, 0.4), ColorRGBA(1.0, 0.25, 0.2, 0.4)


class PredictorNode:
    def __init__(self, settings: Settings) -> None:
        models = _load_models()
        self._motion, self._forecaster = models.get("motion"), None
        if "outcome" in models:
            if not settings.box.tracked:
                raise PushlabError("an outcome model needs the box's pose; choose a tracker")
            self._forecaster = Forecaster(models["outcome"], number_param("~stroke") or STROKE_M)
        self._settings, self._input = settings, TrackInput(settings)
        self._stream: PushStream | None = None
        self._rig, self._shown_s = self._input.rig, 0.0
        self._label = rospy.Publisher("prediction/label", String, queue_size=10)
        self._confidence = rospy.Publisher("prediction/confidence", Float32, queue_size=10)
        self._pose = rospy.Publisher("prediction/pose", PoseStamped, queue_size=10)
        self._ghost = rospy.Publisher("prediction/ghost", Marker, queue_size=1)
        self._view = RvizView("free")
        self._status = rospy.Publisher("predictor/status", String, queue_size=1, latch=True)
        self._status.publish(f"predicting {' and '.join(models)}")

    def run(self) -> None:
        while not rospy.is_shutdown():
            time.sleep(TICK_S)
            state = self._state()
            if state and state.stamp_s != self._shown_s:
                self._shown_s = state.stamp_s
                self._publish(state)

    def _state(self) -> LiveState | None:
        tracks, rig = self._input.take(), self._input.rig
        if not can_sample(rig, self._settings):
            return None
        is_fuller_scan = (
            rig.shape and rig.shape.is_scan and rig == replace(self._rig, shape=rig.shape)
        )
        if self._stream and rig.shape and is_fuller_scan:
            self._stream.reshape(rig.shape)
        elif self._stream is None or rig != self._rig:
            self._stream = PushStream(rig, None, self._settings)
        self._rig = rig
        self._stream.add(tracks)
        for notice in self._stream.notices():
            rospy.logwarn("%s", notice)
        return self._stream.live()

    def _publish(self, state: LiveState) -> None:
        self._view.show(state, self._rig, "")
        ghost = self._forecaster.update(state, self._rig) if self._forecaster else None
        if ghost:
            self._publish_ghost(ghost, messages.header(state.stamp_s, self._rig.frame_id))
        if self._motion:
            try:
                label, confidence = current_label(self._motion, state)
                self._label.publish(label)
                self._confidence.publish(confidence)
                if (
                    label == UNKNOWN
                    and state.sample
                    and (note := self._motion.box_note(state.sample))
                ):
                    rospy.logwarn_throttle(10, note)
            except PushlabError as missing_input:
                rospy.logwarn_throttle(10, str(missing_input))

    def _publish_ghost(self, ghost: Ghost, head: Any) -> None:
        pose = messages.pose_message(head, pose_row(0.0, ghost.source_from_box)[1:])
        self._pose.publish(pose)
        self._ghost.publish(
            header=head,
            ns="ghost",
            pose=pose.pose,
            color=_TOPPLED if ghost.result == "toppled" else _STANDING,
            lifetime=rospy.Duration.from_sec(_GHOST_S),
            **_form(ghost.shape),
        )


@functools.lru_cache(maxsize=1)
def _form(shape: Shape) -> dict[str, Any]:
    """A marker's fields. A mesh is too large to send at every frame, so its footprint stands in."""
    if isinstance(shape, Cuboid):
        return {"type": Marker.CUBE, "scale": Vector3(*shape.size_m)}
    points = [Point(*each) for each in extruded(shape.footprint).corners.reshape(-1, 3).tolist()]
    return {"type": Marker.TRIANGLE_LIST, "scale": Vector3(1, 1, 1), "points": points}


def _load_models() -> dict[str, Any]:
    """By task. ~model may be of either, and gives way to a parameter that names its task."""
    named = {"~model": None, "~motion_model": "motion", "~outcome_model": "outcome"}
    paths = [(path_param(name), task) for name, task in named.items()]
    models = [api.load_model(path, task) for path, task in paths if path]
    if not models:
        raise PushlabError("no model to predict with; give model:=FILE, from 'pushlab train'")
    return {model.task: model for model in models}


def main() -> int:
    return run_node("predictor", PredictorNode)
