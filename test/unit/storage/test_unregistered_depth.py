import struct
from dataclasses import replace

import numpy as np
import pytest
from box_scenes import errors
from camera_messages import write_bag
from two_lenses import (
    CAMERA_FROM_BOX,
    COLOR_FROM_DEPTH,
    DEPTH_INFO,
    LINKS,
    packets,
    relabelled,
    rigid,
    tf_packet,
    transform,
    views,
)

from pushlab import message_types
from pushlab.camera import sensor_messages as wire
from pushlab.camera.reprojection import register
from pushlab.cli.main import main
from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.perception.box.tracker import BoxTracker
from pushlab.settings import load_settings
from pushlab.storage.bag.writer import BagWriter
from pushlab.storage.camera_bag import read_frames


@pytest.fixture(scope="module")
def pair():
    return views()


def bag_of(folder, by_topic, links=LINKS, tf_topic="/tf_static"):
    """Each link comes in a message of its own, after the images."""
    tf = [(tf_topic, tf_packet({child: matrix}), 2.0) for child, matrix in links.items()]
    return write_bag(folder / "in.bag", [*by_topic.items(), *tf])


def frame_of(bag, overrides=None):
    (frame,) = read_frames(bag, load_settings(None, overrides))
    return frame


def assert_box_is_true(frame):
    tracker = BoxTracker(load_settings())
    assert max(errors(tracker.update(frame).camera_from_box, CAMERA_FROM_BOX)) < 1.5
    np.testing.assert_allclose(tracker.size_m, (0.18, 0.12, 0.06), atol=0.003)


@pytest.mark.parametrize(
    ("tf_topic", "image_frame"), [("/tf_static", None), ("/tf", None), ("/tf_static", "camera")]
)
def test_depth_is_registered_from_its_camera_info_and_tf(tf_topic, image_frame, pair, tmp_path):
    frame = frame_of(bag_of(tmp_path, packets(*pair, image_frame=image_frame), tf_topic=tf_topic))
    true_m = pair[0].depth_m
    assert (np.abs(frame.depth_m - true_m) < 0.006)[true_m < 1.2].mean() > 0.97
    assert_box_is_true(frame)


def test_depth_of_another_size_and_shape_is_registered(tmp_path):
    color = Camera(1280, 720, 920.0, 920.0, 641.0, 358.0, "color_optical")
    depth = Camera(512, 424, 470.0, 470.0, 255.0, 208.0, "depth_optical")
    frame = frame_of(bag_of(tmp_path, packets(*views(color, depth))))
    assert frame.depth_m.shape == frame.color_bgr.shape[:2] == (360, 640)
    assert_box_is_true(frame)


def test_the_nearer_surface_hides_the_farther_and_casts_a_shadow():
    camera, depth_m = Camera(40, 4, 100.0, 100.0, 19.5, 1.5), np.full((4, 40), 2.0, np.float32)
    depth_m[:, 10:20] = 0.5
    for shift_m in (0.04, -0.04):  # which moves the background 2 pixels, and the strip 8
        row = register(depth_m, camera, camera, rigid((shift_m, 0, 0), (0, 0, 0)))[1]
        start = 10 + round(200 * shift_m)
        assert np.flatnonzero(row == 0.5).tolist() == list(range(start, start + 10))
        assert (row == 0).sum() == 6 + 2


@pytest.mark.parametrize(
    ("dropped", "links", "image_frame", "words"),
    [
        (DEPTH_INFO, LINKS, None, "provide depth's own camera_info topic, or"),
        (None, {}, None, "provide a transform .* joins 'depth_optical' to 'color_optical'"),
        (None, {}, "camera", "f = 390 px and the colour's 613; provide a transform"),
        (None, {**LINKS, "depth_optical": np.eye(4)}, None, "90 deg from the colour camera"),
    ],
)
def test_what_registering_lacks_is_named(dropped, links, image_frame, words, pair, tmp_path):
    by_topic = packets(*pair, image_frame=image_frame)
    by_topic.pop(dropped, None)
    with pytest.raises(PushlabError, match=f"unregistered.*{words}"):
        frame_of(bag_of(tmp_path, by_topic, links))


@pytest.mark.parametrize("links", [LINKS, {}])
def test_registered_depth_beside_the_sensor_s_own_camera_info_is_left_alone(links, pair, tmp_path):
    color, depth = pair
    by_topic = packets(color, replace(depth, depth_m=color.depth_m), image_frame="color_optical")
    frame = frame_of(bag_of(tmp_path, by_topic, links))
    np.testing.assert_allclose(frame.depth_m, color.depth_m, atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"cx": 159.5, "cy": 119.5}, "depth's own CameraInfo.*320 x 240"), ({"fx": 0}, "depth's own")],
)
def test_depth_s_own_intrinsics_are_judged(changes, words, pair, tmp_path):
    color, depth = pair
    by_topic = packets(color, replace(depth, camera=replace(depth.camera, **changes)))
    with pytest.raises(PushlabError, match=words):
        frame_of(bag_of(tmp_path, by_topic))


def viewer_bag(path, pair, unit_m, trailer):
    """As the RealSense viewer writes: no frames, a Transform a stream, and the depth's unit."""
    streams = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
    unnamed = [relabelled(each, "") for each in pair]
    *infos, color, depth = packets(*unnamed, image_frame="1", units_per_m=1 / unit_m).values()
    with BagWriter(path) as bag:
        unit = struct.pack("<f", unit_m)
        bag.write("/device_0/sensor_0/option/Depth_Units/value", "std_msgs/Float32", 0.1, unit)
        for stream, info, image, matrix in zip(
            streams, infos, (color, depth), (COLOR_FROM_DEPTH, np.eye(4))
        ):
            info.message.distortion_model = "Inverse Brown Conrady"
            info.message.D = np.array([1e-4, 0, 0, 0, 0])
            kind = "geometry_msgs/Transform"
            bag.write(f"{stream}/tf/0", kind, 0.1, message_types.serialize(kind, transform(matrix)))
            bag.write(f"{stream}/info/camera_info", info.type, 0.1, wire.serialize(info))
            bag.write(f"{stream}/image/data", image.type, 1.0, wire.serialize(image) + trailer)
    return path


@pytest.mark.parametrize(("unit_m", "trailer"), [(0.001, b""), (0.00025, bytes(4))])
def test_a_viewer_s_bag_gives_its_extrinsics_and_its_unit(unit_m, trailer, pair, tmp_path, capsys):
    bag = viewer_bag(tmp_path / "in.bag", pair, unit_m, trailer)
    assert_box_is_true(frame_of(bag))
    assert_box_is_true(frame_of(bag, {"camera.depth_scale": 1000 * unit_m}))
    main(["check", str(bag)])
    assert "registered from its calibration" in capsys.readouterr().out
