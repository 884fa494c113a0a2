"""What depth says about a blob: how far off it is, and whether it stands out as a ball does."""

from __future__ import annotations

import math

import cv2
import numpy as np

from pushlab.jit import kernel

# Votes for the centre's range: the radii within which pixels vote, and the share that must agree.
_MIDDLE_RADII, _MIDDLE_SHARE = 0.85, 0.25
_WHOLE_RADII, _WHOLE_SHARE = 1.3, 0.45  # the rim is noisier, so more of it must agree
_FEWEST_VOTES = 3  # fewer may be stray pixels
_BACKGROUND_M = 0.1  # a middle this far behind the whole is not on the ball
_MIN_ERODED_RADIUS_PX = 4  # eroding a smaller ball would leave too few pixels
_CLUSTER_RADII = 0.6  # a cluster's width; wider takes in background, and narrower splits the ball
_CLUSTER_PER_M = 0.006  # times range squared: the least width, since depth noise grows so
_MEAN_SHIFTS = 3

# What lies round a blob, in its radii.
_NEAR_RING_RADII, _FAR_RING_RADII = 1.25, 1.6  # clear of the outline's blur, but still beside it
_BEHIND_RADII = 0.25  # before the centre: what is further off than this is behind the ball's face
_OCCLUDER_RADII = 2.5  # before the centre: what is nearer cannot be the blob's own surface
_FEWEST_PAIRS = 4  # shares of fewer mean little
_ACROSS_RADII = 2.2  # over a diameter, so that from any pixel of a ball both ends are off it
_MIN_DROP_PER_M = 0.012  # times depth squared: a smaller drop may be noise
_INNER_RADII, _OUTER_RADII = 0.3, 0.65  # where a blob's own depth is read, away from its rim

_PAIRS = tuple((math.cos(k * math.pi / 16), math.sin(k * math.pi / 16)) for k in range(16))
_UNKNOWN_SHARE = 0.7  # no depth round a blob counts neither for it nor much against it


@kernel
def depth_to_range(depth_m: np.ndarray, z_row: np.ndarray, focal_px: float) -> None:
    """Turn the real camera's z into distance along each ray, in place; z_row gives a ray's z."""
    middle = (len(depth_m) - 1) / 2
    for v in range(len(depth_m)):
        for u in range(len(depth_m)):
            x, y = (u - middle) / focal_px, (v - middle) / focal_px
            depth_m[v, u] *= np.sqrt(1 + x * x + y * y) / (z_row[0] * x + z_row[1] * y + z_row[2])


def center_range_m(
    range_m: np.ndarray, mask: np.ndarray, circle: np.ndarray, focal_px: float, radius_m: float
) -> float:
    """The distance to the ball's centre, or NaN. A radius of 0 is taken from the outline."""
    _, _, radius_px = circle
    # Depth is blurred sideways, so a finger over the ball leaks into the pixels beside it.
    inside = (
        cv2.erode(mask, np.ones((3, 3), np.uint8)) if radius_px > _MIN_ERODED_RADIUS_PX else mask
    )

    def vote(pixels: np.ndarray, reach: float, share: float) -> float:
        votes_m = _votes(range_m, pixels, circle, reach, focal_px, radius_m)
        votes_m.sort()
        return _near_cluster(votes_m, share, radius_px / focal_px)

    middle_m = vote(inside, _MIDDLE_RADII, _MIDDLE_SHARE)
    whole_m = vote(mask, _WHOLE_RADII, _WHOLE_SHARE)
    # The middle is the more exact, unless it reads as the background.
    return whole_m if whole_m < middle_m - _BACKGROUND_M else middle_m


@kernel
def _votes(
    range_m: np.ndarray,
    mask: np.ndarray,
    circle: np.ndarray,
    reach: float,
    focal_px: float,
    radius_m: float,
) -> np.ndarray:
    """Where each masked pixel within `reach` radii puts the centre, from its place on the ball.

    A pixel at an angle t off the centre, and a share s of the way to the outline, votes for
    range * cos(t) + radius * sqrt(1 - s^2). The images are (n, n), and the result is (votes,).
    """
    center_u, center_v, radius_px = circle
    votes_m, count = np.empty(mask.size), 0
    for v in range(len(mask)):
        for u in range(len(mask)):
            off_px2 = (u - center_u) ** 2 + (v - center_v) ** 2
            if off_px2 < (reach * radius_px) ** 2 and mask[v, u] and range_m[v, u] > 0:
                surface_m = range_m[v, u] * (1 - 0.5 * off_px2 / focal_px**2)
                size_m = radius_m if radius_m else surface_m * radius_px / (focal_px - radius_px)
                votes_m[count] = surface_m + size_m * np.sqrt(max(1 - off_px2 / radius_px**2, 0))
                count += 1
    return votes_m[:count]


