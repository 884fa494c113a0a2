"""Organised PointCloud2 messages -> depth, colour, and the pinhole camera that took them."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from pushlab.camera.depth_codecs import to_meters
from pushlab.camera.images import strided
from pushlab.camera.sensor_messages import Packet
from pushlab.data import Camera
from pushlab.errors import PushlabError

_FLOAT_TYPES = {7: "f4", 8: "f8"}  # PointField's FLOAT32 and FLOAT64
_PINHOLE_TOLERANCE_PX = 0.5
_MOST_DISTORTION = 0.05  # of the width


def has_color(packet: Packet) -> bool:
    return _field(packet.message, "rgb", "rgba") is not None


def cloud_depth(packet: Packet, scale: float = 1.0) -> np.ndarray:
    return to_meters(_coordinate(packet.message, "z"), scale)


def cloud_color(packet: Packet) -> np.ndarray:
    """The rgb field is declared a float, but holds the bytes B, G, R, A."""
    cloud = packet.message
    words = _view(cloud, _field(cloud, "rgb", "rgba").offset, "u4").astype("<u4", order="C")
    return cv2.cvtColor(words[..., None].view(np.uint8), cv2.COLOR_BGRA2BGR)


def cloud_camera(packet: Packet) -> Camera | None:
    """Fit u = fx x / z + cx and likewise v. None if the points are few or the lens distorts."""
    cloud = packet.message
    step = cloud.height // 60 + 1
    x, y, z = (_coordinate(cloud, name)[::step, ::step].astype(float) for name in "xyz")
    valid = np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & (z > 0)
    rows, columns = np.nonzero(valid)
    if len(set(rows)) < 3 or len(set(columns)) < 3:
        return None
    fits, misfits_px = [], []
    for pixels, slopes in ((columns, x[valid] / z[valid]), (rows, y[valid] / z[valid])):
        design = np.column_stack([slopes, np.ones(len(slopes))])
        fit = np.linalg.lstsq(design, pixels * step, rcond=None)[0]
        misfits_px.append(np.std(design @ fit - pixels * step) if fit[0] >= 1 else np.inf)
        fits.append(fit.tolist())
    if max(misfits_px) > _MOST_DISTORTION * cloud.width:
        raise PushlabError(
            f"the cloud in {packet.frame_id!r} is not in its camera's optical frame; "
            "use the driver's own cloud, or the registered depth image"
        )
    if max(misfits_px) > _PINHOLE_TOLERANCE_PX:
        return None
    (fx, cx), (fy, cy) = fits
    return Camera(cloud.width, cloud.height, fx, fy, cx, cy, packet.frame_id)


def _field(cloud: Any, *names: str) -> Any:
    return next((field for field in cloud.fields if field.name in names), None)


def _coordinate(cloud: Any, name: str) -> np.ndarray:
    field = _field(cloud, name)
    if field is None or field.datatype not in _FLOAT_TYPES:
        raise PushlabError(f"the cloud has no float field {name!r}; use the depth image instead")
    return _view(cloud, field.offset, _FLOAT_TYPES[field.datatype])


def _view(cloud: Any, offset: int, sample: str) -> np.ndarray:
    if cloud.height == 1:
        raise PushlabError(
            "the cloud is unorganised (height 1); use the registered depth image, or start a "
            "RealSense with ordered_pc:=true"
        )
    dtype = (">" if cloud.is_bigendian else "<") + sample
    strides = (cloud.row_step, cloud.point_step)
    return strided(cloud.data, (cloud.height, cloud.width), dtype, offset, strides)
