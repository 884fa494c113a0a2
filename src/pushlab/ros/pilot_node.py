"""Pushes the object to goals: a target for an arm, or an arrow for a person."""

from __future__ import annotations

import itertools
import os
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import rospy
from std_srvs.srv import Trigger, TriggerResponse

from pushlab import api
from pushlab.control.supervisor import PERIOD_S, Supervisor
from pushlab.control.tabletop import LOOK_PERIOD_S, Tabletop
from pushlab.data import Frame, Rig
from pushlab.errors import PushlabError
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.perception.warm_up import warm_decoders, warm_marker
from pushlab.ros.camera_input import AS_PLAYED, SILENCE_S, CameraInput
from pushlab.ros.goal_input import GoalInput
from pushlab.ros.node import marker_param, path_param, run_node, text_param
from pushlab.ros.pilot_view import PilotView
from pushlab.ros.status_output import StatusOutput
from pushlab.ros.target_output import TargetOutput
from pushlab.ros.track_input import TrackInput
from pushlab.settings import Settings, load_settings
from pushlab.shapes.shape import Shape
from pushlab.steering.warm_up import warm_up
from pushlab.storage.output import creating
from pushlab.storage.recording.reader import default_folder

TOPICS_PARAM = "/pushlab/topics"


class PilotNode:
    def __init__(self, settings: Settings) -> None:
        if not settings.box.tracked:
            raise PushlabError("steering needs the object's pose; choose a tracker")
        settings, model = _with_simulated_area(settings), _load_model()
        self._status = StatusOutput()
        self._status.show("starting: loading the pilot; the first time, that takes a minute")
        warm_up()
        looks = settings.steering.obstacles and _has_camera()
        self._camera = FrameInput(settings) if looks else None
        self._input = TrackInput(settings, streams=("object", "marker", "table", "blind"))
        self._target = TargetOutput(settings, self._input)
        self._supervisor = Supervisor(
            settings,
            model,
            rospy.get_time,
            is_arm=marker_param() != "color",
            has_camera=looks,
            is_tool_known=self._target.keep_orientation,
        )
        self._view = PilotView(self._supervisor, settings.steering.area_m)
        self._lock = threading.Lock()  # services arrive on threads of their own
        self._scans, self._scan_number = PreparedScans(self._supervisor.top), 0
        self._goals = GoalInput(self._supervisor, self._input.tf)
        rospy.Service("steer/save_model", Trigger, self._save_model)
        rospy.on_shutdown(self._shut_down)

    def run(self) -> None:
        due_s = time.monotonic()
        while not rospy.is_shutdown():
            with self._lock:
                self._step()
            due_s = max(due_s + PERIOD_S, time.monotonic())  # no burst after a stall
            time.sleep(max(due_s - time.monotonic(), 0.001))

    def _shut_down(self) -> None:
        with self._lock:
            self._goals.close()

    def _step(self) -> None:
        supervisor = self._supervisor
        tracks, endings = self._input.take(), self._check_object()
        supervisor.add(tracks, self._scans.in_place_of(self._input.rig))
        endings += self._goals.take()
        if (target := supervisor.step()) is not None:
            self._target.publish(target, supervisor.stamp_s, supervisor.top)
        for line in endings + self._goals.report():
            self._status.end(line)
        status = supervisor.status + self._tf_advice()
        self._status.show(status, is_idle=not supervisor.has_goal)
        self._view.show(self._status.text)
        self._look()

    def _check_object(self) -> list[str]:
        if self._scan_number == self._input.scan_number:
            return []
        self._scan_number = self._input.scan_number
        self._scans = PreparedScans(self._supervisor.top)
        self._supervisor.forget_object()
        return self._goals.report()

    def _tf_advice(self) -> str:
        """A body counts as not seen if tf does not place the frame that it is measured in."""
        is_ready = self._supervisor.top.is_ready
        return "".join(f"; {reason}" for reason in self._input.skipped if not is_ready)

    def _look(self) -> None:
        top, wants_frame = self._supervisor.top, self._view.wants_frame
        frame = self._camera.take(wants_frame) if self._camera and top.is_ready else None
        if frame is None:
            return
        source, camera = top.rig.frame_id, frame.camera.frame_id.lstrip("/")
        source_from_camera = self._input.tf.lookup(source, camera, frame.depth_stamp_s)
        if source_from_camera is None:
            if not top.looks:
                rospy.logwarn_throttle(30, f"no tf from {camera} to {source} places the obstacles")
            return
        top.look(frame, source_from_camera)
        if wants_frame:
            self._view.draw(frame, source_from_camera)

    def _save_model(self, _request: Any) -> TriggerResponse:
        try:
            with self._lock:
                if self._supervisor.has_goal:
                    raise PushlabError("saving would stall the marker; let the goal end first")
                model = self._supervisor.guide.learnt_model()
            path = _new_model_path()
            with creating(path) as temporary:
                api.save_model(model, temporary)
        except (PushlabError, OSError) as error:
            return TriggerResponse(False, str(error))
        print(f"steer: saved {path}", flush=True)
        return TriggerResponse(True, str(path))