@kernel
def _near_cluster(sorted_m: np.ndarray, share: float, angular_radius: float) -> float:
    """The middle of the nearest cluster with this share of the votes; beyond it is background."""
    enough = max(_FEWEST_VOTES, int(share * len(sorted_m)))
    for first in range(len(sorted_m) - enough + 1):
        near_m = sorted_m[first]
        width_m = max(_CLUSTER_RADII * angular_radius * near_m, _CLUSTER_PER_M * near_m**2)
        if sorted_m[first + enough - 1] - near_m < width_m:
            middle_m = sorted_m[first + enough // 2]
            for _ in range(_MEAN_SHIFTS):
                total_m, count = 0.0, 0
                for vote_m in sorted_m:
                    if abs(vote_m - middle_m) < width_m:
                        total_m, count = total_m + vote_m, count + 1
                middle_m = total_m / count
            return middle_m
    return math.nan


@kernel
def shares_behind(
    range_m: np.ndarray, u: float, v: float, radius_px: float, center_m: float, radius_m: float
) -> tuple[float, float]:
    """Of opposite pairs round a circle, the shares with their midpoint, and both ends, behind it.

    Round a flat patch, at any slant, every midpoint is at the patch's own distance. Round a patch
    at the edge of an object, one end is still on the object. Round a ball, both ends are behind.
    Pairs with an end on something well in front, such as a finger, say nothing.
    """
    beyond_m, front_m = (
        center_m - _BEHIND_RADII * radius_m,
        max(center_m - _OCCLUDER_RADII * radius_m, 0.0),
    )
    pairs = middles = ends = 0
    for ring_px in (_NEAR_RING_RADII * radius_px + 1, _FAR_RING_RADII * radius_px + 1):
        for du, dv in _PAIRS:
            one_m = _nearest(range_m, u + ring_px * du, v + ring_px * dv)
            other_m = _nearest(range_m, u - ring_px * du, v - ring_px * dv)
            if min(one_m, other_m) > front_m:
                pairs += 1
                middles += one_m + other_m > 2 * beyond_m
                ends += min(one_m, other_m) > beyond_m
    return (
        (middles / pairs, ends / pairs)
        if pairs >= _FEWEST_PAIRS
        else (_UNKNOWN_SHARE, _UNKNOWN_SHARE)
    )


@kernel
def in_front_mask(
    mask: np.ndarray, depth_m: np.ndarray, step: int, focal_px: float, radius_m: float
) -> np.ndarray:
    """The pixels of a mask, shrunk by step, with something farther off on two opposite sides."""
    result = np.zeros(mask.shape, np.uint8)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            u, v = float(column * step), float(row * step)
            z = _nearest(depth_m, u, v) if mask[row, column] else 0.0
            for pair in range(0, len(_PAIRS) if z > 0 else 0, 4):
                reach_px = _ACROSS_RADII * radius_m * focal_px / z
                du, dv = reach_px * _PAIRS[pair][0], reach_px * _PAIRS[pair][1]
                nearer_m = min(_nearest(depth_m, u + du, v + dv), _nearest(depth_m, u - du, v - dv))
                if nearer_m > z + max(radius_m, _MIN_DROP_PER_M * z * z):
                    result[row, column] = 255
    return result


@kernel
def near_depth_m(depth_m: np.ndarray, u: float, v: float, radius_px: float) -> float:
    """The lower quartile of some points inside a circle; 0 if none has depth."""
    near_m, count = np.empty(2 * len(_PAIRS)), 0
    for index in range(len(near_m)):
        radii = _INNER_RADII if index % 2 else _OUTER_RADII
        reach_px = radius_px * radii * (1 if index < len(_PAIRS) else -1)
        du, dv = _PAIRS[index % len(_PAIRS)]
        z = _nearest(depth_m, u + reach_px * du, v + reach_px * dv)
        if z > 0:
            place = count
            while place and near_m[place - 1] > z:
                near_m[place], place = near_m[place - 1], place - 1
            near_m[place], count = z, count + 1
    return near_m[count // 4] if count else 0.0


@kernel
def _nearest(image: np.ndarray, u: float, v: float) -> float:
    inside = 0 <= u <= image.shape[1] - 1 and 0 <= v <= image.shape[0] - 1
    return image[int(v + 0.5), int(u + 0.5)] if inside else 0.0
