"""From a pose in any frame to a goal on the table."""

from __future__ import annotations

import numpy as np

from pushlab.control.tabletop import MAX_LEAN_RAD, Tabletop
from pushlab.errors import PushlabError
from pushlab.geometry import pose_matrix

_LEAST_QUATERNION = 0.1  # a shorter one was left blank; people do type z: 1, w: 1
_FURTHEST_M = 1e4


def checked_pose(frame_id: str, xyz_quat: np.ndarray) -> np.ndarray:
    """frame_from_goal, if the goal says all that it must."""
    if not frame_id:
        raise PushlabError("the goal names no frame; set its header.frame_id")
    if not (np.abs(xyz_quat) < _FURTHEST_M).all():
        raise PushlabError("the goal holds a number that is not finite, or is no place in metres")
    if np.linalg.norm(xyz_quat[3:]) < _LEAST_QUATERNION:
        raise PushlabError("the goal's orientation is all zeros; set w to 1 for a heading along x")
    return pose_matrix(xyz_quat)


def planar_goal(source_from_goal: np.ndarray, top: Tabletop) -> np.ndarray:
    """x, y and yaw, from a pose of the tracked frame, or from an arrow that lies on the table."""
    goal, level_cos = top.table_from_source @ source_from_goal, np.cos(MAX_LEAN_RAD)
    if goal[2, :3] @ top.up_in_body > level_cos:
        return top.planar(goal)
    if goal[2, 2] > level_cos:
        return np.array([*goal[:2, 3], np.arctan2(goal[1, 0], goal[0, 0])])
    raise PushlabError(
        "the goal is tilted, and pushes only slide the object; give an orientation whose z is "
        "the table's up, or one in which the object stands as it does now"
    )
