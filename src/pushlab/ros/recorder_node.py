"""Records the trackers' topics as labelled pushes, and guides the person who pushes."""

from __future__ import annotations

import threading
import time
from pathlib import Path
from typing import Any, Callable

import rospy
from std_msgs.msg import String
from std_srvs.srv import Trigger, TriggerResponse
from trainer.msg import Sample

from pushlab.columns import PushRow
from pushlab.data import Push, Tracks, push_rows
from pushlab.errors import PushlabError
from pushlab.guidance.coach import Coach
from pushlab.guidance.progress import losses, push_line, totals
from pushlab.labels import protocol
from pushlab.motion.live import LiveState
from pushlab.ros.keys import Keys
from pushlab.ros.node import (
    label_param,
    marker_param,
    number_param,
    path_param,
    run_node,
    text_param,
)
from pushlab.ros.track_input import TrackInput
from pushlab.ros.view import RvizView
from pushlab.ros.watchdog import Watchdog
from pushlab.settings import Settings
from pushlab.storage.camera_bag import open_camera, source_of
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.reader import default_folder, new_recording_path
from pushlab.storage.recording.recorder import Recorder
from pushlab.storage.recording.sample_codec import sample_messages

TICK_S = 1 / 15
REMINDER_S = 15.0
LAST_PUSH_AFTER_S = 3.0  # of silence; a push otherwise ends only when later stamps arrive
KEYS_HELP = "keys: space pauses and resumes, d discards the last push, q stops"


