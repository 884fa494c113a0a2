"""The marker's outline and distance, in a patch where a ball looks round (see marker_view)."""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel

_RAYS = 32
_COS, _SIN = (each(np.arange(_RAYS) * 2 * np.pi / _RAYS) for each in (np.cos, np.sin))
_STEP_PX = 0.5
_FULL_CONTRAST = 120.0  # summed over the channels
_FAINTEST_EDGE = 7.0  # colour distance across one pixel, a few times a camera's noise
_RADIUS_PRIOR_RAYS = 1.5  # holds the radius while half of the ball is hidden
_FEWEST_DEPTHS = 3


@kernel
def best_circle(bgr: np.ndarray, mask: np.ndarray, radius_px: float) -> tuple[float, int, int]:
    """Score and centre of the circle that best has the marker's colour inside and another outside.

    Unlike a centroid, this stays put when the ball is partly hidden or meets its own colour.
    """
    inner, outer = max(radius_px - 1.2, 0.5 * radius_px), radius_px + 1.2
    cos, sin = _COS[::2], _SIN[::2]
    offsets = np.rint(np.stack((inner * cos, inner * sin, outer * cos, outer * sin)))
    in_u, in_v, out_u, out_v = offsets.astype(np.int64)
    margin, best = int(outer) + 1, (0.0, 0, 0)
    near = _dilated(mask, int(0.4 * radius_px) + 1)
    for v in range(margin, len(mask) - margin):
        for u in range(margin, len(mask) - margin):
            score = 0.0
            for ray in range(len(cos) if near[v, u] else 0):
                row, column = v + in_v[ray], u + in_u[ray]
                if mask[row, column]:
                    contrast = 0.0
                    for channel in range(3):
                        outside = np.int32(bgr[v + out_v[ray], u + out_u[ray], channel])
                        contrast += abs(np.int32(bgr[row, column, channel]) - outside)
                    score += contrast / (contrast + _FULL_CONTRAST)
            if score > best[0]:
                best = score, u, v
    return best


@kernel
def _dilated(mask: np.ndarray, reach: int) -> np.ndarray:
    """Where a centre could be: a highlight or a finger may cover the centre itself."""
    near = mask.copy()
    near[reach:] |= mask[:-reach]
    near[:-reach] |= mask[reach:]
    near[:, reach:] |= mask[:, :-reach]
    near[:, :-reach] |= mask[:, reach:]
    return near


@kernel
def refine_circle(bgr: np.ndarray, mask: np.ndarray, circle: np.ndarray) -> float:
    """Move (u, v, radius) onto the outline in place, and return the share of it that was seen."""
    prior_px, edges, seen = circle[2], np.empty((_RAYS, 2)), 0.0
    for reach_px in (min(3.0, 0.6 * prior_px), 1.5):
        for ray in range(_RAYS):
            along_px = _edge_along(bgr, mask, circle, ray, reach_px)
            edges[ray, 0] = circle[0] + along_px * _COS[ray]
            edges[ray, 1] = circle[1] + along_px * _SIN[ray]
        for tolerance_px in (0.3 * prior_px, 0.18 * prior_px, 0.12 * prior_px):
            seen = _fit_step(edges, circle, prior_px, max(tolerance_px, 0.7))
    return seen


@kernel
def _edge_along(
    bgr: np.ndarray, mask: np.ndarray, circle: np.ndarray, ray: int, reach_px: float
) -> float:
    """How far out the colour changes fastest on leaving the marker's colour; NaN if it does not."""
    pad = 4
    count = int(2 * reach_px / _STEP_PX) + 1 + 2 * pad
    first_px = circle[2] - reach_px - pad * _STEP_PX
    colors, inside = np.empty((count, 3)), np.empty(count, np.bool_)
    for index in range(count):
        along_px = max(first_px + index * _STEP_PX, 0.0)
        u, v = circle[0] + along_px * _COS[ray], circle[1] + along_px * _SIN[ray]
        if not (0 <= u < len(mask) - 1 and 0 <= v < len(mask) - 1):
            return np.nan
        _interpolate(bgr, u, v, colors[index])
        inside[index] = mask[int(v + 0.5), int(u + 0.5)]
    change, peak = np.zeros(count), 0
    for index in range(1, count - 1):
        for channel in range(3):
            change[index] += (colors[index + 1, channel] - colors[index - 1, channel]) ** 2
        if pad <= index < count - pad and inside[index - 3] and change[index] > change[peak]:
            peak = index
    if change[peak] < _FAINTEST_EDGE**2:
        return np.nan
    total = moment = 0.0
    for index in range(peak - 3, peak + 4):
        total += change[index]
        moment += change[index] * index
    return first_px + _STEP_PX * moment / total


