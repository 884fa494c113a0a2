"""The colours that have been seen on the object, which tell apart poses that fit depth alike.

They are kept in coarse voxels, each as its shares of blue and red, and the logarithm of its
brightness. Light changes the last as the object turns, so only a large change in it counts.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.view import View

VOXELS = 48  # along each side of a cube that holds the object with room to grow
MIN_VOXEL_M = 0.004  # finer voxels would hold the noise of the depth
MEMORY = 30  # readings; a voxel forgets older ones, so a finger's colour does not stay
DARK = 15.0  # added to each level, since the hue of black is noise
SAME_HUE, OTHER_HUE = 0.04, 0.14  # differences in the shares: no mismatch, and a complete one
SAME_SHADE, OTHER_SHADE = 0.6, 1.2  # likewise in the logarithm


class Paint:
    def __init__(self, reach_m: float) -> None:
        self._voxel_m = max(3 * reach_m / VOXELS, MIN_VOXEL_M)
        self._voxels = np.zeros((VOXELS, VOXELS, VOXELS, 4), np.float32)  # colour, and a count
        self._last_colors = np.empty((0, 3), np.float32)

    def add(self, view: View, pose: np.ndarray, points: np.ndarray) -> None:
        self._last_colors = colors_at(view, points)
        _add(self._voxels, self._voxel_m, pose, points, self._last_colors)

    def mismatches(self, poses: np.ndarray, points: np.ndarray, colors: np.ndarray) -> np.ndarray:
        """For each of (m, 4, 4) poses, from 0 if all the readings have the known colours, to 1.

        A place that has not been seen is expected to have any of the object's colours.
        """
        if not len(self._last_colors):
            return np.zeros(len(poses))
        by_chance = np.resize(np.random.default_rng(0).permutation(self._last_colors), colors.shape)
        return _mismatches(self._voxels, self._voxel_m, poses, points, colors, by_chance)


def colors_at(view: View, points: np.ndarray) -> np.ndarray:
    return _colors_at(view.arrays.color_bgr, view.arrays.intrinsics, points)


@kernel
def _colors_at(bgr: np.ndarray, intrinsics: Intrinsics, points: np.ndarray) -> np.ndarray:
    fx, fy, cx, cy = intrinsics
    colors = np.empty((len(points), 3), np.float32)
    for n in range(len(points)):
        x, y, z = points[n]
        row, column = int(cy + fy * y / z + 0.5), int(cx + fx * x / z + 0.5)
        blue, green, red = (
            DARK + bgr[row, column, 0],
            DARK + bgr[row, column, 1],
            DARK + bgr[row, column, 2],
        )
        total = blue + green + red
        colors[n, 0], colors[n, 1], colors[n, 2] = blue / total, red / total, np.log(total)
    return colors


@kernel
def _add(
    voxels: np.ndarray, voxel_m: float, pose: np.ndarray, points: np.ndarray, colors: np.ndarray
) -> None:
    for n in range(len(points)):
        i, j, k = _voxel_of(voxel_m, pose, points, n)
        count = voxels[i, j, k, 3] = min(voxels[i, j, k, 3] + 1, MEMORY)
        for channel in range(3):
            voxels[i, j, k, channel] += (colors[n, channel] - voxels[i, j, k, channel]) / count


@kernel
def _mismatches(
    voxels: np.ndarray,
    voxel_m: float,
    poses: np.ndarray,
    points: np.ndarray,
    colors: np.ndarray,
    by_chance: np.ndarray,
) -> np.ndarray:
    totals = np.zeros(len(poses))
    for m in range(len(poses)):
        pose = poses[m]
        for n in range(len(points)):
            i, j, k = _voxel_of(voxel_m, pose, points, n)
            known = voxels[i, j, k, :3] if voxels[i, j, k, 3] else by_chance[n]
            hue = abs(colors[n, 0] - known[0]) + abs(colors[n, 1] - known[1])
            by_hue = (hue - SAME_HUE) / (OTHER_HUE - SAME_HUE)
            by_shade = (abs(colors[n, 2] - known[2]) - SAME_SHADE) / (OTHER_SHADE - SAME_SHADE)
            totals[m] += min(max(by_hue, by_shade, 0.0), 1.0)
    return totals / max(len(points), 1)


@kernel
def _voxel_of(voxel_m: float, pose: np.ndarray, points: np.ndarray, n: int) -> tuple[int, int, int]:
    x, y, z = points[n, 0] - pose[0, 3], points[n, 1] - pose[1, 3], points[n, 2] - pose[2, 3]
    return (
        _index((pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z) / voxel_m),
        _index((pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z) / voxel_m),
        _index((pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z) / voxel_m),
    )


@kernel
def _index(voxels: float) -> int:
    return min(max(int(voxels + VOXELS / 2), 0), VOXELS - 1)
