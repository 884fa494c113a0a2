"""Camera messages as drivers and image_transport make them, written apart from our decoders."""

import struct

import cv2
import numpy as np

from pushlab.camera import sensor_messages as wire
from pushlab.camera.assembler import FrameAssembler
from pushlab.camera.topics import KINECT_TOPICS
from pushlab.data import Camera
from pushlab.settings import load_settings
from pushlab.storage.bag.writer import BagWriter

FRAME_ID = Camera.frame_id
SMALL = Camera(64, 48, 52.5, 52.5, 31.5, 23.5)


def picture(camera=SMALL):
    """Smooth colour, and a sloping depth in whole millimetres with a hole."""
    v, u = np.indices((camera.height, camera.width)) / camera.width
    bgr = np.dstack([40 + 100 * u, 90 + 100 * v, 220 - 60 * u]).astype(np.uint8)
    depth_mm = (800 + 200 * v).astype(np.uint16)
    depth_mm[5:9, 5:9] = 0
    return bgr, depth_mm


def image(pixels, encoding, stamp_s=1.0, frame_id=FRAME_ID, padding=0, big=False):
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big else "<"))
    rows = rows.view(np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=171)
    fields = {"height": len(rows), "width": pixels.shape[1], "step": rows.shape[1]}
    fields.update(encoding=encoding, is_bigendian=int(big), data=rows.ravel())
    return wire.build(wire.IMAGE, stamp_s, frame_id, **fields)


def compressed(form, data, stamp_s=1.0, frame_id=FRAME_ID):
    data = np.frombuffer(data, np.uint8)
    return wire.build(wire.COMPRESSED, stamp_s, frame_id, format=form, data=data)


def encoded(extension, pixels):
    return cv2.imencode(extension, pixels)[1].tobytes()


def depth_header(a=10100.0, b=-1009.0, order="<"):
    return struct.pack(f"{order}iff", 0, a, b)


def rvl(values):
    pixels, numbers, previous, at = values.ravel().tolist(), [], 0, 0
    while at < len(pixels):
        start = next((i for i in range(at, len(pixels)) if pixels[i]), len(pixels))
        end = next((i for i in range(start, len(pixels)) if not pixels[i]), len(pixels))
        numbers += [start - at, end - start]
        for pixel in pixels[start:end]:
            step, previous = pixel - previous, pixel
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
        at = end
    digits = ""
    for number in numbers:
        *more, last = f"{number:o}"[::-1]
        digits += "".join(f"{8 + int(digit):x}" for digit in more) + last
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", *values.shape[::-1], *words)


def info(camera=SMALL, stamp_s=1.0, **changes):
    packet = wire.info_packet(stamp_s, camera)
    for name, value in changes.items():
        is_array = isinstance(value, (list, tuple))
        setattr(packet.message, name, np.array(value, float) if is_array else value)
    return packet


def cloud(depth_m, bgr=None, camera=SMALL, stamp_s=1.0, point_step=32, rgb_at=16, **layout):
    order, padding = ">" if layout.get("big") else "<", layout.get("padding", 0)
    v, u = np.indices(depth_m.shape)
    z = np.where(depth_m > 0, depth_m, layout.get("hole", np.nan))
    offsets = {"x": 0, "y": 4, "z": 8, **({} if bgr is None else {"rgb": rgb_at})}
    kinds = [order + ("u4" if name == "rgb" else "f4") for name in offsets]
    form = {"names": list(offsets), "offsets": list(offsets.values()), "formats": kinds}
    points = np.zeros(z.shape, np.dtype({**form, "itemsize": point_step}))
    points["x"], points["y"] = (u - camera.cx) * z / camera.fx, (v - camera.cy) * z / camera.fy
    points["z"] = z
    if bgr is not None:
        points["rgb"] = bgr @ np.array([1, 1 << 8, 1 << 16]) + (255 << 24)
    rows = np.pad(points.view(np.uint8).reshape(len(z), -1), ((0, 0), (0, padding)))
    fields = [
        wire.part("sensor_msgs/PointField", name=name, offset=offset, datatype=7, count=1)
        for name, offset in offsets.items()
    ]
    shape = {"height": len(z), "width": z.shape[1], "row_step": rows.shape[1]}
    shape.update(point_step=point_step, is_bigendian=order == ">", is_dense=False)
    return wire.build(wire.CLOUD, stamp_s, FRAME_ID, fields=fields, data=rows.ravel(), **shape)


def assemble(topics=KINECT_TOPICS, overrides=None, **packets):
    """The frame that messages give after a trip over the wire, in the order of the arguments."""
    assembler = FrameAssembler(load_settings(None, overrides), topics)
    pairs = [
        pair
        for role, packet in packets.items()
        for pair in assembler.add(role, packet.type, wire.serialize(packet))
    ]
    (pair,) = pairs
    return assembler.decode(pair)


def write_bag(path, messages):
    """Messages are (topic, packet), recorded at their stamps, or (topic, packet, record time)."""
    with BagWriter(path) as bag:
        for topic, packet, *time_s in messages:
            bag.write(
                topic, packet.type, time_s[0] if time_s else packet.stamp_s, wire.serialize(packet)
            )
    return path


def stream(count, topics=KINECT_TOPICS, depth=None, depth_late_s=0.012):
    """Colour and depth at 30 Hz that arrive together. `depth` makes a message from a stamp."""
    bgr, depth_mm = picture()
    depth = depth or (lambda stamp_s: image(depth_mm, "16UC1", stamp_s))
    for stamp_s in 100 + np.arange(count) / 30:
        yield topics["camera_info"], info(stamp_s=stamp_s)
        yield topics["color"], image(bgr, "bgr8", stamp_s)
        yield topics["depth"], depth(stamp_s + depth_late_s), stamp_s + 0.012