@kernel
def _interpolate(bgr: np.ndarray, u: float, v: float, color: np.ndarray) -> None:
    left, top = int(u), int(v)
    right_share, low_share = u - left, v - top
    for channel in range(3):
        upper = (1 - right_share) * bgr[top, left, channel]
        upper += right_share * bgr[top, left + 1, channel]
        lower = (1 - right_share) * bgr[top + 1, left, channel]
        lower += right_share * bgr[top + 1, left + 1, channel]
        color[channel] = (1 - low_share) * upper + low_share * lower


@kernel
def _fit_step(edges: np.ndarray, circle: np.ndarray, prior_px: float, tolerance_px: float) -> float:
    """One Gauss-Newton step with Tukey's weights; returns the share of edges on the circle."""
    normal, gradient, slope = 0.05 * np.eye(3), np.zeros(3), np.ones(3)
    normal[2, 2] += _RADIUS_PRIOR_RAYS
    gradient[2] = _RADIUS_PRIOR_RAYS * (prior_px - circle[2])
    inliers = 0
    for u, v in edges:
        distance_px = np.hypot(u - circle[0], v - circle[1])
        error_px = distance_px - circle[2]
        if abs(error_px) < tolerance_px:
            inliers += abs(error_px) < 0.75 * tolerance_px
            weight = (1 - (error_px / tolerance_px) ** 2) ** 2
            slope[0], slope[1] = (u - circle[0]) / distance_px, (v - circle[1]) / distance_px
            for row in range(3):
                gradient[row] += weight * slope[row] * error_px
                for column in range(3):
                    normal[row, column] += weight * slope[row] * slope[column]
    circle += np.linalg.solve(normal, gradient)
    return inliers / len(edges)


@kernel
def center_range(
    range_m: np.ndarray, mask: np.ndarray, circle: np.ndarray, focal_px: float, radius_m: float
) -> float:
    """The distance to the ball's centre, or NaN. A radius of 0 is taken from the outline.

    Every pixel of the marker's colour votes, from its own place on the ball's surface.
    """
    center_u, center_v, radius_px = circle
    votes, count = np.empty(mask.size), 0
    for v in range(len(mask)):
        for u in range(len(mask)):
            off_px2 = (u - center_u) ** 2 + (v - center_v) ** 2
            if off_px2 < (0.85 * radius_px) ** 2 and mask[v, u] and range_m[v, u] > 0:
                surface_m = range_m[v, u] * (1 - 0.5 * off_px2 / focal_px**2)
                size_m = radius_m if radius_m else surface_m * radius_px / (focal_px - radius_px)
                votes[count] = surface_m + size_m * np.sqrt(1 - off_px2 / radius_px**2)
                count += 1
    return _near_cluster(np.sort(votes[:count]), radius_px / focal_px)


@kernel
def _near_cluster(sorted_m: np.ndarray, angular_radius: float) -> float:
    """The middle of the nearest sizeable cluster: what lies beyond it is background."""
    enough = max(_FEWEST_DEPTHS, len(sorted_m) // 5)
    for first in range(len(sorted_m) - enough + 1):
        near_m = sorted_m[first]
        width_m = max(0.6 * angular_radius * near_m, 0.006 * near_m**2)
        if sorted_m[first + enough - 1] - near_m < width_m:
            middle_m = sorted_m[first + enough // 2]
            for _ in range(3):
                middle_m = sorted_m[np.abs(sorted_m - middle_m) < width_m].mean()
            return middle_m
    return np.nan


@kernel
def standing_out(range_m: np.ndarray, circle: np.ndarray, beyond_m: float) -> float:
    """The share of opposite pairs round the ball whose midpoint lies beyond a distance.

    Round a flat patch, at any slant, every midpoint is at the patch's own distance.
    """
    pairs = beyond = 0
    for ring_px in (1.25 * circle[2] + 1, 1.6 * circle[2] + 1):
        for ray in range(_RAYS // 2):
            one_m = _nearest(
                range_m, circle[0] + ring_px * _COS[ray], circle[1] + ring_px * _SIN[ray]
            )
            two_m = _nearest(
                range_m, circle[0] - ring_px * _COS[ray], circle[1] - ring_px * _SIN[ray]
            )
            if one_m > 0 and two_m > 0:
                pairs += 1
                beyond += one_m + two_m > 2 * beyond_m
    return beyond / pairs if pairs >= 4 else 1.0


@kernel
def _nearest(image: np.ndarray, u: float, v: float) -> float:
    inside = 0 <= u <= len(image) - 1 and 0 <= v <= len(image) - 1
    return image[int(v + 0.5), int(u + 0.5)] if inside else 0.0


@kernel
def depth_to_range(depth_m: np.ndarray, z_row: np.ndarray, focal_px: float) -> None:
    """Turn the real camera's z into distance along each ray, in place; z_row gives a ray's z."""
    middle = (len(depth_m) - 1) / 2
    for v in range(len(depth_m)):
        for u in range(len(depth_m)):
            x, y = (u - middle) / focal_px, (v - middle) / focal_px
            depth_m[v, u] *= np.sqrt(1 + x * x + y * y) / (z_row[0] * x + z_row[1] * y + z_row[2])
