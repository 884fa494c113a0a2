"""Runs made-up frames through the code that a live node uses, so that no real frame waits."""

from __future__ import annotations

import cv2
import numpy as np

from pushlab.camera import depth_codecs, sensor_messages
from pushlab.camera.assembler import FrameAssembler
from pushlab.camera.images import decode_color
from pushlab.camera.reprojection import register
from pushlab.data import Camera, Frame
from pushlab.perception.box import tracker as box_tracker
from pushlab.perception.marker import MarkerTracker
from pushlab.perception.nearby import nearby_points
from pushlab.perception.shape import tracker as shape_tracker
from pushlab.perception.table import TableTracker
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid


def warm_decoders() -> None:
    frame = ball_on_table(0.0)
    assembler = FrameAssembler(load_settings(), {})
    for role, packet in sensor_messages.frame_packets(frame).items():
        for pair in assembler.add(role, packet.type, sensor_messages.serialize(packet)):
            assembler.decode(pair)
    png = cv2.imencode(".png", frame.color_bgr)[1].ravel()
    decode_color(sensor_messages.build(sensor_messages.COMPRESSED, 0.0, "", format="", data=png))
    register(frame.depth_m, frame.camera, frame.camera, np.eye(4))
    depth_codecs.to_meters(frame.depth_m, 1.0)
    depth_codecs.decode_rvl(np.array([1 << 28], np.uint32), 1, 1)


def warm_marker() -> None:
    """Finding, measuring and following, with the table and the points round the marker."""
    marker, table = MarkerTracker(load_settings(None, {"marker.color": "green"})), TableTracker()
    for index in range(2):
        frame = ball_on_table(index / 30)
        center, plane = marker.update(frame).center, table.update(frame)
        if center is not None:
            nearby_points(frame, center, 0.015, plane)


def warm_box() -> None:
    """With the look for other things, which it takes when there is no box."""
    box_tracker.warm_up()
    shape_tracker.something_stands(_puck_on_table(0, 80, scale=4))


def warm_shape() -> None:
    """With a search after a loss, and the kernels by which the recorder measures to a mesh."""
    shape_tracker.warm_up()
    for scale in (1, 4):  # an image that must be thinned compiles differently
        tracker = shape_tracker.ShapeTracker(load_settings(None, {"box.shape": "scan"}))
        for index, column in enumerate((110, 110, 111, 112, 113, 50, 50)):
            tracker.update(_puck_on_table(index, column, scale))
    mesh, point = Cuboid((0.1, 0.1, 0.1)).mesh, np.zeros(3)
    mesh.ray_cast(mesh.nearest(point), point + 1)


def _puck_on_table(index: int, column: int, scale: int) -> Frame:
    """From above, with a pattern that goes along with it, in 160 x 120 pixels times `scale`."""
    camera = Camera(160 * scale, 120 * scale).with_intrinsics(
        [scale * px for px in (200.0, 200.0, 79.5, 59.5)]
    )
    rows, columns = np.indices((camera.height, camera.width)) / scale
    depth_m = np.where(np.hypot(columns - column, rows - 60) <= 20, 0.55, 0.6).astype(np.float32)
    grey = 128 + 100 * np.sin((columns - column) / 3) * np.sin(rows / 4)
    bgr, stamp_s = cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR), 1 + index / 30
    return Frame(camera, bgr, stamp_s, depth_m, stamp_s + 0.01)


def ball_on_table(stamp_s: float) -> Frame:
    """A green ball 30 mm wide, seen from above."""
    camera = Camera(160, 120, 400.0, 400.0, 79.5, 59.5)
    rows, columns = np.indices((120, 160))
    inside = np.maximum(1 - ((columns - 79.5) ** 2 + (rows - 59.5) ** 2) / 10**2, 0)
    depth_m = np.where(inside > 0, 0.6 - 0.015 * np.sqrt(inside), 0.7).astype(np.float32)
    bgr = np.where(inside[..., None] > 0, (40, 200, 40), 128).astype(np.uint8)
    return Frame(camera, bgr, 1 + stamp_s, depth_m, 1 + stamp_s)
