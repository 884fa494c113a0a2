"""How a person pushes: where the box is put, and the stroke that a label's protocol asks for.

Only the contact's place and angle read the protocol. Placement, face, speed, length and grip are
drawn alike for every class, so that none of them gives the label away.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pushlab.labels import PROTOCOLS, Band, Protocol
from pushlab.shapes.footprint import Footprint
from pushlab.shapes.spots import can_come
from pushlab.simulation.scene import Scene

UP = np.array([0.0, 0.0, 1.0])

_SPEED_M_S = (0.02, 0.10)
_LENGTH_M = (0.04, 0.07)
_FREE_LENGTH_M = (-0.008, 0.08)  # below zero the stroke stops short of the box
_LONGEST_CONTACT_S = 1.9
_RUN_UP_S = 0.3
_PLACEMENT_M = (0.08, 0.05)
_IN_VIEW_RAD = 1.3  # between a face's normal and the way to the camera, seen from above
_SET_BACKS_M = np.arange(60) * 0.001
_NEAR_THE_TOP = PROTOCOLS["topple"].height[0]


class Stroke(NamedTuple):
    """A straight, level stroke of the marker's centre, in the table's frame."""

    start: np.ndarray
    end: np.ndarray
    speed_m_s: float
    outward: np.ndarray  # the way from the box, along which the marker comes in
    stick: np.ndarray  # the way from the marker to the hand


def draw_push(
    scene: Scene, protocol: Protocol, rng: np.random.Generator
) -> tuple[tuple[float, float, float], Stroke]:
    """Return the box's x, y and yaw, and the stroke."""
    center = scene.middle() + (*(rng.uniform(-1, 1, 2) * _PLACEMENT_M), 0.0)
    to_camera = unit(scene.resting_camera()[:3, 3] - center)
    if not scene.is_box:
        return _draw_on_outline(scene, protocol, center, to_camera, rng)
    footprint = scene.footprint
    faces = fellable_faces(scene) if protocol.flags else []
    spread_rad = np.pi if scene.arm else _IN_VIEW_RAD  # an arm knows where its hidden tool is
    yaw, face = _yaw_and_face(footprint, faces, to_camera, spread_rad, rng)
    outward = _level(yaw + footprint.bearings_rad[face])
    along = np.cross(UP, outward)
    stick = draw_stick(outward, to_camera, rng)
    speed_m_s, length_m = _pace(scene, protocol, rng)
    offset_m, angle = _aim(protocol, footprint.half_widths_m[face], scene.marker_radius_m, rng)
    touch = center + (footprint.depths_m[face] + scene.marker_radius_m) * outward + offset_m * along
    touch[2] = _height_m(scene, protocol, rng)
    heading = np.sin(angle) * along - np.cos(angle) * outward
    start = touch - (_RUN_UP_S * speed_m_s + 0.003 - min(length_m, 0.0)) * heading
    stroke = Stroke(start, touch + length_m * heading, speed_m_s, outward, stick)
    return (center[0], center[1], yaw), stroke


def _draw_on_outline(
    scene: Scene,
    protocol: Protocol,
    center: np.ndarray,
    to_camera: np.ndarray,
    rng: np.random.Generator,
) -> tuple[tuple[float, float, float], Stroke]:
    """As for a box, but here the offset that the protocol asks for also decides the face."""
    spread_rad = np.pi if scene.arm else _IN_VIEW_RAD
    bearing = np.arctan2(to_camera[1], to_camera[0]) + rng.uniform(-spread_rad, spread_rad)
    stick = draw_stick(_level(bearing), to_camera, rng)
    speed_m_s, length_m = _pace(scene, protocol, rng)
    height_m = _height_m(scene, protocol, rng)
    spot, angle = _spot_and_angle(scene, protocol, rng)
    x, y, yaw = centered_at(scene, center, bearing - np.angle(-spot.inward))
    place = complex(x, y) + complex(*spot.places) * np.exp(1j * yaw)
    heading = _level(bearing + np.pi + angle)
    touch = np.array([place.real, place.imag, height_m])
    start = touch - (_RUN_UP_S * speed_m_s + 0.003 - min(length_m, 0.0)) * heading
    length_m += _set_back_m(scene, spot, angle, height_m)
    return (x, y, yaw), Stroke(start, touch + length_m * heading, speed_m_s, _level(bearing), stick)


def centered_at(scene: Scene, center: np.ndarray, yaw: float) -> tuple[float, float, float]:
    """The x, y and yaw at which the object has its centroid over a point."""
    origin = complex(*center[:2]) - complex(*scene.footprint.centroid) * np.exp(1j * yaw)
    return origin.real, origin.imag, yaw


def _spot_and_angle(
    scene: Scene, protocol: Protocol, rng: np.random.Generator
) -> tuple[Any, float]:
    _, angle = _aim(protocol, 0.0, 0.0, rng)
    spots = scene.spots.within(_aimed(protocol.offset) if protocol.flags else protocol.offset)
    open_to = can_come(
        scene.footprint, spots, spots.inward * np.exp(1j * angle), scene.marker_radius_m
    )
    fellable = np.isin(spots.faces, fellable_faces(scene) if protocol.flags else [])
    merits = 2 * open_to + fellable
    return spots.where(rng.choice(np.flatnonzero(merits == merits.max()))), angle


