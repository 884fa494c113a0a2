import contextlib
import struct
import zlib

import numpy as np
import pytest
from camera_messages import (
    assemble,
    cloud,
    compressed,
    depth_header,
    encoded,
    image,
    info,
    picture,
    rvl,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pushlab.camera import clouds, sensor_messages
from pushlab.camera.images import decode_color, decode_depth
from pushlab.errors import PushlabError

BGR, DEPTH_MM = picture()
DEPTH_M = DEPTH_MM.astype(np.float32) / 1000
OPAQUE = np.full((*DEPTH_MM.shape, 1), 255, np.uint8)
SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=9)


def mosaic(pattern):
    raw = np.empty(BGR.shape[:2], np.uint8)
    for i, letter in enumerate(pattern):
        raw[i // 2 :: 2, i % 2 :: 2] = BGR[i // 2 :: 2, i % 2 :: 2, "bgr".index(letter)]
    return raw


def uyvy():
    y, u, v = np.moveaxis(
        BGR[..., ::-1] @ np.array([[66, -38, 112], [129, -74, -94], [25, 112, -18]]) / 256, 2, 0
    )
    chroma = np.where(np.arange(BGR.shape[1]) % 2, v, u)
    return np.dstack([chroma + 128.5, y + 16.5]).astype(np.uint8)


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "pixels", "tolerance"),
    [
        ("bgr8", BGR, 0),
        ("rgb8", BGR[..., ::-1], 0),
        ("bgra8", np.dstack([BGR, OPAQUE]), 0),
        ("rgba8", np.dstack([BGR[..., ::-1], OPAQUE]), 0),
        ("rgb16", BGR[..., ::-1].astype(np.uint16) * 257, 0),
        ("yuv422", uyvy(), 4),
        ("yuv422_yuy2", uyvy()[..., ::-1], 4),
        *((f"bayer_{each}8", mosaic(each), 3) for each in ("grbg", "rggb", "bggr", "gbrg")),
    ],
)
def test_every_colour_encoding_gives_bgr(encoding, pixels, tolerance, padding):
    bgr = decode_color(image(pixels, encoding, padding=padding))
    assert np.abs(bgr.astype(int) - BGR).max() <= tolerance
    assert bgr.flags.c_contiguous and bgr.flags.writeable


@pytest.mark.parametrize(
    ("form", "data", "tolerance"),
    [
        ("rgb8; jpeg compressed bgr8", encoded(".jpg", BGR), 6),
        ("jpeg", encoded(".jpg", BGR), 6),
        ("rgb8; jpeg compressed", encoded(".jpg", BGR[..., ::-1].copy()), 6),  # before 2013
        ("bgr8; png compressed ", encoded(".png", BGR[..., ::-1].copy()), 0),
        ("rgba8; png compressed rgb8", encoded(".png", BGR[..., ::-1].copy()), 0),
        ("bgra8; png compressed bgr8", encoded(".png", BGR), 0),
        ("bayer_grbg8; png compressed ", encoded(".png", mosaic("grbg")), 3),
    ],
    ids=range(7),
)
def test_compressed_colour_gives_bgr(form, data, tolerance):
    assert np.abs(decode_color(compressed(form, data)).astype(int) - BGR).max() <= tolerance


@pytest.mark.parametrize(
    ("form", "data"),
    [
        ("16UC1; compressedDepth png", depth_header(0, 0) + encoded(".png", DEPTH_MM)),
        ("16UC1; compressedDepth", depth_header(np.nan, 1) + encoded(".png", DEPTH_MM)),
        ("16UC1", depth_header() + encoded(".png", DEPTH_MM)),
        ("16UC1; compressedDepth rvl", depth_header() + rvl(DEPTH_MM)),
        ("16UC1; png compressed", encoded(".png", DEPTH_MM)),
        ("16UC1; tiff compressed", encoded(".tiff", DEPTH_MM)),
    ],
    ids=range(6),
)
def test_every_depth_transport_gives_metres(form, data):
    np.testing.assert_allclose(decode_depth(compressed(form, data)), DEPTH_M, rtol=1e-6)


def test_rvl_matches_the_reference_codec():
    data = depth_header() + struct.pack("<II", 6, 1) + bytes.fromhex("23f38a2300000010")
    depth_m = decode_depth(compressed("16UC1; compressedDepth rvl", data))
    np.testing.assert_allclose(depth_m, [[0, 0, 1.0, 1.001, 0.999, 0]], rtol=1e-6)


def test_millimetres_are_never_taken_for_metres():
    def frame(value, dtype, encoding, **more):
        depth = image(np.full(DEPTH_MM.shape, value, dtype), encoding)
        return assemble(camera_info=info(), color=image(BGR, "bgr8"), depth=depth, **more)

    np.testing.assert_allclose(frame(800, "u2", "16UC1").depth_m, 0.8, rtol=1e-6)
    np.testing.assert_allclose(frame(0.8, "f4", "32FC1").depth_m, 0.8, rtol=1e-6)
    with pytest.raises(PushlabError, match="units.*millimetres.*depth_scale, such as 0.001"):
        frame(800, "f4", "32FC1")
    with pytest.raises(PushlabError, match="units"):
        frame(1, "u2", "16UC1")
    fixed = frame(800, "f4", "32FC1", overrides={"camera.depth_scale": 0.001})
    np.testing.assert_allclose(fixed.depth_m, 0.8, rtol=1e-6)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_compressed_float_depth_is_read(codec, order):
    values = np.array([[9091, 0]], np.uint16)
    data = depth_header(order=order) + (rvl(values) if codec == "rvl" else encoded(".png", values))
    assert decode_depth(compressed(f"32FC1; compressedDepth {codec}", data)).tolist() == [[1, 0]]


