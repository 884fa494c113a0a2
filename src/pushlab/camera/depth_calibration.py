"""What is known of the depth camera itself: its CameraInfo, and where it is beside the colour's."""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np

from pushlab.camera.sensor_messages import Packet
from pushlab.errors import PushlabError
from pushlab.geometry import pose_matrix

# Two calibrations of one lens agree better than this; a Kinect's two lenses differ by 9%.
_SAME_FOCAL_SHARE = 0.03
# The two lenses of one device, or of a pair on one bracket, look the same way from close by.
_MIN_AXES_COSINE, _MAX_BASELINE_M = 0.85, 0.5


class DepthCalibration:
    """Filled in from a bag or from live topics, as far as they tell."""

    def __init__(self) -> None:
        self.info: Packet | None = None
        self.color_from_depth: np.ndarray | None = None  # (4, 4)
        self.is_needed = False  # set on meeting unregistered depth; /tf is costly to follow
        self._links: dict[str, tuple[str, Any]] = {}  # child: its parent and their Transform

    def add_transforms(self, transforms: Iterable[Any]) -> None:
        """Take TransformStamped messages. The lenses are rigidly joined, so any stamp will do."""
        for each in transforms:
            parent = each.header.frame_id.lstrip("/")
            self._links[each.child_frame_id.lstrip("/")] = parent, each.transform

    def frames(self, color: Packet, depth: Packet, color_info: Packet | None) -> tuple[str, str]:
        """The colour's and the depth's frame: the images' own, or else their CameraInfos'."""
        if _differ(color, depth) or self.info is None:
            return color.frame_id, depth.frame_id
        return (color_info and color_info.frame_id) or color.frame_id, self.info.frame_id

    def locate(self, color_frame: str, depth_frame: str) -> bool:
        """Look for color_from_depth in the transforms so far, and say whether it is known."""
        if self.color_from_depth is None and color_frame != depth_frame:
            above_color, above_depth = self._ancestors(color_frame), self._ancestors(depth_frame)
            shared = next((frame for frame in above_color if frame in above_depth), None)
            if shared is not None:
                self.color_from_depth = np.linalg.inv(above_color[shared]) @ above_depth[shared]
        return self.color_from_depth is not None

    def contradicts(self, color_info: Packet | None) -> str | None:
        """Say so if depth's CameraInfo is of another camera; registered depth has the colour's."""
        if self.info is None or color_info is None:
            return None
        own, color = self.info.message, color_info.message
        if not (own.K[0] > 0 and color.K[0] > 0 and own.width and color.width):
            return None
        if abs(own.K[0] / own.width * color.width / color.K[0] - 1) > _SAME_FOCAL_SHARE:
            return f"its CameraInfo has f = {own.K[0]:.0f} px and the colour's {color.K[0]:.0f}"
        if _differ(self.info, color_info):
            return f"its CameraInfo is for {self.info.frame_id!r}, not {color_info.frame_id!r}"
        return None

    def missing(self, color_frame: str, depth_frame: str) -> str | None:
        """What registering still needs."""
        self.is_needed = True
        lacking = [] if self.info else ["depth's own camera_info topic"]
        if not self.locate(color_frame, depth_frame):
            named = color_frame and depth_frame and color_frame != depth_frame
            ends = f"{depth_frame!r} to {color_frame!r}" if named else "two distinct frame ids"
            lacking.append(f"a transform on /tf_static or /tf that joins {ends}")
        return " and ".join(lacking) or None

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """ancestor_from_frame for the frame itself, its parent and so on."""
        found = {frame: np.eye(4)}
        while frame in self._links and self._links[frame][0] not in found:
            parent, transform = self._links[frame]
            parent_from_child = transform_matrix(transform)
            if parent_from_child is None:
                break
            found[parent], frame = parent_from_child @ found[frame], parent
        return found


def transform_matrix(transform: Any) -> np.ndarray | None:
    """A geometry_msgs/Transform as (4, 4), or None if it is not a valid one."""
    t, q = transform.translation, transform.rotation
    xyz_quat = np.array([t.x, t.y, t.z, q.x, q.y, q.z, q.w], float)
    return pose_matrix(xyz_quat) if np.isfinite(xyz_quat).all() and xyz_quat[3:].any() else None


def check_extrinsics(color_from_depth: np.ndarray) -> None:
    cosine, baseline_m = color_from_depth[2, 2], np.linalg.norm(color_from_depth[:3, 3])
    if cosine < _MIN_AXES_COSINE or baseline_m > _MAX_BASELINE_M:
        raise PushlabError(
            f"depth is unregistered, and its transform puts it {baseline_m:.2f} m and "
            f"{np.degrees(np.arccos(np.clip(cosine, -1, 1))):.0f} deg from the colour camera; "
            "stamp both images with their optical frames, joined in metres"
        )


def _differ(first: Packet, second: Packet) -> bool:
    return len({first.frame_id, second.frame_id} - {""}) > 1
