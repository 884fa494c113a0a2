"""An encounter of marker and box: one episode's streams, joined by time in the table's frame."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import mean_rotation, transform_points, unrotated
from pushlab.motion import depth, repeats, rod, series
from pushlab.motion.blindness import Blindness
from pushlab.motion.box_motion import BoxMotion
from pushlab.motion.episodes import Episode
from pushlab.motion.marker_path import MarkerPath
from pushlab.motion.mending import Mender
from pushlab.motion.rules import Rules

_AT_REST_S = 0.3  # before the touch, to average the first pose
_RELEASE_M = 0.003
_TILTED_COS = np.cos(np.radians(5))


class Encounter:
    """What is known without the box. Times are seconds from origin_s, for precision."""

    def __init__(
        self, tracks: Tracks, episode: Episode, rules: Rules, table_from_source: np.ndarray
    ) -> None:
        self.tracks, self.rules, self.origin_s = tracks, rules, episode.start_s
        self.episode = Episode(*(stamp_s - self.origin_s for stamp_s in episode))
        self.skipped: Counter[str] = Counter()
        self.table_from_source = table_from_source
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


class BoxEncounter(Encounter):
    """Adds the box's motion, and where the marker is on the box at each of the box's stamps."""

    def __init__(
        self, tracks: Tracks, episode: Episode, rules: Rules, rod_height_m: float = 0.0
    ) -> None:
        """`rod_height_m` is as an earlier episode showed it, for one in which the box stays."""
        mender = Mender(episode, rules)
        tracks, self.rotations, table_from_source = mender.mended(tracks)
        up, measured = table_from_source[2, :3], self.rotations.measured
        self.rod_height_m = rod.rod_height_m(tracks, measured, up, rules, rod_height_m)
        tilted = rules.shape.level_cos(up @ measured) < _TILTED_COS
        stale = repeats.left_behind(tracks.marker, tracks.object, tilted)
        marker = tracks.marker[mender.kept(tracks.marker, stale, "repeated marker point")]
        tracks = rod.lowered(replace(tracks, marker=marker), up, self.rod_height_m)
        super().__init__(tracks, episode, rules, table_from_source)
        self.skipped = mender.skipped
        self._join_box(mender)

    def _join_box(self, mender: Mender) -> None:
        rules, poses = self.rules, self.tracks.object
        stamps = poses[:, 0] - self.origin_s
        positions = transform_points(self.table_from_source, poses[:, 1:4])
        rotations = self.table_from_source[:3, :3] @ self.rotations.folded
        in_body = unrotated(rotations, self.marker.at(stamps) - positions)
        if self.rod_height_m or rules.marker_shape == "rod":
            in_body = rod.touching_points(in_body, rotations[:, 2], rules, not self.rod_height_m)
        gap_m = rules.shape.distance_m(in_body) - rules.marker_radius_m
        corners = positions + rotations @ np.array(rules.shape.size_m) / 2
        sampling = rules.sampling
        stale = repeats.run_into(
            poses, gap_m, sampling.contact_m, self.marker.noise_m, sampling.max_gap_s
        )
        fresh = mender.kept(poses, stale, "repeated pose")
        fresh &= ~series.spikes(stamps, np.hstack([positions, corners]))
        self.source_stamps, self.flipped = poses[fresh, 0], self.rotations.flipped[fresh]
        self.blindness = Blindness(
            self.source_stamps, self.tracks.blind, self.table_from_source[2, :3]
        )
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

    def since_rest(self, touch_s: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At each of the box's stamps: its origin, its turn in radians, and its tilt's cosine.

        Turn and tilt are from how it rested before the touch.
        """
        box = self.box
        touch = max(int(box.stamps.searchsorted(touch_s, "right")) - 1, 0)
        rest = min(int(box.stamps.searchsorted(touch_s - _AT_REST_S)), touch)
        rest = touch if box.moving[rest] else rest
        turns = box.rotations @ mean_rotation(box.rotations[rest : touch + 1]).T
        turned_rad = np.unwrap(
            np.arctan2(turns[:, 1, 0] - turns[:, 0, 1], turns[:, 0, 0] + turns[:, 1, 1])
        )
        turned_rad -= 2 * np.pi * round(turned_rad[touch] / (2 * np.pi))
        origins = box.positions - box.rotations @ self.rules.body.centroid
        return origins, turned_rad, turns[:, 2, 2]

    def reached_s(self, hole: int, resting: int) -> float | None:
        """When, in the hole after a row, the marker came to the box as it rests at another row.

        None unless the marker was seen all the while, and went as far as the box did.
        """
        box, marker = self.box, self.marker
        if not box.holes[hole : hole + 1].any():
            return None
        from_s, to_s = box.stamps[hole : hole + 2]
        if marker.longest_hole_s(from_s, to_s):
            return None
        rows = marker.rows(from_s, to_s)
        path = marker.positions[rows]
        in_body = (path - box.positions[resting]) @ box.rotations[resting]
        gaps_m = self.rules.shape.distance_m(in_body) - self.rules.marker_radius_m
        slack_m = self.rules.sampling.contact_m + self.noise_m
        moved_m = series.lengths(box.positions[hole + 1] - box.positions[hole])
        if gaps_m.min() > slack_m or moved_m > series.lengths(path - path[0]).max() + slack_m:
            return None
        return float(marker.stamps[rows][np.argmax(gaps_m <= max(gaps_m.min(), 0))])