class PreparedScans:
    """A scan's outline takes ten periods to find, so the last scan serves until a thread has."""

    def __init__(self, top: Tabletop) -> None:
        self._top, self._worker = top, ThreadPoolExecutor(1)
        self._ready: Shape | None = None
        self._coming: Future[Shape] | None = None

    def in_place_of(self, rig: Rig) -> Rig:
        if not (rig.shape and rig.shape.is_scan and self._ready and self._top.is_ready):
            self._ready = rig.shape
        elif self._coming and self._coming.done():
            self._ready, self._coming = self._coming.result(), None
        elif not self._coming and rig.shape is not self._ready:
            self._coming = self._worker.submit(self._top.prepared, rig.shape)
        return replace(rig, shape=self._ready)


class FrameInput:
    """A frame now and then, from the topics that the trackers read."""

    def __init__(self, settings: Settings) -> None:
        played = text_param("~camera") == "bag"
        self._settings = load_settings(None, AS_PLAYED) if played else settings
        warm_decoders()
        warm_marker()  # and with it the table's fit
        self._camera = CameraInput(self._settings, rospy.get_param(TOPICS_PARAM))
        self._taken_s = 0.0

    def take(self, at_once: bool) -> Frame | None:
        if not at_once and time.monotonic() < self._taken_s + LOOK_PERIOD_S:
            return None
        self._taken_s = time.monotonic()
        frame = self._camera.take(timeout_s=0)
        if frame is None and self._camera.starved_s > SILENCE_S:
            topics = rospy.get_param_cached(TOPICS_PARAM)  # a tracker may have found others
            if topics != self._camera.topics:
                self._camera.close()
                self._camera = CameraInput(self._settings, topics)
        return frame


def _has_camera() -> bool:
    """With camera:=none, someone else's driver may still feed our trackers."""
    tracks_pixels = text_param("~tracker") == "builtin" or marker_param() == "color"
    return rospy.has_param(TOPICS_PARAM) and (text_param("~camera") != "none" or tracks_pixels)


def _load_model() -> OutcomeModel | None:
    path = path_param("~model")
    return cast(OutcomeModel, api.load_model(path, "outcome")) if path else None


def _with_simulated_area(settings: Settings) -> Settings:
    """The simulator knows its own table, so there the area need not be given."""
    if text_param("~camera") != "sim" or settings.steering.area_m:
        return settings
    from pushlab.simulation.arm import work_area_m
    from pushlab.simulation.scene import Scene

    return settings.changed({"steering.area_m": work_area_m(Scene.from_settings(settings))})


def _new_model_path() -> Path:
    folder = path_param("~output") or default_folder(text_param("~camera") == "sim")
    stem = f"model_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
    names = itertools.chain([f"{stem}.json"], (f"{stem}_{n}.json" for n in itertools.count(2)))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def main() -> int:
    return run_node("pilot", PilotNode)
