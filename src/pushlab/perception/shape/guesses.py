"""Rough poses of a known object in a thing: on each side that gives its height, at each heading."""

from __future__ import annotations

import numpy as np

from pushlab.geometry import table_from_source
from pushlab.perception.shape.blindness import all_turned
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.things import Thing

HEADINGS = 18  # a coarse fit turns further than half the gap between them
UP_DIRECTIONS = 300  # spread over the sphere
MIN_UP_APART_RAD, MAX_UPS = 0.4, 14  # more cost time, and are those on which it would not stay
HEIGHT_TOLERANCE_M, HEIGHT_TOLERANCE_SHARE = 0.01, 0.15  # a thin top gives no readings
SURFACE_POINTS = 400
STRAY_SHARE = 0.03  # of them, at each end, may be a scan's mistake or too thin to be read

_ABOUT_Z = np.eye(6)[5]


def some(points: np.ndarray, count: int) -> np.ndarray:
    return points[np.linspace(0, len(points) - 1, min(count, len(points))).astype(int)]


def guesses(plane: np.ndarray, model: Model, thing: Thing, last: np.ndarray | None) -> np.ndarray:
    """(n, 4, 4) poses on the table, each with the middle of what it shows on the thing's."""
    samples, surface = model.field.samples, some(model.field.surface, SURFACE_POINTS)
    ups = _ups(surface, known_ups(plane, model, last), thing.size_m[2])
    uprights = table_from_source(np.column_stack([ups, np.zeros(len(ups))]))[:, :3, :3]
    angles_rad = 2 * np.pi * np.arange(HEADINGS) / HEADINGS
    headings = all_turned(thing.camera_from_thing, _ABOUT_Z, angles_rad)
    rotations = headings[None, :, :3, :3] @ uprights[:, None]
    rotations, middle = rotations.reshape(-1, 3, 3), thing.points.mean(0)
    shown = np.maximum(-(middle @ rotations) @ samples[:, 3:].T, 1e-9)
    shown_middles = shown @ samples[:, :3] / shown.sum(1, keepdims=True)
    origins = middle - np.einsum("nij,nj->ni", rotations, shown_middles)[None]
    if model.scan:  # it may show a side that has no samples yet
        origins = np.stack(
            [origins[0], np.broadcast_to(thing.camera_from_thing[:3, 3], origins[0].shape)]
        )
    rises_m = np.repeat(-(ups @ surface.T).min(1), HEADINGS) - origins @ plane[:3] - plane[3]
    poses = np.tile(np.eye(4), (*origins.shape[:2], 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = rotations, origins + rises_m[..., None] * plane[:3]
    return poses.reshape(-1, 4, 4)


def known_ups(plane: np.ndarray, model: Model, last: np.ndarray | None) -> np.ndarray:
    """(n, 3), in the body's frame: of the faces that it rests on, and of its last pose."""
    lasts = [] if last is None else [plane[:3] @ last[:3, :3]]
    return np.reshape([*model.faces[:, :3], *lasts], (-1, 3))


def _ups(surface: np.ndarray, known: np.ndarray, height_m: float) -> np.ndarray:
    """Distinct ups that give it this height: the known ones, then those on which it sits lowest."""
    z = 1 - (2 * np.arange(UP_DIRECTIONS) + 1) / UP_DIRECTIONS  # Fibonacci's points on a sphere
    around = np.sqrt(1 - z * z) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(UP_DIRECTIONS))
    others = np.column_stack([around.real, around.imag, z])
    ups = np.vstack([known, others[np.argsort(-(others @ surface.T).min(1))]])
    tolerance_m = HEIGHT_TOLERANCE_M + HEIGHT_TOLERANCE_SHARE * height_m
    low_m, high_m = np.quantile(ups @ surface.T, (STRAY_SHARE, 1 - STRAY_SHARE), axis=1)
    tallest_m = np.ptp(ups @ surface.T, axis=1)
    ups = ups[(high_m - low_m - tolerance_m < height_m) & (height_m < tallest_m + tolerance_m)]
    chosen: list[np.ndarray] = []
    while len(ups) and len(chosen) < MAX_UPS:
        chosen.append(ups[0])
        ups = ups[ups @ ups[0] < np.cos(MIN_UP_APART_RAD)]
    return np.reshape(chosen, (-1, 3))
