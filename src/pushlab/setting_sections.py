"""Each section of the settings, with every value's type and limits.

config/ gives the defaults and says what each setting means. A section checks itself when it is
made, so code that is handed one can rely on it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import PurePath
from typing import Any, ClassVar

from pushlab import colors, sizes
from pushlab.errors import PushlabError
from pushlab.setting_values import (
    Reader,
    count,
    frame_name,
    number,
    numbers,
    one_of,
    optional,
    text,
    truth,
    within,
)
from pushlab.shapes.cuboid import cuboid_of
from pushlab.shapes.shape import Shape
from pushlab.sizes import Size

UP_AXES = ("x", "y", "z", "-x", "-y", "-z")
SCAN = "scan"
MARKER_SHAPES = ("ball", "rod")

SIMULATED_SIDE_M = (0.01, 0.5)
AREA_SIDE_M = (0.02, 5.0)  # a longer side was not given in metres


def read_by(reader: Reader) -> Any:
    return field(metadata={"reader": reader})


def _box_size(value: Any, name: str) -> Size | None:
    return sizes.box_size_m(numbers(value, name))


def _shape_name(value: Any, name: str) -> str:
    typed = text(str(value) if isinstance(value, PurePath) else value, name).strip()
    return SCAN if typed.lower() == SCAN else typed


def _height(value: Any, name: str) -> float:
    return sizes.side_m(number(value, name), "the shape's height")


def _cylinder_size(value: Any, name: str) -> tuple[float, float]:
    return sizes.cylinder_size_m(numbers(value, name))


def _marker_radius(value: Any, name: str) -> float | None:
    return sizes.marker_radius_m(number(value, name))


def _simulated_box_size(value: Any, name: str) -> tuple[float, ...]:
    return tuple(within(*SIMULATED_SIDE_M)(side, name) for side in _box_size(value, name) or ())


def _mass_offset(value: Any, name: str) -> tuple[float, ...]:
    shares = numbers(value, name)
    if len(shares) != 2 or max(map(abs, shares)) >= 0.5:
        raise PushlabError(f"setting {name} must be two shares between -0.5 and 0.5")
    return shares


def _area(value: Any, name: str) -> tuple[float, ...]:
    """From any two opposite corners to the least and the greatest."""
    corners = numbers(value, name)
    xs, ys = sorted(corners[::2]), sorted(corners[1::2])
    least_m, most_m = AREA_SIDE_M
    if len(corners) != 4 or not all(least_m <= high - low <= most_m for low, high in (xs, ys)):
        raise PushlabError(
            f"setting {name} must be two opposite corners in metres, as x0 y0 x1 y1, "
            f"with sides of {least_m:g} to {most_m:g} m"
        )
    return xs[0], ys[0], xs[1], ys[1]


def _intrinsics(value: Any, name: str) -> tuple[float, ...]:
    pixels = numbers(value, name)
    if len(pixels) != 4 or min(pixels[:2]) < 1:
        raise PushlabError(f"setting {name} must be [fx, fy, cx, cy] in pixels")
    return pixels


def _offset(value: Any, name: str) -> tuple[float, ...]:
    offset_m = numbers(value, name)
    if len(offset_m) != 3 or max(map(abs, offset_m)) > sizes.BOX_SIDE_M[1]:
        raise PushlabError(f"setting {name} must be x y z in metres")
    return offset_m


@dataclass(frozen=True)
class Section:
    section: ClassVar[str]

    def __post_init__(self) -> None:
        for each in fields(self):
            value = each.metadata["reader"](getattr(self, each.name), f"{self.section}.{each.name}")
            object.__setattr__(self, each.name, value)  # how a frozen dataclass sets itself up


@dataclass(frozen=True)
class BoxSettings(Section):
    section = "box"

    size_m: Size | None = read_by(optional(_box_size))
    shape: str | None = read_by(optional(_shape_name))
    height_m: float | None = read_by(optional(_height))
    cylinder_m: tuple[float, float] | None = read_by(optional(_cylinder_size))
    pick: int = read_by(count(1000))
    tracked: bool = read_by(truth)

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(each is not None for each in (self.size_m, self.shape, self.cylinder_m)) > 1:
            raise PushlabError("a box, a shape and a cylinder each describe the object; give one")

    @property
    def is_scanned(self) -> bool:
        return self.shape == SCAN

    @property
    def is_box(self) -> bool:
        """Whether the object is a box, of a size that is given or is to be measured."""
        return self.shape is None and self.cylinder_m is None

    @property
    def named(self) -> tuple[Any, ...]:
        """All that describes the object."""
        return self.size_m, self.shape, self.height_m, self.cylinder_m

    def given_shape(self) -> Shape | None:
        """None if it is to be measured or scanned."""
        from pushlab.shapes.cylinder import Cylinder
        from pushlab.shapes.files import load_shape

        if self.shape and not self.is_scanned:
            return load_shape(self.shape, self.height_m)
        if self.height_m is not None:
            raise PushlabError(
                "a height goes with an outline; add --shape FILE.csv, or leave it out"
            )
        return Cylinder(*self.cylinder_m) if self.cylinder_m else cuboid_of(self.size_m)


@dataclass(frozen=True)
class MarkerSettings(Section):
    section = "marker"

    color: str = read_by(text)
    hsv_low: tuple[float, ...] | None = read_by(optional(numbers))
    hsv_high: tuple[float, ...] | None = read_by(optional(numbers))
    radius_m: float | None = read_by(optional(_marker_radius))
    shape: str | None = read_by(optional(one_of(*MARKER_SHAPES)))
    origin_to_center_m: tuple[float, ...] = read_by(_offset)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.hsv_range()  # refuses a colour that makes none

    def hsv_range(self) -> tuple[colors.Hsv, colors.Hsv]:
        if self.hsv_low is None and self.hsv_high is None:
            return colors.named_range(self.color)
        return colors.checked_range(self.hsv_low, self.hsv_high)


@dataclass(frozen=True)
class CameraSettings(Section):
    section = "camera"

    intrinsics: tuple[float, ...] | None = read_by(optional(_intrinsics))
    depth_scale: float = read_by(within(1e-6, 1e6))
    depth_offset_s: float = read_by(number)
    trust_registration: bool = read_by(truth)
    trust_intrinsics: bool = read_by(truth)


@dataclass(frozen=True)
class BridgeSettings(Section):
    section = "bridge"

    frame_id: str = read_by(frame_name)
    latency_s: float = read_by(within(-5, 5))
    origin_to_center_m: tuple[float, ...] = read_by(_offset)
    drop_repeats: bool = read_by(truth)


@dataclass(frozen=True)
class TableSettings(Section):
    section = "table"

    frame_id: str = read_by(frame_name)
    up: str | None = read_by(optional(one_of(*UP_AXES)))


@dataclass(frozen=True)
class SamplingSettings(Section):
    section = "sampling"

    contact_m: float = read_by(within(0, 0.05))
    window_s: float | None = read_by(optional(within(0.01, 1)))
    max_gap_s: float = read_by(within(0.005, 1))
    min_speed_m_s: float = read_by(within(0, 0.5))
    box_delay_s: float = read_by(within(-1, 1))
    box_offset_m: tuple[float, ...] = read_by(_offset)


@dataclass(frozen=True)
class SteeringSettings(Section):
    section = "steering"

    area_m: tuple[float, ...] | None = read_by(optional(_area))
    speed_m_s: float = read_by(within(0.005, 1))
    explore: int | None = read_by(optional(count(1000)))
    within_m: float = read_by(within(0.0005, 0.5))
    within_rad: float = read_by(within(0.005, 3.2))
    height_m: float | None = read_by(optional(within(0.002, 0.5)))
    obstacles: bool = read_by(truth)
    patience_s: float = read_by(within(0.3, 3600))


@dataclass(frozen=True)
class SimulationSettings(Section):
    section = "simulation"

    box_size_m: Size = read_by(_simulated_box_size)
    shape: str | None = read_by(optional(_shape_name))
    height_m: float | None = read_by(optional(_height))
    textured: bool = read_by(truth)
    marker_radius_m: float = read_by(within(0.002, 0.05))
    box_mass_kg: float = read_by(within(0.005, 10))
    mass_offset: tuple[float, ...] = read_by(_mass_offset)
    table_friction: float = read_by(within(0.05, 2))
    marker_friction: float = read_by(within(0, 2))
    tremor_m: float = read_by(within(0, 0.003))
    hand_scale: float = read_by(within(0, 3))
    clutter: int = read_by(count(30))
    obstacles: int = read_by(count(6))
    scene_seed: int = read_by(count(2**32))
    camera_distance_m: float = read_by(within(0.55, 3))
    camera_elevation_rad: float = read_by(within(0.2, 1.5))
    camera_roll_rad: float = read_by(within(-0.8, 0.8))
    camera_sway_m: float = read_by(within(0, 0.2))
    depth_delay_s: float = read_by(within(0, 0.03))
    depth_sweep_period_s: float = read_by(within(0, 600))
    depth_erosion_px: int = read_by(count(20))
    blort_position_noise_m: float = read_by(within(0, 0.05))
    blort_angle_noise_rad: float = read_by(within(0, 0.35))
    blort_latency_s: float = read_by(within(0, 2))
    arm: bool = read_by(truth)
    arm_lag_s: float = read_by(within(0, 0.2))
    calibration_error_m: tuple[float, ...] = read_by(_offset)
