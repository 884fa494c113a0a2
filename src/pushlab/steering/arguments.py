"""Checks on what a user gives the pilot or `suggest`."""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np
import shapely
from shapely.geometry import Polygon

from pushlab import rigs, units
from pushlab.errors import PushlabError

MAX_OBSTACLES, MAX_CORNERS = 100, 2000  # the second is of all together
EVERYWHERE = (complex(-np.inf, -np.inf), complex(np.inf, np.inf))


def finite(values: Any, shape: tuple[int, ...], demand: str) -> np.ndarray:
    """As an array of that shape, in which -1 stands for any size."""
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise PushlabError(demand) from None
    fits = array.ndim == len(shape) and all(n in (-1, m) for n, m in zip(shape, array.shape))
    if not (fits and np.isfinite(array).all()):
        raise PushlabError(demand)
    return array


def seen_pose(pose: Any) -> np.ndarray:
    return finite(
        pose, (3,), "the pose must be three numbers: x and y in metres, and yaw in radians"
    )


def seen_tip(tip: Any) -> complex:
    return complex(*finite(tip, (2,), "the tip must be two numbers: x and y in metres"))


def between(value: Any, least: float, most: float, name: str, unit: str) -> float:
    demand = f"{name} must be a number from {least:g} to {most:g} {unit}, not {value!r}"
    if not least <= (number := float(finite(value, (), demand))) <= most:
        raise PushlabError(demand)
    return number


def tolerance(within: Any) -> tuple[float, float]:
    metres, radians = finite(
        within, (2,), "within must be two numbers: metres and radians"
    ).tolist()
    return (
        between(metres, 0.0001, 0.5, "within's distance", "metres"),
        between(radians, 0.001, np.inf, "within's angle", "radians"),
    )


def up_vector(up: Any) -> rigs.Vector:
    demand = "up must be three numbers, not all 0: the table's up in the shape's frame"
    vector = finite(rigs.Z_UP if up is None else up, (3,), demand)
    if not vector.any():
        raise PushlabError(demand)
    x, y, z = (vector / np.linalg.norm(vector)).tolist()
    return x, y, z


def area_corners(area: Any) -> tuple[complex, complex]:
    """The least and the greatest, from any two opposite ones as x0, y0, x1, y1."""
    if area is None:
        return EVERYWHERE
    corners = finite(area, (4,), "the area must be four numbers: x0, y0, x1 and y1 in metres")
    units.check_lengths(corners[None], "the area's corners", units.MAX_PLACE_M)
    low, high = np.sort(corners.reshape(2, 2), axis=0)
    units.check_travel(high - low, "the area")
    if (low == high).any():
        raise PushlabError("the area has no width; give two opposite corners as x0, y0, x1, y1")
    return complex(*low), complex(*high)


def obstacle_outlines(obstacles: Any) -> list[Polygon]:
    """Each is a shapely polygon or its (n, 2) corners. Holes count as solid."""
    obstacles = () if obstacles is None else obstacles
    if not isinstance(obstacles, Iterable):
        raise PushlabError("obstacles must be a list of outlines; put a single one in brackets")
    found = [_outline(each, number) for number, each in enumerate(obstacles, 1)]
    if len(found) > MAX_OBSTACLES or shapely.get_num_coordinates(found).sum() > MAX_CORNERS:
        raise PushlabError(
            f"there may be {MAX_OBSTACLES} obstacles with {MAX_CORNERS} corners in all; "
            "merge or simplify them"
        )
    return found


def _outline(obstacle: Any, number: int) -> Polygon:
    demand = f"obstacle {number} must be three or more x, y corners in metres, in order round it"
    given = obstacle.exterior.coords if isinstance(obstacle, Polygon) else obstacle
    corners = finite(given, (-1, 2), demand)
    if len(corners) < 3 or not (outline := Polygon(corners)).is_valid:
        raise PushlabError(demand)
    units.check_travel(np.ptp(corners, axis=0), f"obstacle {number}")
    return outline
