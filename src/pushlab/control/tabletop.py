"""Tracks and frames -> what the pilot is told, in the table's frame."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pushlab.data import Frame, Rig, Tracks
from pushlab.geometry import inverted, pose_matrix, transform_points
from pushlab.motion.blindness import Blindness
from pushlab.motion.flips import fold_flips
from pushlab.motion.recipes import DEFAULT
from pushlab.motion.rules import Rules
from pushlab.motion.series import between, interpolate
from pushlab.motion.upward import stated_up, table_frame
from pushlab.perception.obstacles import ObstacleMap
from pushlab.perception.standing import Others
from pushlab.settings import Settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.footprint import Footprint
from pushlab.shapes.shape import Shape, Stance

LOOK_PERIOD_S = 0.25  # between looks for obstacles
MAX_LEAN_RAD = np.radians(12)  # more than a tracker errs by, or a lump rocks
MAX_LIFT_M = 0.015

_KEPT_S = 1.0  # of tracks
_SAME_MOMENT_S = 0.1  # between a frame and the rows that say where the object and the marker are
_LEVEL_COS = np.cos(np.radians(4))


class Tabletop:
    """The object's place and heading, the marker's tip and the obstacles.

    The table's frame is that of a pushes table. It and the side that the object stands on are
    fixed at the first sight and by `settle`, so that no noise in them moves a goal. All but `add`,
    `look` and the stamps need `is_ready`.
    """

    def __init__(self, settings: Settings) -> None:
        self.rig = Rig(None, None)
        self._settings, self._recent = settings, Tracks()
        self._table_from_source: np.ndarray | None = None
        self._stance: Stance
        self._measured_up: np.ndarray
        self._map: ObstacleMap | None = None
        self._looked_s = -np.inf

    def add(self, tracks: Tracks, rig: Rig) -> None:
        """Take more rows in the rig's frame, with its shape and marker as they are now known."""
        if rig.frame_id != self.rig.frame_id:
            self._recent, self._table_from_source, self._map = Tracks(), None, None
        reshaped, self.rig = rig.shape is not self.rig.shape, rig
        sampling = self._settings.sampling
        poses = tracks.object + (-sampling.box_delay_s, *sampling.box_offset_m, 0, 0, 0, 0)
        self._recent = Tracks(
            object=_followed_by(self._recent.object, poses),
            marker=_followed_by(self._recent.marker, tracks.marker),
            table=_followed_by(self._recent.table, tracks.table),
            blind=_followed_by(self._recent.blind, tracks.blind),
        )
        if self._table_from_source is None:
            self.settle()
        elif rig.shape:
            if reshaped:
                self._stance = rig.shape.standing(self._measured_up)
            self._source_from_body = self._unflipped(pose_matrix(self._recent.object[-1, 1:]))

    def settle(self) -> None:
        """Take the table and the object's stance afresh, from the last second."""
        if not (self.rig.shape and self.rig.marker_radius_m and len(self._recent.object)):
            return
        rules = Rules.checked(self.rig, None, self._settings, DEFAULT)
        recent = replace(self._recent, object=self._recent.object[-5:])
        self._table_from_source = table_frame(rules.centered(recent), rules)
        self._source_from_body = pose_matrix(recent.object[-1, 1:])
        self._measured_up = self._table_from_body[2, :3]
        self._stance = self.rig.shape.standing(self._measured_up)
        self.is_level = bool(self._table_from_source[2, :3] @ stated_up(rules) > _LEVEL_COS)

    def prepared(self, shape: Shape) -> Shape:
        """A fuller scan, with its slow outline worked out ahead of `add`. Any thread may ask."""
        shape.standing(self._measured_up).shape.footprint  # noqa: B018 (it is cached)
        return shape

    def look(self, frame: Frame, source_from_camera: np.ndarray | None = None) -> None:
        """Update the obstacles if that is due. Add the frame's own rows first."""
        stamp_s = frame.depth_stamp_s
        if not (self.is_ready and self.is_look_due(stamp_s)):
            return
        pose, marker = (_nearest(rows, stamp_s) for rows in self._streams)
        if pose is None or marker is None:  # either could pass for an obstacle
            return
        footprint = self._stance.shape.footprint
        planar = self.planar(self.table_from_source @ self._unflipped(pose_matrix(pose)))
        standing = Footprint(self.outline_at(planar), footprint.height_m)
        tip = transform_points(self.table_from_source, marker)
        others = Others(standing, self.shape.is_scan, tip, self.rig.marker_radius_m or 0.0)
        source_from_camera = np.eye(4) if source_from_camera is None else source_from_camera
        self._map, self._looked_s = self._map or ObstacleMap(planar[:2]), stamp_s
        self._map.update(frame, self.table_from_source @ source_from_camera, others)

    def is_look_due(self, stamp_s: float) -> bool:
        return abs(stamp_s - self._looked_s) >= LOOK_PERIOD_S

    @property
    def is_ready(self) -> bool:
        return self._table_from_source is not None and len(self._recent.marker) > 0

    @property
    def stamps_s(self) -> list[float]:
        """Of the object's last pose and of the marker's last point."""
        return [rows[-1, 0] if len(rows) else -np.inf for rows in self._streams]

    @property
    def table_from_source(self) -> np.ndarray:
        assert self._table_from_source is not None
        return self._table_from_source

    @property
    def source_from_table(self) -> np.ndarray:
        return inverted(self.table_from_source)

    @property
    def shape(self) -> Shape:
        """As a pushes table states it: as tracked, but a box with its height last."""
        return self._stance.shape if isinstance(self._body, Cuboid) else self._body

    @property
    def up(self) -> np.ndarray:
        """The table's up in that shape's frame."""
        return np.eye(3)[2] if isinstance(self._body, Cuboid) else self.up_in_body

    @property
    def up_in_body(self) -> np.ndarray:
        """The same in the frame that is tracked."""
        return self._stance.body_from_upright[:, 2]

    @property
    def footprint(self) -> Footprint:
        return self._stance.shape.footprint

    @property
    def pose(self) -> np.ndarray:
        """x, y and yaw of the upright frame."""
        return self.planar(self._table_from_body)

    @property
    def is_yaw_seen(self) -> bool:
        """False while the tracker only holds its last, as when a plain mug hides its handle."""
        recent, up = self._recent, self.table_from_source[2, :3]
        return not Blindness(recent.object[-1:, 0], recent.blind, up).hides_yaw(0, 0)

    @property
    def sighting(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """The arguments of a pilot's step."""
        return self.pose, self.tip_at_pose, self.is_yaw_seen

    @property
    def tip(self) -> np.ndarray:
        """(3,) the marker's last known centre."""
        return transform_points(self.table_from_source, self._recent.marker[-1, 1:])

    @property
    def tip_at_pose(self) -> np.ndarray:
        """(2,) where it was at the pose's stamp. A robot reports sooner than a camera."""
        poses, marker = self._streams
        (point,) = interpolate(poses[-1:, 0], marker[:, 0], marker[:, 1:])
        return transform_points(self.table_from_source, point)[:2]

    @property
    def obstacles(self) -> list[np.ndarray]:
        """(n, 2) outlines; the same list until one changes."""
        return self._map.outlines if self._map else []

    @property
    def looks(self) -> int:
        """An obstacle is known from the second look that shows it."""
        return self._map.looks if self._map else 0

    @property
    def upset(self) -> str:
        """Why the object does not stand as it did, or ""."""
        table_from_body = self._table_from_body
        if table_from_body[2, :3] @ self.up_in_body < np.cos(MAX_LEAN_RAD):
            return "the object has toppled or is tilted"
        underside_m = table_from_body[2, 3] + self.footprint.middle_m - self.footprint.height_m / 2
        if abs(underside_m) > MAX_LIFT_M:
            side = "above" if underside_m > 0 else "below"
            return f"the object's underside is {1000 * abs(underside_m):.0f} mm {side} the table"
        return ""

    def planar(self, table_from_body: np.ndarray) -> np.ndarray:
        """x, y and yaw for any pose of the object that stands on the same side."""
        x, y, _ = table_from_body[:3, :3] @ self._stance.body_from_upright[:, 0]
        return np.array([*table_from_body[:2, 3], np.arctan2(y, x)])

    def outline_at(self, pose: np.ndarray) -> np.ndarray:
        cos, sin = np.cos(pose[2]), np.sin(pose[2])
        return self.footprint.vertices @ np.array([[cos, sin], [-sin, cos]]) + pose[:2]

    @property
    def _body(self) -> Shape:
        assert self.rig.shape is not None
        return self.rig.shape

    @property
    def _streams(self) -> tuple[np.ndarray, np.ndarray]:
        return self._recent.object, self._recent.marker

    @property
    def _table_from_body(self) -> np.ndarray:
        return self.table_from_source @ self._source_from_body

    def _unflipped(self, source_from_body: np.ndarray) -> np.ndarray:
        """A tracker's jump to a pose that looks the same would otherwise turn the goal too."""
        rotations = np.array([self._source_from_body[:3, :3], source_from_body[:3, :3]])
        (_, rotation), (_, flipped) = fold_flips(rotations, self._body)
        if flipped:
            source_from_body[:3, 3] += (rotations[1] - rotation) @ self._body.centroid
            source_from_body[:3, :3] = rotation
        return source_from_body


def _followed_by(earlier: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The last second of sound rows. After a clock has jumped back, only the later ones."""
    is_sound = np.isfinite(rows).all(axis=1) & (rows[:, 4:].any(axis=1) | (rows.shape[1] < 8))
    if not is_sound.any():
        return earlier
    rows = np.vstack([earlier, rows[is_sound]])
    rows = between(
        rows[rows[:, 0].argsort(kind="stable")], rows[-1, 0] - _KEPT_S, rows[-1, 0] + _KEPT_S
    )
    return rows[np.append(np.diff(rows[:, 0]) > 0, True)]


def _nearest(rows: np.ndarray, stamp_s: float) -> np.ndarray | None:
    row = rows[np.abs(rows[:, 0] - stamp_s).argmin()]
    return row[1:] if abs(row[0] - stamp_s) <= _SAME_MOMENT_S else None
