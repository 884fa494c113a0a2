"""The first, coarse cut: stretches of time in which the marker is busy near the box.

Every decision here looks only backwards, and all that follows sees one episode's rows and nothing
else. That is why no chunking of the input can change a sample.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import rotation_matrix, unrotated
from pushlab.motion import depth
from pushlab.motion.rod import level_gap_m
from pushlab.motion.rules import Rules
from pushlab.motion.series import between, lengths
from pushlab.motion.upward import stated_up

LEAD_S = 1.0  # kept before an episode, for the approach and the box at rest
QUIET_S = 0.7  # this long with the marker seen idle ends an episode, and is kept after it
UNSEEN_S = 1.5  # and this long with nothing seen
LONGEST_S = 60.0
HISTORY_S = 2.5  # how far back a decision looks

_BLOCK_ROWS = 256  # of depth points at a time, which then stay in the cache
_NEAR_M = 0.015  # beyond the contact distance
_PARKED_M, _PARKED_S, _AVERAGE_S = 0.003, 2.0, 0.26


class Episode(NamedTuple):
    start_s: float  # the first and last busy instants
    end_s: float
    from_s: float  # its samples lie in [from_s, to_s), which no other episode's do
    to_s: float

    def rows(self, tracks: Tracks) -> Tracks:
        from_s, to_s = self.start_s - LEAD_S, self.to_s
        streams = {name: between(rows, from_s, to_s) for name, rows in tracks.streams().items()}
        if not len(streams["table"]):  # the table may be reported rarely, or once
            streams["table"] = between(tracks.table, -np.inf, from_s)[-1:]
        return Tracks(**streams)


class EpisodeCutter:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.resume_s = -np.inf  # everything earlier is in a closed episode or in none
        self._claimed_s = -np.inf

    def cut(self, tracks: Tracks, until_s: float) -> list[Episode]:
        """Close the episodes that no row stamped from until_s on can change."""
        marker = between(tracks.marker, self.resume_s - HISTORY_S, until_s)
        fresh = int(marker[:, 0].searchsorted(self.resume_s))
        busy = np.flatnonzero(self._busy(tracks, marker, fresh)) + fresh
        stamps = marker[busy, 0]
        silence_s = np.diff(stamps, append=until_s)
        seen_idle = np.diff(busy, append=len(marker)) > 1
        ends = np.flatnonzero(silence_s > np.where(seen_idle, QUIET_S, UNSEEN_S)) + 1
        episodes, first = [], 0
        for stop in [*ends, None]:
            while len(stamps[first:stop]) and stamps[:stop][-1] > stamps[first] + LONGEST_S:
                split = int(stamps.searchsorted(stamps[first] + LONGEST_S, "right"))
                episodes.append(self._claim(stamps[first], stamps[split - 1], stamps[split]))
                first = split
            if stop is not None:
                end_s = stamps[stop - 1]
                episodes.append(self._claim(stamps[first], end_s, end_s + QUIET_S))
                first = stop
        self.resume_s = stamps[first] if first < len(stamps) else max(until_s, self.resume_s)
        return episodes

    def _claim(self, start_s: float, end_s: float, to_s: float) -> Episode:
        from_s, self._claimed_s = max(start_s - LEAD_S, self._claimed_s), to_s
        return Episode(start_s, end_s, from_s, to_s)

    def _busy(self, tracks: Tracks, marker: np.ndarray, fresh: int) -> np.ndarray:
        """For marker[fresh:], whether it is near the box and not parked there."""
        if fresh == len(marker):
            return np.zeros(0, bool)
        if self.rules.box_tracked:
            gap_m = self._box_gap_m(tracks, marker[fresh:])
        else:
            blocks = range(fresh, len(marker), _BLOCK_ROWS)
            gap_m = np.concatenate([self._depth_gap_m(tracks, marker, row) for row in blocks])
        near = gap_m < self.rules.sampling.contact_m + _NEAR_M
        return near & _has_moved(marker)[fresh:] if near.any() else near

    def _box_gap_m(self, tracks: Tracks, marker: np.ndarray) -> np.ndarray:
        if not len(tracks.object):
            return np.full(len(marker), np.inf)
        last, age_s = _latest(tracks.object, marker[:, 0])
        offsets, rotations = marker[:, 1:] - last[:, 1:4], rotation_matrix(last[:, 4:])
        in_box = unrotated(rotations, offsets)
        gap_m = self.rules.shape.distance_m(in_box) - self.rules.marker_radius_m
        if self.rules.marker_shape != "ball":
            rod_gap_m = level_gap_m(rotations, offsets, self._ups(tracks, marker), self.rules)
            gap_m = np.minimum(gap_m, rod_gap_m)
        return np.where(age_s < UNSEEN_S, gap_m, np.inf)

    def _ups(self, tracks: Tracks, marker: np.ndarray) -> np.ndarray:
        if not len(tracks.table):
            return stated_up(self.rules)
        planes, age_s = _latest(tracks.table, marker[:, 0])
        measured = planes[:, 1:4] / lengths(planes[:, 1:4])[:, None]
        return np.where(np.isfinite(age_s)[:, None], measured, stated_up(self.rules))

    def _depth_gap_m(self, tracks: Tracks, marker: np.ndarray, first: int) -> np.ndarray:
        block = marker[first : first + _BLOCK_ROWS]
        if not (len(tracks.nearby) and len(tracks.table)):
            return np.full(len(block), np.inf)
        nearby, age_s = _latest(tracks.nearby, block[:, 0])
        _, plane_age_s = _latest(tracks.table, block[:, 0])
        earlier = marker[marker[:, 0].searchsorted(block[:, 0] - _AVERAGE_S)]
        ups = self._ups(tracks, block)
        points = depth.around_marker(nearby, block[:, 1:], ups, (block - earlier)[:, 1:])
        gap_m = depth.surface_gap_m(points, self.rules.marker_radius_m)
        return np.where((age_s < _AVERAGE_S) & np.isfinite(plane_age_s), gap_m, np.inf)


def _latest(rows: np.ndarray, at_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last row up to each instant, and its age, which is infinite where there is none."""
    index = rows[:, 0].searchsorted(at_s, "right") - 1
    latest = rows[index]
    return latest, np.where(index < 0, np.inf, at_s - latest[:, 0])


def _has_moved(marker: np.ndarray) -> np.ndarray:
    stamps = marker[:, 0]
    sums = np.concatenate([np.zeros((1, 3)), (marker[:, 1:] - marker[0, 1:]).cumsum(0)])
    stop = stamps.searchsorted([stamps, stamps - _PARKED_S - 0.001], "right")
    start = stamps.searchsorted([stamps - _AVERAGE_S, stamps - _PARKED_S - _AVERAGE_S])
    now, then = (sums[stop] - sums[start]) / np.maximum(stop - start, 1)[..., None]
    return (stop[1] == start[1]) | (lengths(now - then) > _PARKED_M)
