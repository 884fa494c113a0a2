"""One frame's messages -> colour and depth that share an ideal pinhole camera."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from pushlab.camera import clouds
from pushlab.camera.depth_calibration import DepthCalibration, check_extrinsics
from pushlab.camera.depth_units import check_units
from pushlab.camera.images import decode_color, decode_depth
from pushlab.camera.intrinsics import check_intrinsics
from pushlab.camera.lens import Lens, lens_from_info, same_shape
from pushlab.camera.registration import edge_agreement, has_depth_edges, misregistration
from pushlab.camera.reprojection import register
from pushlab.camera.sensor_messages import CLOUD, Packet
from pushlab.camera.topics import HOW_TO_REGISTER, Topics, is_rectified
from pushlab.data import Camera, Frame
from pushlab.errors import PushlabError
from pushlab.settings import Settings

_NEARLY = 0.15  # colour that is nearly twice as fine as depth is halved


class Pair(NamedTuple):
    """The messages of one frame. A coloured cloud may serve as both images."""

    color: Packet
    depth: Packet
    info: Packet | None


class FrameDecoder:
    """May be called from several threads at once."""

    def __init__(self, settings: Settings, topics: Topics, calibration: DepthCalibration) -> None:
        self.topics = topics
        self.registers = False  # whether it has had to register depth itself
        self._settings = settings.camera
        self._calibration = calibration
        self._rectified = {role: is_rectified(topic) for role, topic in topics.items()}
        self._came_registered: bool | None = None  # the pictures' verdict, where labels disagree
        self._cloud_camera: Camera | None = None

    def decode(self, pair: Pair) -> Frame:
        """Labels decide whether depth is registered; where they disagree, the pictures do."""
        from_cloud = pair.depth.type == CLOUD
        depth_m = (clouds.cloud_depth if from_cloud else decode_depth)(
            pair.depth, self._settings.depth_scale
        )
        check_units(depth_m, self._settings.depth_scale)
        color = (clouds.cloud_color if pair.color.type == CLOUD else decode_color)(pair.color)
        if sign := self._sign_of_no_registration(pair, color, depth_m):
            return self._registered(pair, color, depth_m, sign)
        doubt = not self._settings.trust_registration and self._calibration.contradicts(pair.info)
        if doubt and not self._pictures_line_up(pair, color, depth_m):
            return self._registered(pair, color, depth_m, doubt)
        return self._as_it_came(pair, color, depth_m)

    def _sign_of_no_registration(
        self, pair: Pair, color: np.ndarray, depth_m: np.ndarray
    ) -> str | None:
        color_id, depth_id = pair.color.frame_id, pair.depth.frame_id
        if color_id and depth_id and color_id != depth_id and not self._settings.trust_registration:
            return f"it is in {depth_id!r} and colour in {color_id!r}"
        if not same_shape(color.shape, depth_m.shape):
            sizes = [f"{image.shape[1]} x {image.shape[0]}" for image in (depth_m, color)]
            return f"it is {sizes[0]} and colour {sizes[1]}"
        return None

    def _pictures_line_up(self, pair: Pair, color: np.ndarray, depth_m: np.ndarray) -> bool:
        """Some drivers register depth, yet go on publishing the depth sensor's own CameraInfo."""
        if self._came_registered is None:
            frame = self._as_it_came(pair, color, depth_m)
            if not has_depth_edges(frame):
                return False
            known = self._calibration.color_from_depth
            moved = self._moved(pair, color, depth_m, np.eye(4) if known is None else known)
            no_worse = edge_agreement(frame) >= edge_agreement(moved)
            self._came_registered = no_worse and not misregistration(frame)
        return self._came_registered

    def _as_it_came(self, pair: Pair, color: np.ndarray, depth_m: np.ndarray) -> Frame:
        lens, color_is_ideal, depth_is_ideal = self._lens(pair, color)
        self._check_intrinsics(pair, lens)
        color, depth_m = _same_size(color, depth_m)
        lens = lens.at_size(*depth_m.shape[::-1])
        color = color if color_is_ideal else lens.rectify(color)
        return self._frame(pair, lens, color, depth_m if depth_is_ideal else lens.rectify(depth_m))

    def _registered(self, pair: Pair, color: np.ndarray, depth_m: np.ndarray, sign: str) -> Frame:
        calibration = self._calibration
        missing = calibration.missing(*calibration.frames(*pair))
        if missing or calibration.color_from_depth is None:
            raise PushlabError(
                f"depth is unregistered: {sign}; provide {missing}, or {HOW_TO_REGISTER}, or set "
                "camera.trust_registration if only the labels are wrong"
            )
        check_extrinsics(calibration.color_from_depth)
        self.registers = True
        return self._moved(pair, color, depth_m, calibration.color_from_depth)

    def _moved(
        self, pair: Pair, color: np.ndarray, depth_m: np.ndarray, color_from_depth: np.ndarray
    ) -> Frame:
        """Depth as the colour camera sees it. Colour that is far finer than depth is shrunk."""
        depth_camera, depth_m = self._in_own_camera(depth_m)
        lens, color_is_ideal, _ = self._lens(pair, color, with_depth=False)
        self._check_intrinsics(pair, lens)
        height, width = color.shape[:2]
        shrink = max(int(lens.at_size(width, height).ideal.fx / depth_camera.fx + _NEARLY), 1)
        lens = lens.at_size(max(round(width / shrink), 1), max(round(height / shrink), 1))
        depth_m = register(depth_m, depth_camera, lens.ideal, color_from_depth)
        color, _ = _same_size(color, depth_m)
        return self._frame(pair, lens, color if color_is_ideal else lens.rectify(color), depth_m)

    def _in_own_camera(self, depth_m: np.ndarray) -> tuple[Camera, np.ndarray]:
        """The depth sensor as an ideal camera, and its image without distortion."""
        info, is_ideal = self._calibration.info, self._rectified.get("depth", False)
        assert info is not None
        try:
            lens = _lens_of(info, depth_m, is_ideal).at_size(*depth_m.shape[::-1])
            depth_m = depth_m if is_ideal else lens.rectify(depth_m)
        except PushlabError as error:
            cause = str(error).partition(";")[0]  # its fix is for the colour's
            raise PushlabError(f"depth's own {cause}; correct it, or {HOW_TO_REGISTER}") from error
        if not (self._settings.trust_intrinsics or info.message.roi.width):
            check_intrinsics(lens.ideal, "depth's own CameraInfo", is_color=False)
        return lens.ideal, depth_m

    def _frame(self, pair: Pair, lens: Lens, color: np.ndarray, depth_m: np.ndarray) -> Frame:
        camera = replace(lens.ideal, frame_id=pair.color.frame_id or Camera.frame_id)
        depth_stamp_s = pair.depth.stamp_s + self._settings.depth_offset_s
        color_stamp_s = depth_stamp_s if pair.color is pair.depth else pair.color.stamp_s
        return Frame(camera, color, color_stamp_s, depth_m, depth_stamp_s)

    def _check_intrinsics(self, pair: Pair, lens: Lens) -> None:
        given = self._settings.intrinsics
        region = not given and pair.info and pair.info.message.roi.width  # is off centre by right
        if not (self._settings.trust_intrinsics or region):
            source = self.topics.get("points" if pair.depth.type == CLOUD else "camera_info", "")
            check_intrinsics(lens.ideal, "the settings" if given else source.lstrip("/"))

    def _lens(
        self, pair: Pair, color: np.ndarray, with_depth: bool = True
    ) -> tuple[Lens, bool, bool]:
        """The lens, and whether colour and depth are free of its distortion already."""
        if self._settings.intrinsics:
            given = Camera(color.shape[1], len(color)).with_intrinsics(self._settings.intrinsics)
            return Lens(given, given), True, True
        color_is_ideal = self._rectified.get("color", False) and pair.color is not pair.depth
        fitted = self._camera_of_cloud(pair.depth) if pair.depth.type == CLOUD else None
        if fitted is None:
            depth_is_ideal = with_depth and self._rectified.get("depth", False)
            lens = self._described(pair, color, color_is_ideal or depth_is_ideal)
            return lens, color_is_ideal, depth_is_ideal
        if color_is_ideal or pair.color is pair.depth or pair.info is None:
            return Lens(fitted, fitted), True, True
        lens = self._described(pair, color, False).at_size(fitted.width, fitted.height)
        return replace(lens, ideal=fitted), False, True

    def _described(self, pair: Pair, color: np.ndarray, rectified: bool) -> Lens:
        if pair.info is None:
            raise PushlabError(
                f"no CameraInfo on {self.topics.get('camera_info', 'any topic')}; provide the "
                "colour camera's, or set camera.intrinsics to [fx, fy, cx, cy]"
            )
        ids = {pair.color.frame_id, pair.info.frame_id} - {""}
        if len(ids) > 1 and "depth" in pair.info.frame_id and not self._settings.trust_registration:
            raise PushlabError(
                f"CameraInfo is for {pair.info.frame_id!r}, not {pair.color.frame_id!r}; provide "
                "the colour camera's, or set camera.intrinsics to [fx, fy, cx, cy]"
            )
        return _lens_of(pair.info, color, rectified)

    def _camera_of_cloud(self, packet: Packet) -> Camera | None:
        known, cloud = self._cloud_camera, packet.message
        if known is None or (known.width, known.height) != (cloud.width, cloud.height):
            known = self._cloud_camera = clouds.cloud_camera(packet)
        return known


def _lens_of(packet: Packet, image: np.ndarray, rectified: bool) -> Lens:
    info = packet.message
    if not (info.width and info.height):
        info = replace(info, width=image.shape[1], height=image.shape[0])
    return lens_from_info(info, rectified)


def _same_size(color: np.ndarray, depth_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if color.shape[:2] == depth_m.shape:
        return color, depth_m
    if len(color) > len(depth_m):
        return cv2.resize(color, depth_m.shape[::-1], interpolation=cv2.INTER_AREA), depth_m
    size = (color.shape[1], color.shape[0])
    return color, cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