@pytest.mark.parametrize("extension", [".jpg", ".png"])
def test_eight_bit_depth_is_refused(extension):
    packet = compressed("16UC1; jpeg compressed ", encoded(extension, BGR[..., 0].copy()))
    with pytest.raises(PushlabError, match="record the raw depth topic or its /compressedDepth"):
        decode_depth(packet)


def test_swapped_topics_are_named():
    with pytest.raises(PushlabError, match="depth topic carries 'bgr8'"):
        decode_depth(image(BGR, "bgr8"))
    with pytest.raises(PushlabError, match="colour topic carries '16UC1'"):
        decode_color(image(DEPTH_MM, "16UC1"))


def test_huge_images_are_refused_before_they_are_unpacked():
    png = bytearray(encoded(".png", DEPTH_MM))
    png[16:24] = struct.pack(">II", 30000, 30000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    raw = image(DEPTH_MM, "16UC1")
    raw.message.height = 9000
    words = depth_header() + struct.pack("<III", 8000, 8000, 0)
    for packet in (compressed("png", png), compressed("16UC1; compressedDepth rvl", words), raw):
        with pytest.raises(PushlabError, match="over the limit"):
            decode_depth(packet)


def test_decoding_agrees_with_cv_bridge():
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    message = bridge.cv2_to_imgmsg(mosaic("grbg"), "bayer_grbg8")
    ours = decode_color(image(mosaic("grbg"), "bayer_grbg8"))
    np.testing.assert_array_equal(ours, bridge.imgmsg_to_cv2(message, "bgr8"))


@given(arrays(np.uint16, SHAPES), st.integers(0, 7), st.booleans())
def test_integer_depth_survives_any_layout_and_rvl(values, padding, big):
    packed = compressed("16UC1; compressedDepth rvl", depth_header() + rvl(values))
    for packet in (image(values, "16UC1", padding=padding, big=big), packed):
        depth_m = decode_depth(packet)
        assert depth_m.dtype == np.float32 and depth_m.flags.c_contiguous
        np.testing.assert_array_equal(np.rint(depth_m * 1000), values)


@given(arrays(np.float32, SHAPES), st.integers(0, 7), st.booleans())
def test_float_depth_keeps_only_finite_positive_readings(values, padding, big):
    values[0, 0] = (np.nan, np.inf, -np.inf, -1)[padding % 4]
    depth_m = decode_depth(image(values, "32FC1", padding=padding, big=big))
    np.testing.assert_array_equal(depth_m, np.where(np.isfinite(values) & (values > 0), values, 0))


@given(
    st.sampled_from([(32, 16), (20, 16), (16, 12)]), st.integers(0, 9), st.booleans(), st.booleans()
)
def test_any_cloud_layout_gives_the_same_frame(layout, padding, big, zero_holes):
    hole = 0 if zero_holes else np.nan
    points = cloud(
        DEPTH_M, BGR, point_step=layout[0], rgb_at=layout[1], padding=padding, big=big, hole=hole
    )
    frame = assemble({"points": "/points"}, points=points)
    np.testing.assert_array_equal(frame.color_bgr, BGR)
    np.testing.assert_array_equal(frame.depth_m, DEPTH_M)
    camera = frame.camera
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx((52.5, 52.5, 31.5, 23.5))


VALID = [
    (decode_color, image(uyvy()[:4, :4], "yuv422")),
    (decode_color, image(mosaic("grbg")[:4, :4], "bayer_grbg8")),
    (decode_color, compressed("jpeg", encoded(".jpg", BGR[:8, :8]))),
    (decode_depth, image(DEPTH_M[:3, :3], "32FC1")),
    (decode_depth, compressed("tiff", encoded(".tiff", DEPTH_MM[:3, :3]))),
    (decode_depth, compressed("32FC1", depth_header() + encoded(".png", DEPTH_MM[:8, :8]))),
    (
        decode_depth,
        compressed("32FC1; compressedDepth rvl", depth_header() + rvl(DEPTH_MM[:8, :8])),
    ),
    (clouds.cloud_depth, cloud(DEPTH_M[:2, :2], point_step=12)),
]


@settings(max_examples=200)
@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.sampled_from(VALID),
    st.dictionaries(st.integers(0, 999), st.integers(0, 255), max_size=3),
    st.integers(0, 9),
)
def test_damaged_messages_give_a_picture_or_one_clear_error(valid, changes, cut):
    decode, packet = valid
    raw = bytearray(sensor_messages.serialize(packet))
    for place, byte in changes.items():
        raw[place % len(raw)] = byte
    with contextlib.suppress(PushlabError):
        pixels = decode(sensor_messages.parse(packet.type, bytes(raw[: len(raw) - cut // 9])))
        assert np.isfinite(pixels).all() and pixels.min() >= 0
