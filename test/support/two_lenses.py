"""A box as seen by a colour camera, and by a depth camera of its own beside it."""

from dataclasses import replace

import numpy as np
from box_scenes import Studio, looking, standing
from camera_messages import image, info
from scipy.spatial.transform import Rotation

from pushlab.camera import sensor_messages as wire
from pushlab.data import Camera

BOX = standing((0.18, 0.12, 0.06), 0.08, 0.0, 0.4)
COLOR_CAMERA = Camera(640, 480, 613.0, 613.0, 322.0, 237.0, "color_optical")
DEPTH_CAMERA = Camera(640, 480, 390.0, 390.0, 331.0, 242.0, "depth_optical")
TOPICS = {
    "color": "/cam/color/image_raw",
    "depth": "/cam/depth/image_rect_raw",
    "camera_info": "/cam/color/camera_info",
}
DEPTH_INFO = "/cam/depth/camera_info"


def rigid(xyz, rotation_vector):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(rotation_vector).as_matrix(), xyz
    return matrix


COLOR_FROM_DEPTH = rigid((0.03, -0.004, 0.006), (0.02, -0.015, 0.01))
_LINK_FROM_COLOR = rigid((0, 0.015, 0), (-1.209, 1.209, -1.209))
LINKS = {"color_optical": _LINK_FROM_COLOR, "depth_optical": _LINK_FROM_COLOR @ COLOR_FROM_DEPTH}
CAMERA_FROM_BOX = np.linalg.inv(looking()) @ BOX.table_from_thing


def views(color_camera=COLOR_CAMERA, depth_camera=DEPTH_CAMERA):
    """The colour camera's frame, with the depth that it would see, and the depth camera's."""
    own = Studio(looking() @ COLOR_FROM_DEPTH, depth_camera, noise=0.3).frame(BOX)
    return Studio(looking(), color_camera, noise=0).frame(BOX), own


def packets(color, depth, stamp_s=1.0, image_frame=None, units_per_m=1000):
    """By topic. `image_frame` labels both images alike."""
    values = np.rint(depth.depth_m * units_per_m).astype(np.uint16)
    color_id, depth_id = (image_frame or each.camera.frame_id for each in (color, depth))
    return {
        TOPICS["camera_info"]: info(color.camera, stamp_s),
        DEPTH_INFO: info(depth.camera, stamp_s),
        TOPICS["color"]: image(color.color_bgr, "bgr8", stamp_s, color_id),
        TOPICS["depth"]: image(values, "16UC1", stamp_s, depth_id),
    }


def relabelled(frame, frame_id):
    return replace(frame, camera=replace(frame.camera, frame_id=frame_id))


def transform(matrix):
    quat = dict(zip("xyzw", Rotation.from_matrix(matrix[:3, :3]).as_quat()))
    return wire.part(
        "geometry_msgs/Transform",
        translation=wire.part("geometry_msgs/Vector3", **dict(zip("xyz", matrix[:3, 3]))),
        rotation=wire.part("geometry_msgs/Quaternion", **quat),
    )


def tf_packet(links):
    kind = "geometry_msgs/TransformStamped"
    stamped = [
        wire.build(kind, 1.0, "/link", child_frame_id=child, transform=transform(matrix)).message
        for child, matrix in links.items()
    ]
    return wire.Packet("tf2_msgs/TFMessage", wire.part("tf2_msgs/TFMessage", transforms=stamped))
