"""Runs the trackers on a few frames, and says whether table, box and marker are fit for use."""

from __future__ import annotations

import math
from collections import Counter
from typing import Sequence

import numpy as np

from pushlab.data import Frame, Tracks
from pushlab.guidance.stream_check import FAIL, GOOD_SHARE, OK, WARN, Finding
from pushlab.perception.frame_tracker import FrameTracker
from pushlab.perception.guards import ScaleGuard
from pushlab.settings import Settings

GOOD_DISTANCE_M = (0.55, 1.4)
GOOD_ELEVATION_DEG = 25.0
GOOD_MARKER_RADIUS_PX = 4.0
SETTLING_SHARE = 1 / 3  # of the frames, in which the trackers may still be measuring
# The marker's colour as dynamic_reconfigure names it: hsv_low, then hsv_high.
SLIDERS = [f"{name}_{end}" for end in ("low", "high") for name in ("hue", "saturation", "value")]


def scene_findings(
    tracker: FrameTracker, frames: Sequence[Frame], settings: Settings
) -> list[Finding]:
    guard, parts = ScaleGuard(settings), []
    for frame in frames:
        parts.append(tracker.update(frame))
        guard.add(frame, tracker.measured)
    if fault := guard.final_fault():
        return [Finding(FAIL, "scale", fault)]  # every other figure would be wrong
    settling = int(len(frames) * SETTLING_SHARE)
    tracks = Tracks.join(parts[settling:])
    count = len(frames) - settling
    box = [_box(tracker, len(tracks.object) / count)] if tracker.box else []
    marker = [_marker(tracker, tracks.marker, count, frames[-1])] if tracker.finds_marker else []
    return [_table(tracks.table), *box, *marker]


def color_settings(low: Sequence[int], high: Sequence[int]) -> str:
    """A line for the user's settings file."""
    return f"marker: {{hsv_low: {list(map(int, low))}, hsv_high: {list(map(int, high))}}}"


def _table(rows: np.ndarray) -> Finding:
    if not len(rows):
        return Finding(FAIL, "table", "not found; aim the camera down at it, from about 0.9 m")
    down, height_m = -rows[-1, 3], rows[-1, 4]
    elevation_deg = math.degrees(math.asin(np.clip(down, -1, 1)))
    text = f"{height_m:.2f} m below the camera, which looks down at {elevation_deg:.0f} deg"
    if elevation_deg < GOOD_ELEVATION_DEG:
        return Finding(WARN, "table", f"{text}; raise the camera and tilt it to about 45 deg")
    if not GOOD_DISTANCE_M[0] <= height_m / down <= GOOD_DISTANCE_M[1]:
        fix = "aim for 0.9 m, or set camera.depth_scale if that distance is not true"
        return Finding(WARN, "table", f"{text}, {height_m / down:.2f} m away; {fix}")
    return Finding(OK, "table", text)


def _box(tracker: FrameTracker, share: float) -> Finding:
    assert tracker.box is not None
    if not share:
        return Finding(FAIL, "box", _commonest(tracker.box_misses))
    text = f"{tracker.box.description}, in {share:.0%} of frames"
    if share < GOOD_SHARE:
        return Finding(WARN, "box", f"{text}; keep it wholly in view, clear of other things")
    others = "; box.pick chooses another" * (len(tracker.box.candidates) > 1)
    return Finding(OK, "box", text + others)


def _marker(tracker: FrameTracker, rows: np.ndarray, count: int, frame: Frame) -> Finding:
    radius_m = tracker.marker.radius_m
    fix = "hold it in view; choose its colour with --marker-color, or with --learn-color"
    if not len(rows) or radius_m is None:
        return Finding(FAIL, "marker", f"{_commonest(tracker.marker_misses)}; {fix}")
    share, radius_px = len(rows) / count, radius_m * frame.camera.fx / rows[-1, 3]
    text = f"radius {1000 * radius_m:.1f} mm ({radius_px:.0f} px), in {share:.0%} of frames"
    if share < GOOD_SHARE:
        return Finding(WARN, "marker", f"{text}, else {_commonest(tracker.marker_misses)}; {fix}")
    if radius_px < GOOD_MARKER_RADIUS_PX:
        return Finding(WARN, "marker", f"{text}; use a larger one, or bring the camera nearer")
    return Finding(OK, "marker", text)


def _commonest(statuses: Counter[str]) -> str:
    return statuses.most_common(1)[0][0] if statuses else "not measured yet"
