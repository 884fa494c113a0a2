"""A frame as the compiled kernels take it."""

from __future__ import annotations

from typing import NamedTuple, Tuple

import numpy as np

from pushlab.data import Camera, Frame

Lens = Tuple[float, float, float, float]  # fx, fy, cx, cy


def lens_of(camera: Camera) -> Lens:
    return float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)


class View(NamedTuple):
    """Always the same types, since numba compiles again for each new one (such as read-only)."""

    lens: Lens
    depth_m: np.ndarray
    color_bgr: np.ndarray

    @staticmethod
    def of(frame: Frame) -> View:
        return View(
            lens_of(frame.camera),
            _frozen(frame.depth_m, np.float32),
            _frozen(frame.color_bgr, np.uint8),
        )


def _frozen(image: np.ndarray, dtype: type) -> np.ndarray:
    view: np.ndarray = np.ascontiguousarray(image, dtype).view()
    view.flags.writeable = False
    return view
