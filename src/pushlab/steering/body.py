"""The pushed object as the planner needs it: its frames, its silhouette and a ring round it."""

from __future__ import annotations

import cmath
import math
from typing import TypeVar

import numpy as np
import shapely

from pushlab import rigs
from pushlab.columns import PLAN_COLUMNS, RADIUS, UP
from pushlab.data import Table
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.strokes import Strokes, planar
from pushlab.learning.outcome.untrained import lowest_height_m
from pushlab.shapes.polygons import along_outline
from pushlab.shapes.shape import Shape
from pushlab.steering import outlines
from pushlab.steering.clearance import Pose, Silhouette, Things

Points = TypeVar("Points", complex, np.ndarray)

RUN_UP_M = 0.01  # from the marker to the object, where a stroke starts

_PLACES = 96  # on the ring: some 6 mm apart, round a block of 12 cm
_PROBE_SPACING_M = 0.006
_SIMPLIFIED_M = 0.0003
# The spread of a round outline's radii, over their mean. A 20-gon's is 0.004, a hexagon's 0.044.
_ROUND_SHARE, _ROUND_SCAN_SHARE = 0.004, 0.04
_GRAVITY_M_S2 = 9.81
_KNOCK_SHARE = 0.5  # of the speed whose energy would lift the object onto its edge


class Body:
    """`shape`, `up` and `marker_radius_m` are of today's rig, where it differs from the model's."""

    def __init__(
        self,
        model: OutcomeModel,
        shape: Shape | None = None,
        up: rigs.Vector = rigs.Z_UP,
        marker_radius_m: float | None = None,
    ) -> None:
        shape, up = (shape, up) if shape else (model.shape, model.up)
        upright = rigs.upright(shape, up)
        self.rig_columns = {
            RADIUS: np.array([marker_radius_m or model.marker_radius_m]),
            rigs.SHAPE: rigs.objects([shape]),
            **dict(zip(UP, np.array(up, float)[:, None])),
        }
        row = {**dict.fromkeys(PLAN_COLUMNS, np.zeros(1)), **self.rig_columns}
        self.rig_columns["tip_z0"] = _height_m(model, model.strokes(row))
        self._stroke = model.strokes({**row, **self.rig_columns})
        self._origin = complex(self._stroke.origin[0])
        self._own_yaw_rad = cmath.phase(self._stroke.upright_from_own[0])
        self.marker_radius_m = float(self._stroke.marker_radius_m[0])
        self.gyration_m = upright.footprint.gyration_m

        corners = planar(upright.footprint.vertices) * cmath.rect(1, -self._own_yaw_rad)
        self.outline = outlines.polygon_of(corners + self._origin).simplify(_SIMPLIFIED_M)
        probes = outlines.corners_of(shapely.segmentize(self.outline, _PROBE_SPACING_M))
        reach_m = float(abs(probes).max())
        self.silhouette = Silhouette(probes, _PROBE_SPACING_M, reach_m, self.marker_radius_m)
        self._thing = outlines.things_of([self.outline])
        ring = outlines.corners_of(self.outline.buffer(self.marker_radius_m + RUN_UP_M))
        self.ring = along_outline(ring, _PLACES)

        radii_m = abs(along_outline(corners, _PLACES) + self._origin - self._thing.places[0])
        share = _ROUND_SCAN_SHARE if shape.is_scan else _ROUND_SHARE
        self.is_round = not model.sees_turns or bool(radii_m.std() < share * radii_m.mean())

    @property
    def height_m(self) -> float:
        """Of the marker's centre, low enough to slide the object."""
        return float(self._stroke.tip_height_m[0])

    @property
    def safe_speed_m_s(self) -> float:
        """At which the marker may meet the object without knocking it over."""
        half_height_m = self._stroke.box_height_m[0] / 2
        lift_m = math.hypot(self._stroke.half_depth_m[0], half_height_m) - half_height_m
        return _KNOCK_SHARE * math.sqrt(2 * _GRAVITY_M_S2 * lift_m)

    def own(self, upright: np.ndarray) -> Pose:
        """From the x, y and yaw that users give."""
        yaw_rad = float(upright[2]) + self._own_yaw_rad
        return Pose(
            complex(upright[0], upright[1]) - cmath.rect(1, yaw_rad) * self._origin, yaw_rad
        )

    def upright(self, pose: Pose) -> np.ndarray:
        """The reverse of `own`."""
        origin = on_table(pose, self._origin)
        return np.array([origin.real, origin.imag, pose.yaw_rad - self._own_yaw_rad])

    def apart_m(self, upright: np.ndarray, other: np.ndarray) -> float:
        """About how far the outline moves between two poses."""
        x, y, turn_rad = motion_between(self.own(upright), self.own(other))
        return math.hypot(x, y, 0 if self.is_round else turn_rad * self.gyration_m)

    def gap_m(self, pose: Pose, marker: complex) -> float:
        """From the marker's surface to the outline that it meets."""
        distance_m, _ = self._stroke.signed_distances(np.array([in_own(pose, marker)]))
        return float(distance_m[0]) - self.marker_radius_m

    def standing(self, pose: Pose) -> Things:
        heading = cmath.rect(1, pose.yaw_rad)
        return self._thing._replace(
            places=pose.place + heading * self._thing.places,
            own_from_table=np.array([heading.conjugate()]),
        )

    def strokes(self, paths: np.ndarray, pose: Pose) -> Strokes:
        """For (strokes, points) paths in the own frame."""
        each = np.ones(len(paths))
        return self._stroke.take(np.zeros(len(paths), int))._replace(
            path=np.ascontiguousarray(paths),
            place=pose.place * each,
            heading=cmath.rect(1, pose.yaw_rad) * each,
            yaw_rad=(pose.yaw_rad - self._own_yaw_rad) * each,
        )

    def stated_in(self, pushes: Table) -> Table:
        """The pushes, with this rig in every row."""
        count = len(pushes["x0"])
        return {**pushes, **{name: one.repeat(count) for name, one in self.rig_columns.items()}}


def _height_m(model: OutcomeModel, stroke: Strokes) -> np.ndarray:
    """As it was learnt, unless that is unknown or would tip the object."""
    if not model.tip_height_m or stroke.passes_over.any():
        return np.array([lowest_height_m(stroke.marker_radius_m[0])])
    return model.tipping.sliding_height_m(stroke)


def moved(pose: Pose, motion: np.ndarray) -> Pose:
    return Pose(on_table(pose, complex(motion[0], motion[1])), pose.yaw_rad + float(motion[2]))


def motion_between(pose: Pose, other: Pose) -> np.ndarray:
    """The reverse of `moved`."""
    shift = in_own(pose, other.place)
    return np.array(
        [shift.real, shift.imag, math.remainder(other.yaw_rad - pose.yaw_rad, math.tau)]
    )


def on_table(pose: Pose, point: Points) -> Points:
    return pose.place + cmath.rect(1, pose.yaw_rad) * point


def in_own(pose: Pose, point: Points) -> Points:
    return (point - pose.place) * cmath.rect(1, -pose.yaw_rad)
