"""The marker's outline, in a patch where a ball looks round (see marker_view).

The kernels keep to plain loops, which numba compiles several times sooner than array expressions.
"""

from __future__ import annotations

import cv2
import numpy as np

from pushlab.jit import kernel

_RAYS = 32
_COS, _SIN = (each(np.arange(_RAYS) * 2 * np.pi / _RAYS) for each in (np.cos, np.sin))
_HALF_THE_RAYS = np.array([_COS[::2], _SIN[::2]])
_STEP_PX = 0.5
_HALF_SCORE_CONTRAST = 120.0  # summed over the channels
_FAINTEST_EDGE = 7.0  # colour distance across one pixel, a few times a camera's noise
_RADIUS_PRIOR_RAYS = 1.5  # holds the radius while half of the ball is hidden


def fit_circle(
    bgr: np.ndarray, mask: np.ndarray, radii_px: list[float]
) -> tuple[np.ndarray, float]:
    """The likeliest circle (u, v, radius) near one of these radii, and the share of it in view."""
    # A highlight or a finger may cover the centre itself.
    centers = cv2.dilate(mask, np.ones((2 * int(0.3 * radii_px[0]) + 1,) * 2, np.uint8))
    score, *best = max((*_best_center(bgr, mask, centers, _ring(r)), r) for r in radii_px)
    circle = np.array(best, float)
    return circle, _refine(bgr, mask, circle) if score else 0.0


def _ring(radius_px: float) -> np.ndarray:
    """Rows of u and v just inside the outline, then u and v just outside it."""
    radii_px = [max(radius_px - 1.2, 0.5 * radius_px), radius_px + 1.2]
    return np.rint(np.multiply.outer(radii_px, _HALF_THE_RAYS)).astype(np.int64).reshape(4, -1)


@kernel
def _best_center(
    bgr: np.ndarray, mask: np.ndarray, centers: np.ndarray, ring: np.ndarray
) -> tuple[float, int, int]:
    """Score and centre of the ring that best has the marker's colour inside and another outside.

    Unlike a centroid, this stays put when the ball is partly hidden or meets its own colour.
    """
    margin, best = ring[2, 0], (0.0, 0, 0)
    for v in range(margin, len(mask) - margin):
        for u in range(margin, len(mask) - margin):
            score = 0.0
            for ray in range(ring.shape[1] if centers[v, u] else 0):
                row, column = v + ring[1, ray], u + ring[0, ray]
                if mask[row, column]:
                    contrast = 0.0
                    for channel in range(3):
                        outside = np.int32(bgr[v + ring[3, ray], u + ring[2, ray], channel])
                        contrast += float(abs(np.int32(bgr[row, column, channel]) - outside))
                    score += contrast / (contrast + _HALF_SCORE_CONTRAST)
            if score > best[0]:
                best = score, u, v
    return best


@kernel
def _refine(bgr: np.ndarray, mask: np.ndarray, circle: np.ndarray) -> float:
    """Move the circle onto the outline, in place, and return the share of edges that lie on it."""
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
    colors = np.empty((count, 5))  # blue, green, red, in the mask or not, and the squared change
    for index in range(count):
        along_px = max(first_px + index * _STEP_PX, 0.0)
        u, v = circle[0] + along_px * _COS[ray], circle[1] + along_px * _SIN[ray]
        if not (0 <= u < len(mask) - 1 and 0 <= v < len(mask) - 1):
            return np.nan
        _interpolate(bgr, u, v, colors[index])
        colors[index, 3], colors[index, 4] = mask[int(v + 0.5), int(u + 0.5)], 0.0
    inside, change, peak = colors[:, 3], colors[:, 4], 0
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
    system, inliers = np.zeros((3, 4)), 0
    system[0, 0] = system[1, 1] = 0.05
    system[2, 2], system[2, 3] = _RADIUS_PRIOR_RAYS, _RADIUS_PRIOR_RAYS * (prior_px - circle[2])
    for ray in range(len(edges)):
        du, dv = edges[ray, 0] - circle[0], edges[ray, 1] - circle[1]
        distance_px = np.sqrt(du * du + dv * dv)
        error_px = distance_px - circle[2]
        if abs(error_px) < tolerance_px:
            inliers += abs(error_px) < 0.75 * tolerance_px
            weight = (1 - (error_px / tolerance_px) ** 2) ** 2
            terms = du / distance_px, dv / distance_px, 1.0, error_px
            for row in range(3):
                for column in range(4):
                    system[row, column] += weight * terms[row] * terms[column]
    _add_solution(system, circle)
    return inliers / len(edges)


@kernel
def _add_solution(system: np.ndarray, total: np.ndarray) -> None:
    """Solve a positive definite [A | b]. np.linalg would add seconds of compiling, and LAPACK."""
    for pivot in range(3):
        for row in range(3):
            share = 0.0 if row == pivot else system[row, pivot] / system[pivot, pivot]
            for column in range(4):
                system[row, column] -= share * system[pivot, column]
    for row in range(3):
        total[row] += system[row, 3] / system[row, row]
