"""Things to push, made from a seed: blocks, cans, mugs and lumps. Each stands with its z up."""

from __future__ import annotations

from typing import Callable

import numpy as np

from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.prism import Prism
from pushlab.shapes.shape import Shape

_ROUND = 48  # faces round a mug
_LUMP_POINTS = 800


def tee(width_m: float = 0.16, stroke_m: float = 0.04, height_m: float = 0.04) -> Prism:
    """As long as it is wide. Its origin is the middle of its bounding box, not its centroid."""
    half_m, stem_m, under_m = width_m / 2, stroke_m / 2, width_m / 2 - stroke_m
    right = np.array([(stem_m, -half_m), (stem_m, under_m), (half_m, under_m), (half_m, half_m)])
    return Prism(np.concatenate([right, right[::-1] * (-1, 1)]), height_m)


def _tee(rng: np.random.Generator) -> Shape:
    return tee(*rng.uniform((0.12, 0.03, 0.025), (0.2, 0.05, 0.06)))


def _ell(rng: np.random.Generator) -> Shape:
    """Its origin is its outer corner."""
    x, y, stroke, height = rng.uniform((0.12, 0.08, 0.035, 0.03), (0.18, 0.13, 0.055, 0.07))
    return Prism([(0, 0), (x, 0), (x, stroke), (stroke, stroke), (stroke, y), (0, y)], height)


def _can(rng: np.random.Generator) -> Shape:
    return Cylinder(*rng.uniform((0.065, 0.035), (0.11, 0.11)))


def _prism(rng: np.random.Generator) -> Shape:
    """A polygon with one or two notches."""
    count = int(rng.integers(7, 11))
    bearings_rad = (np.arange(count) + rng.uniform(-0.25, 0.25, count)) * 2 * np.pi / count
    radii_m = rng.uniform(0.06, 0.09, count)
    radii_m[[0, count // 2][: rng.integers(1, 3)]] *= 0.45
    return Prism(_circle(bearings_rad) * radii_m[:, None], rng.uniform(0.03, 0.07))


def _mug(rng: np.random.Generator) -> Shape:
    """A hollow cup, and a handle that runs into it. Its origin is the middle of its base."""
    radius_m, height_m, wall_m = *rng.uniform((0.038, 0.075), (0.048, 0.105)), 0.005
    foot_m, inner_m = radius_m * rng.uniform(0.85, 1), radius_m - wall_m
    outside = [(0, 0), (foot_m, 0), (radius_m, height_m)]
    inside = [(inner_m, height_m), (foot_m - wall_m, wall_m), (0, wall_m)]
    around = _circle(np.arange(_ROUND) * 2 * np.pi / _ROUND)
    cup = [np.c_[r * around, np.full(_ROUND, z)] for r, z in outside + inside]
    section = _circle(np.arange(10) * 2 * np.pi / 10) * 0.006
    handle = []
    for out, up in _circle(np.linspace(-np.pi / 2, np.pi / 2, 13)):
        bend_m = 0.3 * height_m + section[:, 1]
        x, z = (foot_m + radius_m) / 2 - wall_m / 2 + bend_m * out, height_m / 2 + bend_m * up
        handle.append(np.c_[x, section[:, 0], z])
    return _lofted(np.array(cup), np.array(handle))


def _lump(rng: np.random.Generator) -> Shape:
    """An ellipsoid with bumps and dents, cut flat underneath."""
    from scipy.spatial import ConvexHull

    from pushlab.shapes.surfaces import wound_outwards

    steps = np.arange(_LUMP_POINTS) + 0.5
    z = 1 - 2 * steps / _LUMP_POINTS  # a Fibonacci spiral covers the sphere evenly
    ways = np.c_[_circle(np.pi * (1 + 5**0.5) * steps) * np.sqrt(1 - z * z)[:, None], z]
    waves = np.sin(ways @ rng.normal(0, 3, (3, 6)) + rng.uniform(0, 2 * np.pi, 6))
    half_m = rng.uniform((0.06, 0.045, 0.035), (0.09, 0.065, 0.05))
    vertices = ways * half_m * (1 + 0.08 * waves.sum(axis=1, keepdims=True))
    vertices[:, 2] = np.maximum(vertices[:, 2], -0.4 * half_m[2])
    return Mesh(vertices, wound_outwards(vertices, ConvexHull(ways).simplices))


KINDS: dict[str, Callable[[np.random.Generator], Shape]] = {
    "tee": _tee,
    "ell": _ell,
    "can": _can,
    "mug": _mug,
    "prism": _prism,
    "lump": _lump,
}


def varied_shape(seed: int, kind: str | None = None) -> Shape:
    """Seeds that follow each other go through all the kinds."""
    return KINDS[kind or list(KINDS)[seed % len(KINDS)]](np.random.default_rng([seed, 4]))


def is_textured(seed: int) -> bool:
    """For a set of varied shapes, in which each kind is printed and plain in turn."""
    return (seed + seed // len(KINDS)) % 2 == 0


def _circle(angles_rad: np.ndarray) -> np.ndarray:
    return np.c_[np.cos(angles_rad), np.sin(angles_rad)]


def _lofted(*parts: np.ndarray) -> Mesh:
    """A skin over each part's (rings, points, 3) loops."""
    from pushlab.shapes.surfaces import welded, wound_outwards

    corners = []
    for rings in parts:
        a, b = rings[:-1], np.roll(rings[:-1], -1, axis=1)
        c, d = np.roll(rings[1:], -1, axis=1), rings[1:]
        corners.append(np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3))
    points = np.concatenate(corners)
    vertices, triangles = welded(points, np.arange(len(points)).reshape(-1, 3))
    return Mesh(vertices, wound_outwards(vertices, triangles))
