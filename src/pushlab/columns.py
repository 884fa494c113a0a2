"""The columns of every table, named once. docs/sampling.md says what each means."""

from __future__ import annotations

from math import nan
from typing import NamedTuple

# Samples
CONTACT = ("x", "y", "z")
LINEAR = ("vx", "vy", "vz")
ANGULAR = ("wx", "wy", "wz")
VELOCITIES = (*LINEAR, *ANGULAR)
MOTION_COLUMNS = (*CONTACT, *VELOCITIES)
SAMPLE_COLUMNS = (*MOTION_COLUMNS, "move", "rotate", "push")  # the first, and all that one needs
BOX_POSE = ("box_x", "box_y", "box_yaw")
MARKER_VELOCITY = ("tip_vx", "tip_vy", "tip_vz")
TOUCH_PLACE = ("touch_offset", "touch_height", "touch_angle")
TOUCH = (*TOUCH_PLACE, "touch_speed")
FORCE = ("force_n", "fx", "fy")

# Pushes
START_POSE = ("x0", "y0", "yaw0")
END_POSE = ("x1", "y1", "yaw1")
STROKE = ("tip_x0", "tip_y0", "tip_x1", "tip_y1")
PLAN_COLUMNS = (*START_POSE, *STROKE)  # what is known before a push
PUSH_COLUMNS = (*START_POSE, *END_POSE, *STROKE)  # the first, and all that a pushes table needs

BENT = "bent"  # in an export, 1 where the stroke's two ends do not describe it

# The rig, in either table
SIDES = ("length", "width", "height")  # as the box stood: along its yaw's x and y, and up
UP = ("up_x", "up_y", "up_z")  # the table's up in the body's frame: the side that it stood on
SILHOUETTE = "silhouette"  # in an export, the outline of what is no box; see silhouettes.py
RADIUS = "marker_radius"
FRAME = "table_frame"

# Tracks and pose logs
OBJECT_COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")
MARKER_COLUMNS = ("t", "x", "y", "z")
PLANAR_COLUMNS = ("t", "x", "y", "yaw", "tip_x", "tip_y")

TEXT_COLUMNS = ("label", "flag", "misfit", FRAME, SILHOUETTE)
WHOLE_COLUMNS = ("push", "samples", "trial", "origin")
LEAST_ORIGIN = 10**4  # ours have eleven random digits; a smaller one is a user's own column


class PushRow(NamedTuple):
    """A recorded push's row of the pushes table, in the table's frame. NaN is not measured."""

    x0: float = nan
    y0: float = nan
    yaw0: float = nan
    x1: float = nan
    y1: float = nan
    yaw1: float = nan
    tip_x0: float = nan
    tip_y0: float = nan
    tip_x1: float = nan
    tip_y1: float = nan
    push: int = 0
    label: str = ""
    t0: float = nan
    t1: float = nan
    tip_z0: float = nan
    tip_z1: float = nan
    tilt: float = nan
    length: float = nan
    width: float = nan
    height: float = nan
    offset: float = nan
    height_share: float = nan
    angle: float = nan
    speed: float = nan
    face: int = -1
    samples: int = 0
    gap_s: float = nan
    flips: int = 0
    flag: str = ""
    trial: int = 0
    misfit: str = ""
    up_x: float = nan
    up_y: float = nan
    up_z: float = nan
