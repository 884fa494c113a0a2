"""The presets, resolved by roslaunch against stand-ins that declare each driver's arguments."""

import os
import subprocess

import pytest
import yaml

KINECT = (
    "/camera/rgb/image_rect_color /camera/depth_registered/hw_registered/image_rect_raw "
    "/camera/rgb/camera_info"
)
PRESETS = {
    "freenect": ("freenect_launch/freenect", {"depth_registration": True}, KINECT),
    "openni": ("openni_launch/openni", {"depth_registration": True}, KINECT),
    "openni2": (
        "openni2_launch/openni2",
        {"depth_registration": True, "color_depth_synchronization": True},
        KINECT,
    ),
    "kinect2": (
        "kinect2_bridge/kinect2_bridge",
        {"publish_tf": True},
        "/kinect2/qhd/image_color_rect /kinect2/qhd/image_depth_rect /kinect2/qhd/camera_info",
    ),
    "azure": (
        "azure_kinect_ros_driver/driver",
        {"fps": 30, "depth_mode": "NFOV_UNBINNED", "color_resolution": "720P"},
        "/rgb/image_raw /depth_to_rgb/image_raw /rgb/camera_info",
    ),
    "realsense": (
        "realsense2_camera/rs_camera",
        {
            "align_depth": True,
            "color_width": 640,
            "color_height": 480,
            "color_fps": 30,
            "depth_width": 640,
            "depth_height": 480,
            "depth_fps": 30,
        },
        "/camera/color/image_raw /camera/aligned_depth_to_color/image_raw "
        "/camera/color/camera_info",
    ),
}


def parameters(*arguments, env=None):
    command = ["roslaunch", "--dump-params", "trainer", "camera.launch", *arguments]
    return yaml.safe_load(subprocess.check_output(command, env=env, timeout=60))


@pytest.mark.parametrize("camera", PRESETS)
def test_a_preset_gives_its_driver_the_arguments_and_the_trackers_its_topics(camera, tmp_path):
    launch, arguments, topics = PRESETS[camera]
    package, name = launch.split("/")
    (tmp_path / package / "launch").mkdir(parents=True)
    (tmp_path / package / "package.xml").write_text(f"<package><name>{package}</name></package>")
    tags = [f'<arg name="{a}"/><param name="driver/{a}" value="$(arg {a})"/>' for a in arguments]
    (tmp_path / package / f"launch/{name}.launch").write_text(f"<launch>{''.join(tags)}</launch>")
    env = {**os.environ, "ROS_PACKAGE_PATH": f"{tmp_path}:{os.environ['ROS_PACKAGE_PATH']}"}
    found = parameters(f"camera:={camera}", env=env)
    assert {each: found[f"/driver/{each}"] for each in arguments} == arguments
    assert found["/pushlab/topics"] == dict(zip(("color", "depth", "camera_info"), topics.split()))
    assert "/kinect/driver" not in found


def test_a_cloud_replaces_the_depth_image():
    topics = parameters("camera:=none", "points:=points2", "color:=/rgb")["/pushlab/topics"]
    assert (topics["points"], topics["color"], topics.get("depth")) == ("/points2", "/rgb", None)
