"""Blocks and cans in the object's way. They are free bodies, so whatever hits one moves it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.shape import Shape
from pushlab.simulation.scene import Scene
from pushlab.simulation.solid import text

_MASS_KG = 0.3
_SIZES_M = (0.04, 0.04, 0.04), (0.08, 0.06, 0.09)  # the least and the most; all under the wrist
_FROM_OBJECT_M = 0.22  # where they first stand: clear of a label's pushes
_FIRST_BEARING_RAD, _BEARING_STEP_RAD = 0.1, 0.55  # behind the object, which a scan then picks


class Obstacle(NamedTuple):
    name: str
    shape: Shape
    first_place: tuple[float, float, float]  # x, y and yaw

    def xml(self, group: int, rgba: str) -> str:
        half_m = np.array(self.shape.size_m) / 2
        kind, size = ("box", half_m) if isinstance(self.shape, Cuboid) else ("cylinder", half_m[1:])
        return f"""<body name="{self.name}"><freejoint name="{self.name}"/>
          <geom name="{self.name}" type="{kind}" size="{text(size)}" mass="{_MASS_KG}"
                group="{group}" rgba="{rgba}"/></body>"""


def draw_obstacles(scene: Scene) -> list[Obstacle]:
    """Blocks and cans in turn, which first stand to the left and right of the work area."""
    rng = np.random.default_rng([scene.scene_seed, 5])
    reach_m, drawn = _FROM_OBJECT_M + max(scene.size_m) / 2, []
    for number in range(scene.obstacles):
        length_m, width_m, height_m = rng.uniform(*_SIZES_M).tolist()
        is_can, side = number % 2, (-1) ** number
        shape = Cylinder(length_m, height_m) if is_can else Cuboid((length_m, width_m, height_m))
        bearing_rad = _FIRST_BEARING_RAD + _BEARING_STEP_RAD * (number // 2)
        x, y, _ = scene.middle() + reach_m * np.array(
            [side * np.cos(bearing_rad), np.sin(bearing_rad), 0]
        )
        drawn.append(Obstacle(f"obstacle{number}", shape, (x, y, rng.uniform(0, np.pi))))
    return drawn
