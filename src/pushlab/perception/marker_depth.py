"""The marker's distance, in a patch where a ball looks round (see marker_view)."""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel

_FEWEST_VOTES = 3
_PAIRS = 16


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
    votes_m = _votes(range_m, mask, circle, focal_px, radius_m)
    votes_m.sort()
    return _near_cluster(votes_m, circle[2] / focal_px)


@kernel
def _votes(
    range_m: np.ndarray, mask: np.ndarray, circle: np.ndarray, focal_px: float, radius_m: float
) -> np.ndarray:
    """Where each pixel of the marker's colour puts the centre, from its own place on the ball."""
    radius_px, votes_m, count = circle[2], np.empty(mask.size), 0
    for v in range(len(mask)):
        for u in range(len(mask)):
            off_px2 = (u - circle[0]) ** 2 + (v - circle[1]) ** 2
            if off_px2 < (0.85 * radius_px) ** 2 and mask[v, u] and range_m[v, u] > 0:
                surface_m = range_m[v, u] * (1 - 0.5 * off_px2 / focal_px**2)
                size_m = radius_m if radius_m else surface_m * radius_px / (focal_px - radius_px)
                votes_m[count] = surface_m + size_m * np.sqrt(1 - off_px2 / radius_px**2)
                count += 1
    return votes_m[:count]


@kernel
def _near_cluster(sorted_m: np.ndarray, angular_radius: float) -> float:
    """The middle of the nearest sizeable cluster: what lies beyond it is background."""
    enough = max(_FEWEST_VOTES, len(sorted_m) // 5)
    for first in range(len(sorted_m) - enough + 1):
        near_m = sorted_m[first]
        width_m = max(0.6 * angular_radius * near_m, 0.006 * near_m**2)
        if sorted_m[first + enough - 1] - near_m < width_m:
            middle_m = sorted_m[first + enough // 2]
            for _ in range(3):
                total_m, count = 0.0, 0
                for vote_m in sorted_m:
                    if abs(vote_m - middle_m) < width_m:
                        total_m, count = total_m + vote_m, count + 1
                middle_m = total_m / count
            return middle_m
    return math.nan


@kernel
def standing_out(range_m: np.ndarray, circle: np.ndarray, beyond_m: float) -> float:
    """The share of opposite pairs round the ball whose midpoint lies beyond a distance.

    Round a flat patch, at any slant, every midpoint is at the patch's own distance.
    """
    pairs = beyond = 0
    for ring_px in (1.25 * circle[2] + 1, 1.6 * circle[2] + 1):
        for pair in range(_PAIRS):
            angle = math.pi * pair / _PAIRS
            du, dv = ring_px * math.cos(angle), ring_px * math.sin(angle)
            one_m = _nearest(range_m, circle[0] + du, circle[1] + dv)
            other_m = _nearest(range_m, circle[0] - du, circle[1] - dv)
            if one_m > 0 and other_m > 0:
                pairs += 1
                beyond += one_m + other_m > 2 * beyond_m
    return beyond / pairs if pairs >= 4 else 1.0


@kernel
def _nearest(image: np.ndarray, u: float, v: float) -> float:
    inside = 0 <= u <= len(image) - 1 and 0 <= v <= len(image) - 1
    return image[int(v + 0.5), int(u + 0.5)] if inside else 0.0
