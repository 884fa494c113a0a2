"""Maps of the table and of the object's base, which every pad that crosses them feels.

One bump in the table turns an object one way when it lies under the left end, and the other way
when under the right. So a map explains pushes at all the places and headings that cover a spot,
where a field over the object's place would have to learn each apart.

A map is a cubic B-spline on a square grid, with independent Gaussian coefficients. A stroke's
motion is linear in them.
"""

from __future__ import annotations

from typing import NamedTuple, Tuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.learning.outcome.pads import PADS, balanced, pad_loads
from pushlab.learning.outcome.strokes import Strokes, as_motions, planar


class _Map(NamedTuple):
    spacing: float  # the least between its nodes, in the pads' RMS distances from the centroid
    variance: float  # expected of a coefficient, which is a share of a pad's friction


# In the order in which models are saved.
_MAPS = {
    "table_height": _Map(1.1, 20.0),
    "table_friction": _Map(0.5, 0.05),
    "base_height": _Map(0.35, 2.0),
}
_SIDE = 14  # nodes along a grid; on a larger table they lie further apart
MAPS, NODES = len(_MAPS), _SIDE * _SIDE
MAP_GUESSES = np.array([each.variance for each in _MAPS.values()])
_STRAY_QUANTILE = 0.01  # a few pushes far from the rest must not coarsen a grid

_Shares = Tuple[float, float, float, float]


class Readings(NamedTuple):
    """What some strokes' pads feel. The object is taken half way along its motion."""

    on_table: np.ndarray  # (strokes, PADS)
    on_base: np.ndarray  # (strokes, PADS)
    to_friction: np.ndarray  # (strokes, 3, PADS): the motion, were a pad's friction doubled
    to_height: np.ndarray  # and were it to meet a bump that did as much: see pads.balanced

    def take(self, rows: np.ndarray | slice) -> Readings:
        return Readings(*(part[rows] for part in self))

    @property
    def by_map(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The points and responses of each of _MAPS."""
        return [
            (self.on_table, self.to_height),
            (self.on_table, self.to_friction),
            (self.on_base, self.to_height),
        ]


def readings_of(strokes: Strokes, motions: np.ndarray, per_drag: np.ndarray) -> Readings:
    """`per_drag` is the (strokes, 3, 3) change in motion for each part of a drag."""
    pads, half_turn = strokes.pads, np.exp(0.5j * motions[:, 2])
    twists = as_motions(planar(motions) / half_turn, motions[:, 2])
    to_friction = per_drag @ pad_loads(pads, twists, strokes.gyration_m)
    place = strokes.place + planar(motions) * strokes.heading / 2
    on_table = place[:, None] + pads * (strokes.heading * half_turn)[:, None]
    return Readings(on_table, pads, to_friction, balanced(to_friction, pads))


def saddle_jacobian(readings: Readings, gyration_m: np.ndarray) -> np.ndarray:
    """Return (strokes, 3, 2), for the table's heights x^2 - y^2 and 2xy round the object."""
    spokes = readings.on_table - readings.on_table.mean(axis=1, keepdims=True)
    heights = (spokes * spokes).view(float).reshape(-1, PADS, 2)
    return readings.to_height @ heights / gyration_m[:, None, None] ** 2


def grids_under(readings: Readings) -> np.ndarray:
    """Return (MAPS, 3): the x and y of each grid's middle, and its spacing in metres."""
    points = np.array([points for points, _ in readings.by_map])
    coordinates = np.stack([points.real, points.imag])
    low, high = np.quantile(coordinates, [_STRAY_QUANTILE, 1 - _STRAY_QUANTILE], axis=(2, 3))
    least_m = readings.on_base.std() * np.array([each.spacing for each in _MAPS.values()])
    spacing_m = np.maximum(least_m, (high - low).max(axis=0) / (_SIDE - 3))
    return np.column_stack([*(low + high) / 2, spacing_m])


def map_jacobians(readings: Readings, grids: np.ndarray) -> np.ndarray:
    """Return (MAPS, strokes, 3, NODES): the motion that a unit coefficient at each node causes."""
    return np.array([_jacobian(*each, grid) for each, grid in zip(readings.by_map, grids)])


def mapped_motions(readings: Readings, grids: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Return (strokes, 3): map_jacobians times the (MAPS, NODES) coefficients, but sooner."""
    each_map = zip(readings.by_map, grids, coefficients)
    return np.sum([_motions(*each, grid, own) for each, grid, own in each_map], axis=0)


@kernel
def _jacobian(points: np.ndarray, responses: np.ndarray, grid: np.ndarray) -> np.ndarray:
    jacobian = np.zeros((len(points), 3, NODES))
    for i in range(len(points)):
        for pad, point in enumerate(points[i]):
            corner, along_x, along_y = _reaching(point, grid)
            for row in range(4):
                for column in range(4):
                    node, share = corner + row * _SIDE + column, along_x[row] * along_y[column]
                    for axis in range(3):
                        jacobian[i, axis, node] += share * responses[i, axis, pad]
    return jacobian


@kernel
def _motions(
    points: np.ndarray, responses: np.ndarray, grid: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    motions = np.zeros((len(points), 3))
    for i in range(len(points)):
        for pad, point in enumerate(points[i]):
            corner, along_x, along_y = _reaching(point, grid)
            value = 0.0
            for row in range(4):
                for column in range(4):
                    node = corner + row * _SIDE + column
                    value += coefficients[node] * along_x[row] * along_y[column]
            for axis in range(3):
                motions[i, axis] += value * responses[i, axis, pad]
    return motions


@inner_kernel
def _reaching(point: complex, grid: np.ndarray) -> tuple[int, _Shares, _Shares]:
    """The first of the 4 x 4 nodes that reach a point, and their shares along x and along y."""
    row, along_x = _splines((point.real - grid[0]) / grid[2])
    column, along_y = _splines((point.imag - grid[1]) / grid[2])
    return row * _SIDE + column, along_x, along_y


@inner_kernel
def _splines(from_middle: float) -> tuple[int, _Shares]:
    """Along one axis. A place beyond the grid is taken at its rim."""
    place = from_middle + (_SIDE - 3) / 2
    place = min(place, _SIDE - 3.0) if place > 0 else 0.0
    first = min(int(place), _SIDE - 4)
    t, s = place - first, 1 + first - place
    return first, (s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6)
