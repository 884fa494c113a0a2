"""One episode's streams, joined by time in the table's frame."""

from __future__ import annotations

from collections import Counter

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import rotation_matrix, transform_points
from pushlab.motion import cuboid, depth, series
from pushlab.motion.box_motion import BoxMotion
from pushlab.motion.episodes import Episode
from pushlab.motion.marker_path import MarkerPath
from pushlab.motion.rules import Rules
from pushlab.motion.upward import table_frame

MIN_ROWS = 3

_RELEASE_M = 0.003
_BRIEF_REPEAT_S = 0.25


class Scene:
    """What is known without the box. Times are seconds from origin_s, for precision."""

    def __init__(self, tracks: Tracks, episode: Episode, rules: Rules) -> None:
        self.tracks, self.rules, self.origin_s = tracks, rules, episode.start_s
        self.episode = Episode(*(stamp_s - self.origin_s for stamp_s in episode))
        self.skipped: Counter[str] = Counter()
        self.table_from_source = table_frame(tracks, rules)
        positions = transform_points(self.table_from_source, tracks.marker[:, 1:])
        self.marker = MarkerPath(
            tracks.marker[:, 0] - self.origin_s, positions, rules.sampling.max_gap_s
        )

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[reason] += int(count)

    def around_marker(self, rows: np.ndarray, velocities_in_table: np.ndarray) -> np.ndarray:
        """Some rows of the nearby points, as depth.around_marker gives them."""
        nearby, rotation = self.tracks.nearby[rows], self.table_from_source[:3, :3]
        centers = self.marker.at(nearby[:, 0] - self.origin_s) - self.table_from_source[:3, 3]
        return depth.around_marker(
            nearby, centers @ rotation, rotation[2:], velocities_in_table @ rotation
        )

    def owns(self, at_s: np.ndarray) -> np.ndarray:
        return (at_s >= self.episode.from_s) & (at_s < self.episode.to_s)


class BoxScene(Scene):
    """Adds the box's motion, and where the marker is on the box at each of the box's stamps."""

    def __init__(self, tracks: Tracks, episode: Episode, rules: Rules) -> None:
        super().__init__(tracks, episode, rules)
        poses = tracks.object
        stamps = poses[:, 0] - self.origin_s
        positions = transform_points(self.table_from_source, poses[:, 1:4])
        rotations, flipped = cuboid.fold_flips(
            self.table_from_source[:3, :3] @ rotation_matrix(poses[:, 4:]), rules.half_size_m
        )
        in_body = cuboid.into_box(rotations, self.marker.at(stamps) - positions)
        gap_m = cuboid.distance_m(in_body, rules.half_size_m) - rules.marker_radius_m
        corners = positions + rotations @ rules.half_size_m
        fresh = ~self._stale(poses, gap_m) & ~series.spikes(stamps, np.hstack([positions, corners]))
        self.source_stamps, self.flipped = poses[fresh, 0], flipped[fresh]
        self.marker_in_body, self.gap_m = in_body[fresh], gap_m[fresh]
        stamps, close = stamps[fresh], self.gap_m < rules.sampling.contact_m
        self.speed_m_s = self.marker.usual_speed_m_s(stamps[close])
        first_touch = int((close & (stamps >= self.episode.start_s)).argmax())
        self.box = BoxMotion(
            stamps, positions[fresh], rotations[fresh], rules, self.speed_m_s, first_touch
        )
        self.noise_m = float(np.hypot(self.box.noise_m, self.marker.noise_m))
        self.seen = self.marker.seen(self.box.stamps)
        contact_m = rules.sampling.contact_m + self.noise_m
        self.touching = self.seen & (self.gap_m < contact_m)
        self.away = (
            self.seen & self.box.known & (self.gap_m > contact_m + self.noise_m + _RELEASE_M)
        )

    def _stale(self, poses: np.ndarray, gap_m: np.ndarray) -> np.ndarray:
        """Repeats of an old pose under new stamps, as a tracker sends when it has lost the box.

        A source without noise repeats itself at rest too, but not briefly between changes, nor
        just before it falls silent, nor while the marker sinks into the box.
        """
        stale = np.zeros(len(poses), bool)
        moved = (poses[1:, 1:4] != poses[:-1, 1:4]).any(1)
        turned = (np.abs(poses[1:, 4:]) != np.abs(poses[:-1, 4:])).any(1)
        steps_s = np.diff(poses[:, 0])
        hole_s = series.hole_s(series.quantile(steps_s), self.rules.sampling.max_gap_s)
        for first, last in series.runs(~(moved | turned)):
            then_lost = last < len(steps_s) and steps_s[last] > hole_s
            brief = poses[last, 0] - poses[first, 0] < _BRIEF_REPEAT_S and last < len(poses) - 1
            sunk_m = min(gap_m[first], 0) - gap_m[first : last + 1].min()
            sinking = (
                gap_m[first] < self.rules.sampling.contact_m
                and sunk_m > 0.002 + 3 * self.marker.noise_m
            )
            stale[first + 1 : last + 1] = first > 0 and (brief or then_lost or sinking)
        if len(poses) - stale.sum() < MIN_ROWS:
            return np.zeros(len(poses), bool)
        self.skip("repeated pose", (stale & self.owns(poses[:, 0] - self.origin_s)).sum())
        return stale
