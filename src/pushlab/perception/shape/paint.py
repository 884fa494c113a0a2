"""The colours that have been seen on the object, which tell apart poses that fit depth alike.

They are kept in coarse voxels, as the logarithms of blue, green and red. Shading then adds the
same to all three, and so can be given less weight than hue.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.view import View

VOXELS = 48  # along each side of a cube that holds the object with room to grow
MIN_VOXEL_M = 0.004  # finer voxels would hold the noise of the depth
MEMORY = 30  # readings; a voxel forgets older ones, so a finger's colour does not stay
DARK = 20.0  # added to each level, since the hue of black is noise
HUE_STD, SHADE_STD = 0.2, 0.7  # a reading that differs by this much is a complete mismatch
UNPAINTED_MISMATCH = 0.4  # between a match and none, so that turning a known side away gains little


class Paint:
    def __init__(self, reach_m: float) -> None:
        self._voxel_m = max(3 * reach_m / VOXELS, MIN_VOXEL_M)
        self._voxels = np.zeros((VOXELS, VOXELS, VOXELS, 4), np.float32)  # colour, and a count

    def add(self, view: View, pose: np.ndarray, points: np.ndarray) -> None:
        _add(self._voxels, self._voxel_m, pose, points, colors_at(view, points))

    def mismatches(self, poses: np.ndarray, points: np.ndarray, colors: np.ndarray) -> np.ndarray:
        """For each of (m, 4, 4) poses, from 0 if all the readings have the known colours, to 1."""
        return _mismatches(self._voxels, self._voxel_m, poses, points, colors)


def colors_at(view: View, points: np.ndarray) -> np.ndarray:
    return _colors_at(view.arrays.color_bgr, view.arrays.intrinsics, points)


@kernel
def _colors_at(bgr: np.ndarray, intrinsics: Intrinsics, points: np.ndarray) -> np.ndarray:
    fx, fy, cx, cy = intrinsics
    colors = np.empty((len(points), 3), np.float32)
    for n in range(len(points)):
        x, y, z = points[n]
        row, column = int(cy + fy * y / z + 0.5), int(cx + fx * x / z + 0.5)
        for k in range(3):
            colors[n, k] = np.log(np.float32(DARK + bgr[row, column, k]))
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
    voxels: np.ndarray, voxel_m: float, poses: np.ndarray, points: np.ndarray, colors: np.ndarray
) -> np.ndarray:
    totals = np.zeros(len(poses))
    for m in range(len(poses)):
        pose = poses[m]
        for n in range(len(points)):
            i, j, k = _voxel_of(voxel_m, pose, points, n)
            blue, green = colors[n, 0] - voxels[i, j, k, 0], colors[n, 1] - voxels[i, j, k, 1]
            red = colors[n, 2] - voxels[i, j, k, 2]
            shade = (blue + green + red) / 3
            hue_squared = (blue - shade) ** 2 + (green - shade) ** 2 + (red - shade) ** 2
            mismatch = min(hue_squared / HUE_STD**2 + (shade / SHADE_STD) ** 2, 1.0)
            totals[m] += mismatch if voxels[i, j, k, 3] else UNPAINTED_MISMATCH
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
