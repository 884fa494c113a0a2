import tracemalloc

import numpy as np
import pytest
from camera_messages import cloud, compressed, encoded, image, info, picture, stream, write_bag

from pushlab.camera.topics import KINECT_TOPICS, choose_topics
from pushlab.data import Camera, Frame
from pushlab.errors import PushlabError
from pushlab.settings import load_settings
from pushlab.storage.camera_bag import CameraBag, CameraBagWriter, read_frames

BGR, DEPTH_MM = picture()
COLOR, DEPTH = image(BGR, "bgr8"), image(DEPTH_MM, "16UC1")
OWN_FRAME = "camera_depth_optical_frame"
DRIVERS = {
    "freenect": list(KINECT_TOPICS.values()),
    "kinect2": [
        f"/kinect2/qhd/{n}" for n in ("image_color_rect", "image_depth_rect", "camera_info")
    ],
    "azure": ["/rgb/image_raw", "/depth_to_rgb/image_raw", "/rgb/camera_info"],
    "realsense": [
        f"/camera/{name}"
        for name in ("color/image_raw", "aligned_depth_to_color/image_raw", "color/camera_info")
    ],
}
DECOYS = {
    "/a/depth/image_rect_raw": image(DEPTH_MM, "16UC1", frame_id=OWN_FRAME),
    "/a/depth/camera_info": info(Camera(frame_id=OWN_FRAME)),
    "/a/ir/image_rect": image(DEPTH_MM, "mono16", frame_id=OWN_FRAME),
    "/a/infra1/image_rect_raw": image(BGR[..., 0], "mono8", frame_id=OWN_FRAME),
    "/a/rgb/image_rect_mono": image(BGR[..., 0], "mono8"),
    "/a/depth_registered/image_rect/compressed": compressed("16UC1; jpeg compressed ", b""),
    "/a/points": cloud(DEPTH_MM / 1000, BGR),
    "/pushlab/marker/image": COLOR,
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_drivers_topics_are_found_among_others(driver):
    first = {**DECOYS, **dict(zip(DRIVERS[driver], (COLOR, DEPTH, info())))}
    assert list(choose_topics(first, {}).values()) == DRIVERS[driver]


def test_named_topics_win_and_find_their_transport():
    first = {**DECOYS, "/cam/compressed": compressed("jpeg", b"")}
    chosen = choose_topics(first, {"color": "cam", "points": "/a/points"})
    assert (chosen["color"], chosen["points"]) == ("/cam/compressed", "/a/points")
    assert "depth" not in chosen
    with pytest.raises(PushlabError, match="on /nothing; --depth-topic can be: /a/depth"):
        choose_topics(first, {"depth": "/nothing"})


def test_written_frames_are_read_back(tmp_path):
    depth_m = DEPTH_MM * np.float32(0.001)
    camera = Camera(64, 48, 50.0, 51.0, 30.0, 20.0, "eye")
    frames = [
        Frame(camera, BGR + k, 1.7e9 + k / 30, depth_m, 1.7e9 + k / 30 + 0.02) for k in range(20)
    ]
    with CameraBagWriter(tmp_path / "a.bag") as bag:
        for frame in frames:
            bag.write(frame)
    read = list(read_frames(tmp_path / "a.bag", load_settings()))
    np.testing.assert_equal([vars(frame) for frame in read], [vars(frame) for frame in frames])


def test_a_bag_of_clouds_alone_is_enough(tmp_path):
    clouds = [("/points2", cloud(DEPTH_MM / 1000, BGR, stamp_s=1 + k / 30)) for k in range(3)]
    assert len(list(read_frames(write_bag(tmp_path / "a.bag", clouds), load_settings()))) == 3


def test_camera_info_may_come_once_and_late(tmp_path):
    *messages, late, color, depth = stream(50)
    images = [each for each in messages if each[0] != late[0]]
    path = write_bag(tmp_path / "a.bag", [*images, late, color, depth])
    assert len(list(read_frames(path, load_settings()))) == 50


def test_one_damaged_image_is_skipped_and_reported(tmp_path):
    def depth(stamp_s):
        data = encoded(".png", DEPTH_MM)
        return compressed("16UC1; png compressed", data[:20] if stamp_s < 100.02 else data, stamp_s)

    with CameraBag(write_bag(tmp_path / "a.bag", stream(20, depth=depth)), load_settings()) as bag:
        assert len(list(bag.frames())) == 19
        assert "1 x unusable" in bag.notes()[0] and "damaged" in bag.notes()[0]


def test_the_reported_offset_is_the_fix(tmp_path):
    path = write_bag(tmp_path / "a.bag", stream(300, depth_late_s=5.0))
    with pytest.raises(PushlabError, match=r"stamped (5\.0|4\.9)\d+ s after colour") as caught:
        list(read_frames(path, load_settings()))
    settings = load_settings(None, {"camera.depth_offset_s": str(caught.value).split()[-1]})
    assert len(list(read_frames(path, settings))) == 300


def test_images_without_stamps_are_named(tmp_path):
    messages = [
        (topic, packet, 1.0 + k)
        for k in range(5)
        for topic, packet in zip(
            KINECT_TOPICS.values(), (image(BGR, "bgr8", 0), image(DEPTH_MM, "16UC1", 0), info())
        )
    ]
    with pytest.raises(PushlabError, match="no stamps"):
        list(read_frames(write_bag(tmp_path / "a.bag", messages), load_settings()))


def test_memory_does_not_grow_with_the_frames(tmp_path):
    peaks = []
    for count in (700, 1400):  # both fill the reader's cache of chunks
        path = write_bag(tmp_path / f"{count}.bag", stream(count))
        tracemalloc.start()
        assert sum(1 for _ in read_frames(path, load_settings())) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 0.1 * 700 * (BGR.nbytes + DEPTH_MM.nbytes)


def test_the_real_compressed_bag_gives_every_frame(real_data):
    frames = read_frames(real_data / "rgbd/cube.bag", load_settings())
    depths_m = [np.median(frame.depth_m) for frame in frames]
    assert len(depths_m) == 99 and 0.4 < min(depths_m) <= max(depths_m) < 2
