from dataclasses import replace

import cv2
import numpy as np
import pytest
from camera_messages import SMALL, assemble, cloud, image, info, picture

from pushlab.camera.registration import misregistration
from pushlab.data import Camera, Frame
from pushlab.errors import PushlabError

BGR, DEPTH_MM = picture()
COLOR, DEPTH = image(BGR, "bgr8"), image(DEPTH_MM, "16UC1")
RAW_TOPICS = {"color": "/rgb/image_raw", "depth": "/depth_to_rgb/image_raw", "camera_info": "/i"}
MIRRORED = replace(SMALL, fy=-52.5)
POINT = np.array([0.38, 0.27, 0.8])
LENSES = {
    "plumb_bob": [0.26, -0.3, 0.004, 0.003, 0.1],
    "rational_polynomial": [0.5, -2.7, 0.0007, -0.0003, 1.6, 0.38, -2.5, 1.5],
    "equidistant": [0.05, 0.01, 0.0, 0.0],
}


def spot(pixel):
    """Colour and depth with a small disc at a pixel of a 640 x 480 image."""
    v, u = np.indices((480, 640))
    inside = np.hypot(u - pixel[0], v - pixel[1]) < 6
    bgr = np.repeat(inside[..., None] * np.uint8(255), 3, axis=2)
    return image(bgr, "bgr8"), image(np.where(inside, 800, 1000).astype(np.uint16), "16UC1")


def distorted(model):
    matrix = np.array([[525, 0, 319.5], [0, 525, 239.5], [0, 0, 1]])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    arguments = POINT.reshape(1, 1, 3), np.zeros(3), np.zeros(3), matrix, np.array(LENSES[model])
    return spot(project(*arguments)[0].ravel())


def assert_shows_the_point(frame):
    camera = frame.camera
    for mask in (frame.color_bgr[..., 0] > 127, (frame.depth_m > 0) & (frame.depth_m < 0.9)):
        v, u = np.mean(np.nonzero(mask), axis=1)
        seen = 0.8 * (u - camera.cx) / camera.fx, 0.8 * (v - camera.cy) / camera.fy
        np.testing.assert_allclose(seen, POINT[:2], atol=0.0006)


@pytest.mark.parametrize("model", LENSES)
def test_lens_distortion_is_removed(model):
    color, depth = distorted(model)
    lens = info(Camera(), distortion_model=model, D=LENSES[model])
    frame = assemble(RAW_TOPICS, camera_info=lens, color=color, depth=depth)
    assert_shows_the_point(frame)
    assert set(np.rint(frame.depth_m * 1000).ravel()) <= {0, 800, 1000}


@pytest.mark.parametrize("color_topic", ["/rgb/image_rect_color", "/rgb/image_color"])
def test_rectified_topics_use_the_projection_and_are_not_undistorted_again(color_topic):
    lens = info(Camera(), D=LENSES["plumb_bob"], P=[540, 0, 322, 0, 0, 541, 238, 0, 0, 0, 1, 0])
    color, depth = spot(POINT[:2] / 0.8 * (540, 541) + (322, 238))
    color = color if "rect" in color_topic else distorted("plumb_bob")[0]
    topics = {"color": color_topic, "depth": "/depth/image_rect_raw", "camera_info": "/i"}
    assert_shows_the_point(assemble(topics, camera_info=lens, color=color, depth=depth))


@pytest.mark.parametrize("smaller", ["color", "depth"])
def test_images_of_two_sizes_meet_at_the_smaller(smaller):
    large = Camera(128, 96, 105.0, 105.0, 63.5, 47.5)
    bgr, depth_mm = picture(large)
    color = COLOR if smaller == "color" else image(bgr, "bgr8")
    depth = DEPTH if smaller == "depth" else image(depth_mm, "16UC1")
    frame = assemble(camera_info=info(large), color=color, depth=depth)
    assert frame.camera == SMALL
    assert frame.color_bgr.shape[:2] == frame.depth_m.shape == (48, 64)


