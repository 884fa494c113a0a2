"""Says whether a box or a marker that an outside source tracks is fit for use."""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from pushlab.data import Tracks
from pushlab.guidance.stream_check import FAIL, OK, WARN, Finding
from pushlab.motion.series import lengths, noise_of, quantile

GOOD_RATE_HZ = 10.0
GOOD_NOISE_M = 0.003
SAME_CLOCK_S = 1.0
FARTHEST_M = 2.0  # from the box to a marker that is at the same table

_SUBJECTS = {"object": "box", "marker": "marker"}


def source_findings(
    tracks: Tracks, sources: dict[str, str], frame_id: str, lost: Sequence[str] = ()
) -> Iterator[Finding]:
    """Judge a few seconds of tracks. `sources` names the outside ones, by their stream.

    `lost` are the reasons why any rows did not reach the frame.
    """
    for stream, source in sources.items():
        yield _stream(_SUBJECTS[stream], source, tracks.streams()[stream], lost)
    if len(tracks.object) and len(tracks.marker):
        yield _together(tracks.object, tracks.marker, frame_id)
    elif lost:
        yield Finding(FAIL, "frame", f"{lost[0]}; publish that transform, or choose another frame")


def _stream(subject: str, source: str, rows: np.ndarray, lost: Sequence[str]) -> Finding:
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    if len(rows) < 2:
        cause = lost[0] if lost else "check its name, and that it is published"
        return Finding(FAIL, subject, f"nothing usable comes from {source}; {cause}")
    rate_hz = (len(rows) - 1) / (rows[-1, 0] - rows[0, 0])
    noise_m = noise_of(rows[:, 0], rows[:, 1:4])
    text = f"from {source}, {rate_hz:.0f} Hz, noise {1000 * noise_m:.1f} mm"
    if rate_hz < GOOD_RATE_HZ:
        return Finding(WARN, subject, f"{text}; publish it at 30 Hz or more")
    if noise_m > GOOD_NOISE_M:
        return Finding(WARN, subject, f"{text}; hold it still, or bring its cameras nearer")
    return Finding(OK, subject, text)


def _together(poses: np.ndarray, marker: np.ndarray, frame_id: str) -> Finding:
    apart_s = max(marker[0, 0] - poses[-1, 0], poses[0, 0] - marker[-1, 0])
    if apart_s > SAME_CLOCK_S:
        fix = "synchronise the machines' clocks"
        return Finding(FAIL, "frame", f"box and marker are stamped {apart_s:.1f} s apart; {fix}")
    distance_m = quantile(lengths(marker[:, 1:] - poses[-1, 1:4]))
    text = f"{frame_id}, in which the marker is {distance_m:.2f} m from the box"
    if distance_m > FARTHEST_M:
        return Finding(WARN, "frame", f"{text}; check their frames, and that both are in metres")
    return Finding(OK, "frame", text)
