"""Image and CompressedImage messages -> BGR pixels, or depth in metres with 0 for no reading."""

from __future__ import annotations

import io
import re
from typing import Any

import cv2
import numpy as np

from pushlab.camera.depth_codecs import decode_rvl, inverse_to_meters, to_meters
from pushlab.camera.sensor_messages import IMAGE, Packet
from pushlab.errors import PushlabError

MAX_SIDE_PX = 8192
MAX_PIXELS = 20_000_000

# ROS names a Bayer pattern by its first row, OpenCV by its second.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    **{name: (1, code) for name, code in _BAYER.items()},
}
# encoding: (sample type, channels, conversion to BGR)
COLOR_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}8": ("u1", *layout) for name, layout in _LAYOUTS.items()},
    **{f"{name}16": ("u2", *layout) for name, layout in _LAYOUTS.items()},
    "8UC3": ("u1", 3, None),
    "8UC1": ("u1", 1, cv2.COLOR_GRAY2BGR),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "YUYV": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),  # as the RealSense viewer names it
}
# encoding: (sample type, metres per unit)
DEPTH_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}

_DEPTH_HEADER_BYTES = 12
_RECORD_INSTEAD = "record the raw depth topic or its /compressedDepth instead"


def encoding_of(packet: Packet) -> str:
    """The pixels' encoding before any compression; very old bags do not say."""
    if packet.type == IMAGE:
        return packet.message.encoding
    return packet.message.format.split(";")[0].strip()


def decode_color(packet: Packet) -> np.ndarray:
    """Return (height, width, 3) uint8 BGR."""
    encoding = encoding_of(packet)
    if packet.type != IMAGE:
        return _decompress_color(packet.message.data, encoding, packet.message.format)
    if encoding not in COLOR_ENCODINGS:
        raise PushlabError(
            f"the colour topic carries {encoding!r} images; choose one with bgr8, rgb8, bgra8, "
            "Bayer or yuv422 images"
        )
    sample, channels, conversion = COLOR_ENCODINGS[encoding]
    return _to_bgr(_samples(packet.message, sample, channels), conversion)


def decode_depth(packet: Packet, scale: float = 1.0) -> np.ndarray:
    """Return (height, width) float32. The unit follows the encoding, never the topic's name."""
    encoding = encoding_of(packet)
    if packet.type == IMAGE:
        if encoding not in DEPTH_ENCODINGS:
            raise PushlabError(
                f"the depth topic carries {encoding!r} images; choose one with 16UC1 or 32FC1"
            )
        sample, unit_m = DEPTH_ENCODINGS[encoding]
        return to_meters(_samples(packet.message, sample, 1)[..., 0], unit_m * scale)
    data, form = packet.message.data, packet.message.format
    if "compressedDepth" not in form and _file_kind(data):
        return to_meters(_decompress_depth(data), 0.001 * scale)
    payload = data[_DEPTH_HEADER_BYTES:]
    values = _decompress_rvl(payload) if "rvl" in form else _decompress_depth(payload)
    if encoding == "32FC1":
        return inverse_to_meters(values, data[:_DEPTH_HEADER_BYTES], scale)
    return to_meters(values, 0.001 * scale)


def describe_file(data: np.ndarray) -> tuple[str, int] | None:
    """The sample type and the channels of an image file, or None if it cannot be decoded."""
    try:
        pixels = _decompress(data, cv2.IMREAD_UNCHANGED)
    except PushlabError:
        return None
    return pixels.dtype.name, np.atleast_3d(pixels).shape[2]


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise PushlabError("an image is empty; check the camera's driver")
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        raise PushlabError(
            f"an image of {width} x {height} is over the limit of {MAX_SIDE_PX} pixels a side "
            f"and {MAX_PIXELS // 10**6} megapixels; use a lower resolution"
        )


