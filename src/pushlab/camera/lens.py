"""CameraInfo -> the ideal pinhole camera that the trackers assume, and images resampled to it."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Any, Sequence

import cv2
import numpy as np

from pushlab.camera.reprojection import camera_matrix
from pushlab.data import Camera
from pushlab.errors import PushlabError

_COEFFICIENT_COUNTS = {
    "plumb_bob": (4, 5, 8),
    "rational_polynomial": (8, 12, 14),
    "equidistant": (4,),
}
_NEGLIGIBLE_SHIFT_PX = 0.25


@dataclass(frozen=True)
class Lens:
    """`raw` describes the sensor's own images, with `distortion`; `ideal` the rectified ones."""

    raw: Camera
    ideal: Camera
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def at_size(self, width: int, height: int) -> Lens:
        """The same lens for images scaled to another size."""
        if (width, height) == (self.raw.width, self.raw.height):
            return self
        if not same_shape((self.raw.height, self.raw.width), (height, width)):
            raise PushlabError(
                f"CameraInfo is for {self.raw.width} x {self.raw.height} images, not {width} x "
                f"{height}, so its intrinsics do not hold; choose the images' own camera_info "
                "topic, or set camera.intrinsics to [fx, fy, cx, cy]"
            )
        raw, ideal = (scaled_camera(camera, width, height) for camera in (self.raw, self.ideal))
        return replace(self, raw=raw, ideal=ideal)

    def rectify(self, pixels: np.ndarray) -> np.ndarray:
        """Depth takes the nearest reading: a blend across an edge is a point in thin air."""
        maps = _maps(self)
        if maps is None:
            return pixels
        if pixels.ndim == 2:
            return cv2.remap(pixels, maps[2], np.empty(0, np.uint16), cv2.INTER_NEAREST)
        return cv2.remap(pixels, maps[0], maps[1], cv2.INTER_LINEAR)


def lens_from_info(info: Any, rectified: bool) -> Lens:
    """`rectified` says that some of the images have been resampled to P already."""
    k, p = info.K.tolist(), info.P.tolist()
    raw = _camera(info, (k[0], k[4], k[2], k[5]))
    ideal = _camera(info, (p[0], p[5], p[2], p[6])) if rectified and p[0] else raw
    distortion = tuple(info.D.tolist()) if info.D.any() else ()
    model = info.distortion_model
    # The RealSense viewer keeps its library's names, which its ROS driver publishes as plumb_bob.
    is_plumb_bob = model in ("", "None") or model.endswith("Brown Conrady")
    return Lens(raw, ideal, "plumb_bob" if is_plumb_bob else model, distortion)


def same_shape(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """Whether one (height, width) is the other scaled, to within rounding."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(first[1], second[1])


def _camera(info: Any, pinhole: Sequence[float]) -> Camera:
    fx, fy, cx, cy = pinhole
    if not np.isfinite(pinhole).all() or min(fx, fy) < 1:
        raise PushlabError(
            "CameraInfo gives no usable focal length and centre; calibrate the camera, or set "
            "camera.intrinsics to [fx, fy, cx, cy] in pixels"
        )
    roi = info.roi
    width, height = roi.width or info.width, roi.height or info.height
    return Camera(width, height, fx, fy, cx - roi.x_offset, cy - roi.y_offset)


def scaled_camera(camera: Camera, width: int, height: int) -> Camera:
    across, down = width / camera.width, height / camera.height
    cx, cy = (camera.cx + 0.5) * across - 0.5, (camera.cy + 0.5) * down - 0.5
    return Camera(width, height, camera.fx * across, camera.fy * down, cx, cy)


@functools.lru_cache(maxsize=4)
def _maps(lens: Lens) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Where each ideal pixel lies in the raw image: whole and fractional parts, and rounded."""
    if not lens.distortion and lens.raw == lens.ideal:
        return None
    known = len(lens.distortion) in _COEFFICIENT_COUNTS.get(lens.model, ())
    if lens.distortion and not (known and np.isfinite(lens.distortion).all()):
        raise PushlabError(
            f"CameraInfo's distortion ({lens.model!r}, {len(lens.distortion)} numbers) is not "
            "plumb_bob, rational_polynomial or equidistant; use the rectified topics"
        )
    module: Any = cv2.fisheye if lens.distortion and lens.model == "equidistant" else cv2
    size = (lens.raw.width, lens.raw.height)
    coefficients = np.array(lens.distortion or [0.0] * 4)
    u, v = module.initUndistortRectifyMap(
        camera_matrix(lens.raw),
        coefficients,
        np.eye(3),
        camera_matrix(lens.ideal),
        size,
        cv2.CV_32FC1,
    )
    shift_px = np.hypot(u - np.arange(size[0]), v - np.arange(size[1])[:, None])
    if shift_px.max() < _NEGLIGIBLE_SHIFT_PX:
        return None
    whole, fraction = cv2.convertMaps(u, v, cv2.CV_16SC2)
    return whole, fraction, cv2.convertMaps(u, v, cv2.CV_16SC2, nninterpolation=True)[0]
