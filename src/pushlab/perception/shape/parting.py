"""Parting the readings above the table into separate things.

Readings are joined to their neighbours in the image where the two are near in space. What is as
thin as a stick is cut out first, which parts an object from the hand that pushes it. A mat or a
board is cut out too, and so parted from whatever touches it.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from pushlab.perception.shape.patches import patches
from pushlab.perception.shape.things import MAX_GAP_M, MAX_SIDE_M, Thing, lowest_m, standing
from pushlab.perception.shape.view import View

COLUMNS = 320  # about; the image is thinned to this width
THIN_M = (0.009, 0.035)  # cut first sticks; then, from what is no thing yet, fingers and rods
MIN_AREA_M2 = 0.0007  # as the camera sees it: more than a marker's
MAT_SHARE = 1 / 30  # of its length; a patch that is mostly lower is a mat or a board
SAME_RIM_M = 0.012  # the halves of a cup are of one height
MAX_HALVES_APART = 0.85  # of their width; the middles of two whole things are further apart


class _Thinned(NamedTuple):
    """Images of every stride-th pixel."""

    stride: int
    z: np.ndarray
    points: np.ndarray
    heights_m: np.ndarray

    @staticmethod
    def of(view: View) -> _Thinned:
        (fx, fy, cx, cy), depth_m, _ = view.arrays
        stride = max(round(depth_m.shape[1] / COLUMNS), 1)
        z = depth_m[::stride, ::stride].copy()
        rows, columns = (stride * np.arange(count, dtype=np.float32) for count in z.shape)
        points = cv2.merge([z * ((columns - cx) / fx), z * ((rows[:, None] - cy) / fy), z])
        return _Thinned(stride, z, points, cv2.transform(points, view.table.plane[None]))

    def readings(self, patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points at some flat indices, and their rows and columns in the whole image."""
        pixels = self.stride * np.column_stack(np.divmod(patch, self.z.shape[1]))
        return self.points.reshape(-1, 3)[patch], pixels


def find_things(view: View, max_height_m: float = MAX_SIDE_M) -> list[Thing]:
    """Frontmost first. Readings above max_height_m are left out, and with them most of an arm.

    What touches a mat may be its clamp, so that comes after the rest, and the mat last of all.
    """
    image = _Thinned.of(view)
    stands = (image.z > 0) & (image.heights_m > lowest_m(view)) & (image.heights_m < max_height_m)
    return _things_in(view, image, stands.view(np.uint8), MAX_GAP_M)


def _things_in(view: View, image: _Thinned, left: np.ndarray, gap_m: float) -> list[Thing]:
    """Clears their pixels in the mask `left`."""
    if not left.any():
        return []
    pixel_rad, things, at_mats = image.stride / view.arrays.fx, [], []
    typical_m = float(np.median(image.z[left > 0][::16]))
    for thin_m in THIN_M:
        width = 2 * round(thin_m / (pixel_rad * typical_m) / 2) + 1
        for patch in _thick_patches(image.z, left, pixel_rad, width):
            points, pixels = image.readings(patch)
            height_m = float(np.median(image.heights_m.flat[patch]))
            if height_m < min(MAT_SHARE * np.ptp(points.T.copy(), axis=1).max(), MAX_GAP_M):
                at_mats += _parted_from_mat(view, image, patch, height_m)
            elif thing := standing(view, points, pixels, image.stride * width, gap_m):
                things.append(thing)
            else:
                continue
            left.flat[patch] = 0
    return sorted(_vessels_joined(view, things), key=lambda each: each.distance_m) + at_mats


def _thick_patches(
    z: np.ndarray, mask: np.ndarray, pixel_rad: float, width: int
) -> list[np.ndarray]:
    """The flat indices of each large patch, once all that is narrower than `width` is cut out."""
    whole = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    opened = cv2.morphologyEx(whole, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
    order, starts = patches(z, np.minimum(mask, opened), pixel_rad, 2)
    found = np.split(order, starts[1:])
    return [each for each in found if (z.flat[each] ** 2).sum() * pixel_rad**2 > MIN_AREA_M2]


def _parted_from_mat(view: View, image: _Thinned, patch: np.ndarray, mat_m: float) -> list[Thing]:
    """What rises from a mat of this height, the largest first, and then the mat itself."""
    rises, over = image.heights_m.flat[patch] > mat_m + lowest_m(view), np.zeros_like(image.z, "u1")
    over.flat[patch[rises]] = 1
    things = _things_in(view, image, over, MAX_GAP_M + mat_m)  # their feet are cut off
    mat = standing(view, *image.readings(patch[~rises]), 2 * image.stride)
    return [*sorted(things, key=lambda each: -len(each.points)), *filter(None, [mat])]


def _vessels_joined(view: View, things: list[Thing]) -> list[Thing]:
    """A cup shows its outside near and its inside far, and too little of its rim to join them."""
    for one, other in itertools.combinations(things, 2):
        apart_m = np.linalg.norm(one.camera_from_thing[:3, 3] - other.camera_from_thing[:3, 3])
        same_rim = abs(one.size_m[2] - other.size_m[2]) < SAME_RIM_M
        if same_rim and apart_m < MAX_HALVES_APART * min(one.size_m[0], other.size_m[0]):
            whole = _whole(view, [one, other])
            if whole:
                rest = [each for each in things if each is not one and each is not other]
                return _vessels_joined(view, [*rest, whole])
    return things


def _whole(view: View, pieces: list[Thing]) -> Thing | None:
    points, pixels = (np.vstack([piece[k] for piece in pieces]) for k in range(2))
    return standing(view, points, pixels, 0)


def joined(view: View, things: list[Thing], span_m: float) -> list[Thing]:
    """The things, after the wholes that covered ones may make: a hand can cut an object in two."""
    wholes = {}
    for thing in things:
        center = thing.camera_from_thing[:3, 3]
        apart_m = [np.linalg.norm(each.camera_from_thing[:3, 3] - center) for each in things]
        near = tuple(
            n for n, each in enumerate(things) if apart_m[n] < span_m and each.is_covered(view)
        )
        if len(near) > 1 and near not in wholes:
            wholes[near] = _whole(view, [things[n] for n in near])
    return [*filter(None, wholes.values()), *things]