class RecorderNode:
    def __init__(self, settings: Settings) -> None:
        self._label = label_param()
        advice = protocol(self._label).advice
        self._wanted_pushes = number_param("~pushes", int)
        source = _source(settings)
        folder = path_param("~output") or default_folder(source == "simulated")
        self._path = new_recording_path(folder, self._label)
        self._earlier = _earlier_pushes(folder)
        self._input = TrackInput(settings)
        self._recorder = Recorder(self._path, source, self._label, settings)
        self._count()
        self._marker_is_colored = marker_param() == "color"
        self._needs_coach = self._marker_is_colored or self._label != "free"
        self._watchdog = Watchdog(_expected_streams(settings))
        self._frame_is_said = bool(settings.table.frame_id)
        self._view = RvizView(self._label)
        self._lock = threading.RLock()  # services arrive on threads of their own
        self._coach = Coach()
        self._paused = False
        self._scan_number = 0
        self._alert = ""
        self._shown = ("", 0.0)
        self._samples = rospy.Publisher("recorder/sample", Sample, queue_size=2000)
        self._status = rospy.Publisher("recorder/status", String, queue_size=1, latch=True)
        for action in (self.pause, self.resume, self.discard):
            rospy.Service(f"recorder/{action.__name__}", Trigger, self._service(action))
        self._keys = Keys()
        _say(f"recording to {self._path}\n{self._label}: {advice}")
        if self._keys.available:
            _say(KEYS_HELP)

    def run(self) -> None:
        while not rospy.is_shutdown() and not self._has_enough():
            time.sleep(TICK_S)
            with self._lock:
                self._step()
                for key in self._keys.pressed():
                    self._press(key)
                self._show_status()

    def close(self) -> None:
        self._keys.close()
        last: list[Push] = []
        with self._lock:
            tracks = self._input.take(is_last=True)
            if self._has_enough():
                self._recorder.abandon()
            is_over = self._has_enough() or self._paused  # but the finished shape still counts
            last += self._add(Tracks() if is_over else tracks)
            last += self._recorder.close()
        for push in last:
            _say(push_line(push.row, self._input.rig.shape))
        self._say_notices()
        if self._recorder.delete_if_empty():
            _say("nothing was tracked, so nothing was saved")
        else:
            _say(f"saved {self._recorder.summary()}")

    def pause(self) -> tuple[bool, str]:
        self._paused = True
        self._recorder.abandon()
        return True, "paused"

    def resume(self) -> tuple[bool, str]:
        self._paused = False
        return True, "recording"

    def discard(self) -> tuple[bool, str]:
        row = self._recorder.discard_last()
        self._count()
        return (True, f"discarded push {row.push}") if row else (False, "no push to discard")

    def _service(self, action: Callable[[], tuple[bool, str]]) -> Callable[[Any], TriggerResponse]:
        def handle(_request: Any) -> TriggerResponse:
            with self._lock:
                done, text = action()
            _say(text)
            return TriggerResponse(done, text)

        return handle

    def _press(self, key: str) -> None:
        actions = {" ": self.resume if self._paused else self.pause, "d": self.discard}
        if key in actions:
            _say(actions[key]()[1])
        elif key == "q":
            rospy.signal_shutdown("stopped from the keyboard")

    def _has_enough(self) -> bool:
        return bool(self._wanted_pushes) and len(self._recorder.pushes) >= self._wanted_pushes

    def _step(self) -> None:
        tracks = self._input.take()
        self._watchdog.check(self._input.heard)
        if self._paused:
            return
        if any(map(len, tracks.streams().values())):
            for push in self._add(tracks):
                self._announce(push)
        stream = self._recorder.stream
        if stream and self._input.silent_s > LAST_PUSH_AFTER_S:
            for push in self._recorder.finish():
                self._announce(push)
        elif stream and (self._needs_coach or self._view.is_watched):
            self._guide(stream.live())
        self._say_notices()

    def _say_notices(self) -> None:
        for notice in self._recorder.notices():
            rospy.logwarn("%s", notice)

    def _add(self, tracks: Tracks) -> list[Push]:
        is_same, self._scan_number = (
            self._scan_number == self._input.scan_number,
            self._input.scan_number,
        )
        earlier = [] if is_same else self._recorder.change_object()
        return earlier + self._recorder.add(tracks, self._input.rig)

    def _guide(self, state: LiveState | None) -> None:
        camera = self._input.camera_position() if self._marker_is_colored else None
        alert = self._coach.alert(state, camera) if state else ""
        if alert and alert != self._alert:
            rospy.logwarn("%s", alert)
        self._alert = alert
        if state:
            self._view.show(state, self._input.rig, alert)

    def _announce(self, push: Push) -> None:
        for serialised in sample_messages(push):
            self._samples.publish(Sample().deserialize(serialised))
        if not self._frame_is_said:
            self._frame_is_said = True
            _say(
                f"the pushes are in frame {self._input.rig.frame_id}; table_frame:= chooses another"
            )
        _say(push_line(push.row, self._input.rig.shape))
        self._count()
        self._shown = (self._shown[0], 0.0)

    def _count(self) -> None:
        self._totals = totals(self._label, [*self._earlier, *self._recorder.pushes])

    def _status_line(self) -> str:
        lost = losses(self._input.skipped + self._recorder.skipped)
        waiting = [f"waiting for {name}" for name in self._watchdog.faults]
        if "marker" in self._input.heard and self._input.rig.marker_radius_m is None:
            waiting.append(
                "waiting for the marker's radius: show it whole, or give marker_radius:="
            )
        return " | ".join(filter(None, ["paused" * self._paused, *waiting, self._totals, lost]))

    def _show_status(self) -> None:
        line, (last_line, printed_s) = self._status_line(), self._shown
        if line == last_line:
            return
        self._status.publish(line)
        if time.monotonic() - printed_s > REMINDER_S:
            _say(line)
            printed_s = time.monotonic()
        self._shown = line, printed_s


def _source(settings: Settings) -> str:
    camera, bag = text_param("~camera"), path_param("~bag")
    if camera == "bag" and bag:
        with open_camera(bag, settings) as reader:
            return source_of(reader)
    return "simulated" if camera == "sim" else "camera"


def _expected_streams(settings: Settings) -> dict[str, tuple[str, str]]:
    fix = "no push can be recorded without it; `pushlab check` says what is wrong"
    into_view = "bring the marker into view: " * (marker_param() == "color")
    expected = {"marker": ("marker/point", into_view + fix)}
    if settings.box.tracked:
        expected["object"] = ("box/pose", fix)
    return expected


def _earlier_pushes(folder: Path) -> list[PushRow]:
    """What the folder already holds, for the totals. A folder that cannot be pooled counts none."""
    try:
        pushes = load_dataset([folder]).pushes
    except (PushlabError, OSError):
        return []
    return push_rows(pushes) if set(PushRow._fields) <= set(pushes) else []


def _say(text: str) -> None:
    print(text, flush=True)


def main() -> int:
    return run_node("recorder", RecorderNode)
