"""Recognising intrinsics that were left from another resolution.

A lens is centred on its sensor to within a few percent, so twice the principal point is about the
size of the images that were calibrated. A crop whose intrinsics were corrected is off centre too,
but then twice its principal point is no size in particular.
"""

from __future__ import annotations

from pushlab.camera.lens import same_shape, scaled_camera
from pushlab.data import Camera
from pushlab.errors import PushlabError

_CENTERED = 0.065  # of the image's side; real lenses stay within 0.04
_SENSOR_MODES = (
    *((320, 180), (320, 240), (424, 240), (480, 270), (512, 424), (640, 360), (640, 400)),
    *((640, 480), (640, 576), (800, 600), (848, 480), (960, 540), (1024, 768), (1280, 720)),
    *((1280, 800), (1280, 960), (1280, 1024), (1920, 1080), (2048, 1536), (2208, 1242)),
    *((2560, 1440), (3840, 2160), (4096, 3072)),
)
_RESIZINGS = (2, 1 / 2, 3, 1 / 3, 4, 1 / 4, 3 / 2, 2 / 3)
# How far the principal point may be from the middle of a size that it belongs to. A wider match
# for the sensor modes, which are many, would take in corrected crops.
_MODE_MATCH, _RESIZED_MATCH = 0.025, 0.045


def check_intrinsics(camera: Camera, origin: str, is_color: bool = True) -> None:
    """Refuse intrinsics, said to come from `origin`, that suit another size of image."""
    size = _calibrated_size(camera)
    if size is None:
        return
    fix = _color_fix(camera, size) if is_color else "publish them for this size"
    raise PushlabError(
        f"the intrinsics in {origin} have their centre at ({camera.cx:.0f}, {camera.cy:.0f}), as "
        f"for {size[0]} x {size[1]} images, but these are {camera.width} x {camera.height}; "
        f"{fix}; if they are right for a crop, set camera.trust_intrinsics"
    )


def _color_fix(camera: Camera, size: tuple[int, int]) -> str:
    if not same_shape(size[::-1], (camera.height, camera.width)):
        return "calibrate at this size, or set camera.intrinsics to its [fx, fy, cx, cy]"
    calibrated = Camera(*size, camera.fx, camera.fy, camera.cx, camera.cy)
    right = scaled_camera(calibrated, camera.width, camera.height)
    values = ", ".join(f"{each:.1f}" for each in (right.fx, right.fy, right.cx, right.cy))
    return f"if the images were resized, set camera.intrinsics to [{values}]"


def _calibrated_size(camera: Camera) -> tuple[int, int] | None:
    """The other size of image that the principal point is in the middle of, if there is one."""

    def off_center(size: tuple[int, int]) -> float:
        width, height = size
        return max(abs((camera.cx + 0.5) / width - 0.5), abs((camera.cy + 0.5) / height - 0.5))

    if off_center((camera.width, camera.height)) <= _CENTERED:
        return None
    resized = [(round(camera.width * k) or 1, round(camera.height * k) or 1) for k in _RESIZINGS]
    for sizes, match in ((resized, _RESIZED_MATCH), (_SENSOR_MODES, _MODE_MATCH)):
        best = min(sizes, key=off_center)
        if off_center(best) <= match:
            return best
    return None
