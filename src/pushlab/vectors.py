"""Vectors for kernels: tuples stay in registers, while small arrays would each be allocated."""

from __future__ import annotations

from typing import NamedTuple

from pushlab.jit import kernel


class Vector(NamedTuple):
    x: float
    y: float
    z: float


@kernel
def add(a: Vector, gain: float, b: Vector) -> Vector:
    """a + gain * b."""
    return Vector(a.x + gain * b.x, a.y + gain * b.y, a.z + gain * b.z)


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