def _set_back_m(scene: Scene, spot: Any, angle: float, height_m: float) -> float:
    """How much further the marker must go where, at its height, the shape is within its outline."""
    footprint, heading = scene.footprint, spot.inward * np.exp(1j * angle)
    start = np.append(spot.places, footprint.middle_m - footprint.height_m / 2 + height_m)
    path = start + np.outer(_SET_BACKS_M, (heading.real, heading.imag, 0.0))
    return _SET_BACKS_M[
        np.argmax(scene.stance.shape.distance_m(path) < scene.marker_radius_m + 1e-4)
    ]


def draw_stick(outward: np.ndarray, to_camera: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A grip that keeps the hand out of the box, and off the camera's line to the marker."""
    bearings = np.arctan2(outward[1], outward[0]) + rng.uniform(-1.0, 1.0, 40)
    rises = rng.uniform(0.6, 1.25, (40, 1))
    sticks = np.cos(rises) * _level(bearings) + np.sin(rises) * UP
    hiding = np.maximum(sticks @ to_camera, np.cos(0.6))
    return sticks[np.argmin(hiding + (sticks @ outward < 0.3))]


def fellable_faces(scene: Scene) -> list[int]:
    """The faces where a push near the top tips the box over."""
    table, marker = scene.table_friction, scene.marker_friction
    # The marker's friction holds the rising face down, which adds to the box's steadiness.
    deepest_m = _NEAR_THE_TOP * scene.size_m[2] * 2 * table / (1 + table * marker)
    return np.flatnonzero(_spans_m(scene.footprint) < deepest_m).tolist()


def _spans_m(footprint: Footprint) -> np.ndarray:
    """For each face, twice the way from the centroid to the far edge, over which it would tip."""
    beyond_m = footprint.face_from_upright[:, 0, :2] @ (footprint.vertices - footprint.centroid).T
    return 2 * beyond_m.max(axis=1)


def low_heights_m(scene: Scene) -> Band:
    """Where a person pushes to slide the box: clear of the table, and too low to tip it."""
    lowest_m = min(scene.marker_radius_m + 0.003, 0.55 * scene.size_m[2])
    steady_m = 0.35 * min(scene.size_m[:2]) / scene.table_friction
    highest_m = max(min(0.55 * scene.size_m[2], steady_m), lowest_m)
    return max(lowest_m, 0.6 * highest_m), highest_m


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def _level(bearing: float | np.ndarray) -> np.ndarray:
    return np.stack([np.cos(bearing), np.sin(bearing), np.zeros_like(bearing)], axis=-1)


def _yaw_and_face(
    footprint: Footprint,
    faces: list[int],
    to_camera: np.ndarray,
    spread_rad: float,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """Turn the box so that one of these faces, or of all, looks within a spread of the camera."""
    round_the_box = np.argsort(footprint.bearings_rad)
    face = int(rng.choice([each for each in round_the_box if each in faces or not faces]))
    bearing = np.arctan2(to_camera[1], to_camera[0]) + rng.uniform(-spread_rad, spread_rad)
    return bearing - footprint.bearings_rad[face], face


def _pace(scene: Scene, protocol: Protocol, rng: np.random.Generator) -> tuple[float, float]:
    """Speed, and length from the first touch. Every class goes far enough to fell a tall box."""
    needed_m = _felling_length_m(scene) if protocol.flags else 0.0
    speed_m_s = rng.uniform(max(_SPEED_M_S[0], needed_m / _LONGEST_CONTACT_S), _SPEED_M_S[1])
    length_m = rng.uniform(*(_LENGTH_M if protocol.flags else _FREE_LENGTH_M))
    length_m = min(length_m, speed_m_s * _LONGEST_CONTACT_S)
    return speed_m_s, max(length_m, needed_m) if needed_m else length_m


def _felling_length_m(scene: Scene) -> float:
    """How far a push near the top must go to carry the box past its balance; 0 if none can."""
    depth_m = _spans_m(scene.footprint)[fellable_faces(scene)].max(initial=0.0)
    return min(1.05 * depth_m, 0.95 * _SPEED_M_S[1] * _LONGEST_CONTACT_S)


def _aim(
    protocol: Protocol, half_width_m: float, radius_m: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The signed distance from the face's middle, and the signed angle to its normal."""
    side, (least, most) = rng.choice((-1.0, 1.0)), protocol.angle_rad
    if not protocol.flags:
        # Past the edge the marker grazes the corner, and then misses.
        reach_m = protocol.offset[1] * half_width_m + 1.5 * radius_m
        return side * rng.uniform(0, reach_m), rng.triangular(-most, 0, most)
    offset_m = side * half_width_m * _inside(protocol.offset, rng)
    if least:
        return offset_m, -side * _inside(protocol.angle_rad, rng)  # towards the longer run of face
    return offset_m, float(np.clip(rng.normal(0, most / 7), -most / 2, most / 2))


def _height_m(scene: Scene, protocol: Protocol, rng: np.random.Generator) -> float:
    low_m, high_m = low_heights_m(scene)
    if protocol.height[0]:
        return scene.size_m[2] * _inside(protocol.height, rng)
    if not protocol.flags:
        high_m = max(high_m, 0.95 * protocol.height[1] * scene.size_m[2])
    return rng.uniform(low_m, high_m)


def _inside(band: Band, rng: np.random.Generator) -> float:
    return rng.uniform(*_aimed(band))


def _aimed(band: Band) -> Band:
    """A person aims clear of a band's ends, so that tremor does not carry the touch out of it."""
    low, high = band
    margin = 0.2 * (high - low)
    return low + margin if low else 0.0, high - margin