def strided(data: np.ndarray, shape: tuple, dtype: str, offset: int, strides: tuple) -> np.ndarray:
    """View a message's bytes as pixels, if there are enough of them."""
    check_size(shape[1], shape[0])
    if strides[0] >= shape[1] * strides[1]:
        try:
            return np.ndarray(shape, dtype, data.data, offset, strides)
        except (TypeError, ValueError):
            pass
    raise PushlabError(
        f"{len(data)} bytes in rows of {strides[0]} do not hold {shape[1]} x {shape[0]} pixels "
        "of the stated encoding; check the camera's driver"
    )


def _samples(image: Any, sample: str, channels: int) -> np.ndarray:
    size = np.dtype(sample).itemsize
    dtype = (">" if image.is_bigendian else "<") + sample
    shape = (image.height, image.width, channels)
    return strided(image.data, shape, dtype, 0, (image.step, channels * size, size))


def _to_bgr(pixels: np.ndarray, conversion: int | None) -> np.ndarray:
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    if conversion is None:
        # Always a copy: numba would compile every kernel again for a read-only array.
        return pixels.copy()
    try:
        return cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise PushlabError(
            "an image's size does not suit its encoding; check the driver"
        ) from error


def _decompress_color(data: np.ndarray, encoding: str, form: str) -> np.ndarray:
    if encoding.startswith("bayer_") and encoding in COLOR_ENCODINGS:
        return _to_bgr(_decompress(data, cv2.IMREAD_GRAYSCALE), COLOR_ENCODINGS[encoding][2])
    if encoding in ("16UC1", "32FC1"):
        raise PushlabError("the colour topic carries depth; choose the camera's colour topic")
    pixels = _decompress(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    # image_transport packed RGB until 2013, and has since said "compressed bgr8". The first word
    # is only the order that the subscriber is to restore.
    packed_rgb = re.fullmatch("(rgb|bgr)a?(8|16)", encoding) and ";" in form
    return (
        _to_bgr(pixels, cv2.COLOR_RGB2BGR)
        if packed_rgb and "compressed bgr" not in form
        else pixels
    )


def _decompress_depth(data: np.ndarray) -> np.ndarray:
    if _file_kind(data) == "JPEG":
        raise PushlabError(f"the depth images are JPEG, whose 8 bits ruin depth; {_RECORD_INSTEAD}")
    values = _decompress(data, cv2.IMREAD_UNCHANGED)
    if values.dtype != np.uint16 or values.ndim != 2:
        raise PushlabError(f"the compressed depth images do not hold 16 bits; {_RECORD_INSTEAD}")
    return values


def _decompress_rvl(payload: np.ndarray) -> np.ndarray:
    words = payload[: len(payload) // 4 * 4].copy().view("<u4")
    width, height = (int(word) for word in words[:2]) if len(words) > 2 else (0, 0)
    check_size(width, height)
    return decode_rvl(words[2:], height, width)


def _file_kind(data: np.ndarray) -> str | None:
    kinds = {b"\x89P": "PNG", b"\xff\xd8": "JPEG", b"II": "TIFF", b"MM": "TIFF"}
    return kinds.get(data[:2].tobytes())


def _decompress(data: np.ndarray, flags: int) -> np.ndarray:
    check_size(*_stated_size(data))
    pixels = cv2.imdecode(data, flags)
    if pixels is None:
        raise PushlabError("a compressed image is damaged; record it again")
    return pixels


def _stated_size(data: np.ndarray) -> tuple[int, int]:
    """OpenCV cannot read a header alone, and a small file can unpack to gigabytes."""
    from PIL import JpegImagePlugin, PngImagePlugin, TiffImagePlugin

    readers: dict[str | None, Any] = {
        "PNG": PngImagePlugin.PngImageFile,
        "JPEG": JpegImagePlugin.JpegImageFile,
        "TIFF": TiffImagePlugin.TiffImageFile,
    }
    try:
        return readers[_file_kind(data)](io.BytesIO(data.data)).size
    except (KeyError, SyntaxError, OSError, ValueError) as error:
        raise PushlabError(
            "a compressed image is damaged, or not PNG, JPEG or TIFF; record the raw topic instead"
        ) from error
