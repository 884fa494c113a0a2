"""A frame as the compiled kernels take it."""

from __future__ import annotations

from typing import NamedTuple, Tuple

import numpy as np

from pushlab.data import Camera, Frame

Intrinsics = Tuple[float, float, float, float]  # fx, fy, cx, cy, in pixels


def intrinsics_of(camera: Camera) -> Intrinsics:
    return float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)


class FrameArrays(NamedTuple):
    """Always the same types, since numba compiles again for each new one (such as read-only)."""

    intrinsics: Intrinsics
    depth_m: np.ndarray  # (height, width) float32; 0 where there is no reading
    color_bgr: np.ndarray  # (height, width, 3) uint8

    @staticmethod
    def of(frame: Frame) -> FrameArrays:
        return FrameArrays(
            intrinsics_of(frame.camera),
            _read_only(frame.depth_m, np.float32),
            _read_only(frame.color_bgr, np.uint8),
        )

    @property
    def fx(self) -> float:
        return self.intrinsics[0]


def _read_only(image: np.ndarray, dtype: type) -> np.ndarray:
    view: np.ndarray = np.ascontiguousarray(image, dtype).view()
    view.flags.writeable = False
    return view