def test_a_cloud_without_colour_pairs_with_the_colour_image():
    points = cloud(DEPTH_MM / 1000, point_step=16, stamp_s=1.012)
    frame = assemble({"color": "/rgb", "points": "/points"}, color=COLOR, points=points)
    assert (frame.color_stamp_s, frame.depth_stamp_s) == (1.0, 1.012)
    assert frame.camera.fx == pytest.approx(52.5)


def test_given_intrinsics_replace_camera_info():
    frame = assemble(overrides={"camera.intrinsics": [50, 51, 30, 20]}, color=COLOR, depth=DEPTH)
    assert frame.camera == Camera(64, 48, 50, 51, 30, 20)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"depth": image(DEPTH_MM[:, :50], "16UC1")}, "unregistered.*50 x 48"),
        ({"camera_info": None}, "no CameraInfo"),
        ({"camera_info": info(K=[0] * 9)}, "calibrate"),
        ({"camera_info": info(height=36)}, "CameraInfo is for 64 x 36"),
        ({"camera_info": info(replace(SMALL, frame_id="depth_frame"))}, "for 'depth_frame'"),
        ({"depth": None, "points": cloud(DEPTH_MM / 1000, camera=MIRRORED)}, "optical frame"),
        ({"color": cloud(DEPTH_MM)}, "carries sensor_msgs/PointCloud2"),
        ({"depth": None, "points": cloud(DEPTH_MM[:1] / 1000)}, "unorganised.*ordered_pc:=true"),
    ],
)
def test_unusable_input_is_named(changes, words):
    packets = {"camera_info": info(), "color": COLOR, "depth": DEPTH, **changes}
    with pytest.raises(PushlabError, match=words):
        assemble(**{role: packet for role, packet in packets.items() if packet})


def test_an_unknown_lens_matters_only_for_raw_images():
    packets = {"camera_info": info(distortion_model="fov", D=[0.9]), "color": COLOR, "depth": DEPTH}
    assert assemble(**packets).camera == SMALL
    with pytest.raises(PushlabError, match="'fov'.*use the rectified topics"):
        assemble(RAW_TOPICS, **packets)


def test_depth_in_its_own_frame_is_refused():
    packets = {"camera_info": info(), "color": COLOR}
    depth = image(DEPTH_MM, "16UC1", frame_id="camera_depth_optical_frame")
    with pytest.raises(PushlabError, match="unregistered.*depth_registration:=true"):
        assemble(**packets, depth=depth)
    assert assemble(overrides={"camera.trust_registration": True}, **packets, depth=depth)
    assert assemble(**packets, depth=image(DEPTH_MM, "16UC1", frame_id=f"/{SMALL.frame_id}"))


def test_real_depth_that_is_moved_as_if_unregistered_is_noticed(real_data):
    # The Kinect's depth camera has a focal length of 586 px, not 525, and stands 25 mm aside.
    unregister = np.array([[1.116, 0, -0.116 * 320 + 15], [0, 1.116, -0.116 * 240]])
    paths = sorted(real_data.glob("rgbd/boxes_on_table/*_color.png"))
    assert paths
    for path in paths:
        depth_m = cv2.imread(str(path).replace("_color", "_depth"), -1).astype(np.float32) / 1000
        frame = Frame(Camera(), cv2.imread(str(path)), 0.0, depth_m, 0.0)
        moved = cv2.warpAffine(depth_m, unregister, (640, 480), flags=cv2.INTER_NEAREST)
        assert misregistration(frame) is None
        assert "looks unregistered" in misregistration(replace(frame, depth_m=moved))


def test_camera_info_without_a_size_takes_the_picture_s():
    sizeless = info(replace(SMALL, width=0, height=0))
    assert assemble(color=COLOR, depth=DEPTH, camera_info=sizeless).camera == SMALL
