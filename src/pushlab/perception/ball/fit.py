"""The marker's outline, in a patch where a ball looks round (see close_up.py).

`bgr` is that patch, (n, n, 3), and `mask`, (n, n), is where it has the marker's colour. A circle is
(u, v, radius) in its pixels.

The kernels keep to plain loops, which numba compiles several times sooner than array expressions.
"""

from __future__ import annotations

import cv2
import numpy as np

from pushlab.jit import kernel

_RAYS = 32  # more would read the same pixels twice on a ball of the close-up's size
_COS, _SIN = (each(np.arange(_RAYS) * 2 * np.pi / _RAYS) for each in (np.cos, np.sin))
_HALF_THE_RAYS = np.array([_COS[::2], _SIN[::2]])
_STEP_PX = 0.5  # between the samples on a ray
_HALF_SCORE_CONTRAST = 120.0  # summed over the channels
_FAINTEST_EDGE = 7.0  # colour distance across one pixel, a few times a camera's noise
_RADIUS_PRIOR_RAYS = 1.5  # holds the radius while half of the ball is hidden
_CENTER_PRIOR_RAYS = 0.05  # keeps the normal equations solvable when no edge is found
_MASK_GROWTH_RADII = 0.3  # how far from the marker's colour a centre may lie
_RING_GAP_PX = 1.2  # to each side of the outline, to be clear of its blur
_MIN_INNER_RADII = 0.5  # keeps a tiny ball's inner ring from shrinking to a point
_FIRST_SEARCH_PX, _FIRST_SEARCH_RADII = 3.0, 0.6  # the lesser; further off lie other edges
_SECOND_SEARCH_PX = 1.5  # by then the circle is close
_GATES_RADII = (0.3, 0.18, 0.12)  # Tukey's gate closes, to shed a finger's edges
_MIN_GATE_PX = 0.7  # a narrower gate would shed true edges for their noise
_INLIER_GATES = 0.75  # an edge further out in the gate has too little weight to count as seen
_PEAK_SAMPLES = 3  # to each side of a peak, which its blur covers

_U, _V, _RADIUS = range(3)  # the entries of a circle; an edge has the first two
_RHS = 3  # the column of g in the normal equations [H | g]
_INNER_U, _INNER_V, _OUTER_U, _OUTER_V = range(4)  # the rows of a ring
_IN_MASK, _CHANGE = 3, 4  # the columns of a ray's samples, after blue, green and red


def fit_circle(
    bgr: np.ndarray, mask: np.ndarray, radii_px: list[float]
) -> tuple[np.ndarray, float]:
    """The likeliest circle (u, v, radius) near one of these radii, and the share of it in view."""
    # A highlight or a finger may cover the centre itself.
    centers = cv2.dilate(
        mask, np.ones((2 * int(_MASK_GROWTH_RADII * radii_px[0]) + 1,) * 2, np.uint8)
    )
    score, *best = max((*_best_center(bgr, mask, centers, _ring(r)), r) for r in radii_px)
    circle = np.array(best, float)
    return circle, _refine(bgr, mask, circle) if score else 0.0


def _ring(radius_px: float) -> np.ndarray:
    """Rows of u and v just inside the outline, then u and v just outside it."""
    radii_px = [
        max(radius_px - _RING_GAP_PX, _MIN_INNER_RADII * radius_px),
        radius_px + _RING_GAP_PX,
    ]
    return np.rint(np.multiply.outer(radii_px, _HALF_THE_RAYS)).astype(np.int64).reshape(4, -1)


@kernel
def _best_center(
    bgr: np.ndarray, mask: np.ndarray, centers: np.ndarray, ring: np.ndarray
) -> tuple[float, int, int]:
    """Score and centre of the ring that best has the marker's colour inside and another outside.

    Unlike a centroid, this stays put when the ball is partly hidden or meets its own colour.
    Each ray of the ring, (4, rays), whose inner pixel is in the mask scores c / (c + half score),
    where c is the contrast between its two pixels.
    """
    margin, best = ring[_OUTER_U, 0], (0.0, 0, 0)
    for v in range(margin, len(mask) - margin):
        for u in range(margin, len(mask) - margin):
            score = 0.0
            for ray in range(ring.shape[1] if centers[v, u] else 0):
                row, column = v + ring[_INNER_V, ray], u + ring[_INNER_U, ray]
                if mask[row, column]:
                    outer_row, outer_column = v + ring[_OUTER_V, ray], u + ring[_OUTER_U, ray]
                    contrast = 0.0
                    for channel in range(3):
                        outside = np.int32(bgr[outer_row, outer_column, channel])
                        contrast += float(abs(np.int32(bgr[row, column, channel]) - outside))
                    score += contrast / (contrast + _HALF_SCORE_CONTRAST)
            if score > best[0]:
                best = score, u, v
    return best


@kernel
def _refine(bgr: np.ndarray, mask: np.ndarray, circle: np.ndarray) -> float:
    """Move the circle onto the outline, in place, and return the share of edges that lie on it."""
    prior_px, edges, inlier_share = circle[_RADIUS], np.empty((_RAYS, 2)), 0.0
    for search_px in (min(_FIRST_SEARCH_PX, _FIRST_SEARCH_RADII * prior_px), _SECOND_SEARCH_PX):
        for ray in range(_RAYS):
            along_px = _edge_along(bgr, mask, circle, ray, search_px)
            edges[ray, _U] = circle[_U] + along_px * _COS[ray]
            edges[ray, _V] = circle[_V] + along_px * _SIN[ray]
        for gate_radii in _GATES_RADII:
            inlier_share = _fit_step(
                edges, circle, prior_px, max(gate_radii * prior_px, _MIN_GATE_PX)
            )
    return inlier_share


@kernel
def _edge_along(
    bgr: np.ndarray, mask: np.ndarray, circle: np.ndarray, ray: int, search_px: float
) -> float:
    """How far out the colour changes fastest on leaving the marker's colour; NaN if it does not.

    The result is the centroid of the squared change in colour round its peak, in pixels.
    """
    pad = _PEAK_SAMPLES + 1
    count = int(2 * search_px / _STEP_PX) + 1 + 2 * pad
    first_px = circle[_RADIUS] - search_px - pad * _STEP_PX
    colors = np.empty((count, _CHANGE + 1))
    for index in range(count):
        along_px = max(first_px + index * _STEP_PX, 0.0)
        u, v = circle[_U] + along_px * _COS[ray], circle[_V] + along_px * _SIN[ray]
        if not (0 <= u < len(mask) - 1 and 0 <= v < len(mask) - 1):
            return np.nan
        _interpolate(bgr, u, v, colors[index])
        colors[index, _IN_MASK], colors[index, _CHANGE] = mask[int(v + 0.5), int(u + 0.5)], 0.0
    inside, change, peak = colors[:, _IN_MASK], colors[:, _CHANGE], 0
    for index in range(1, count - 1):
        for channel in range(3):
            change[index] += (colors[index + 1, channel] - colors[index - 1, channel]) ** 2
        if (
            pad <= index < count - pad
            and inside[index - _PEAK_SAMPLES]
            and change[index] > change[peak]
        ):
            peak = index
    if change[peak] < _FAINTEST_EDGE**2:
        return np.nan
    total = moment = 0.0
    for index in range(peak - _PEAK_SAMPLES, peak + _PEAK_SAMPLES + 1):
        total += change[index]
        moment += change[index] * index
    return first_px + _STEP_PX * moment / total


@kernel
def _interpolate(bgr: np.ndarray, u: float, v: float, color: np.ndarray) -> None:
    """Write the bilinear colour at (u, v) into the first three entries of `color`."""
    left, top = int(u), int(v)
    right_share, low_share = u - left, v - top
    for channel in range(3):
        upper = (1 - right_share) * bgr[top, left, channel]
        upper += right_share * bgr[top, left + 1, channel]
        lower = (1 - right_share) * bgr[top + 1, left, channel]
        lower += right_share * bgr[top + 1, left + 1, channel]
        color[channel] = (1 - low_share) * upper + low_share * lower


@kernel
def _fit_step(edges: np.ndarray, circle: np.ndarray, prior_px: float, gate_px: float) -> float:
    """One Gauss-Newton step with Tukey's weights; returns the share of edges on the circle.

    For each of the edges, (rays, 2), the residual is |edge - centre| - radius, and the Jacobian is
    the unit vector to the edge, then 1. A prior draws the radius towards `prior_px`.
    """
    equations, inliers = np.zeros((3, 4)), 0
    equations[_U, _U] = equations[_V, _V] = _CENTER_PRIOR_RAYS
    equations[_RADIUS, _RADIUS] = _RADIUS_PRIOR_RAYS
    equations[_RADIUS, _RHS] = _RADIUS_PRIOR_RAYS * (prior_px - circle[_RADIUS])
    for ray in range(len(edges)):
        du, dv = edges[ray, _U] - circle[_U], edges[ray, _V] - circle[_V]
        distance_px = np.sqrt(du * du + dv * dv)
        residual_px = distance_px - circle[_RADIUS]
        if abs(residual_px) < gate_px:
            inliers += abs(residual_px) < _INLIER_GATES * gate_px
            weight = (1 - (residual_px / gate_px) ** 2) ** 2
            terms = du / distance_px, dv / distance_px, 1.0, residual_px
            for row in range(3):
                for column in range(4):
                    equations[row, column] += weight * terms[row] * terms[column]
    _add_solution(equations, circle)
    return inliers / len(edges)


@kernel
def _add_solution(equations: np.ndarray, total: np.ndarray) -> None:
    """Add H^-1 g to `total`, by Gauss-Jordan elimination of a positive definite [H | g], (3, 4).

    np.linalg would add seconds of compiling, and LAPACK.
    """
    for pivot in range(3):
        for row in range(3):
            share = 0.0 if row == pivot else equations[row, pivot] / equations[pivot, pivot]
            for column in range(4):
                equations[row, column] -= share * equations[pivot, column]
    for row in range(3):
        total[row] += equations[row, _RHS] / equations[row, row]
