"""The shape that a Python caller names."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence

import numpy as np

from pushlab import sizes
from pushlab.errors import PushlabError
from pushlab.setting_values import number, numbers
from pushlab.shapes.cuboid import cuboid_of
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.shape import Shape


def given_shape(
    box: Sequence[float] | None,
    cylinder: Sequence[float] | None,
    shape: str | Path | Shape | None,
    height: float | None,
) -> Shape | None:
    if sum(each is not None for each in (box, cylinder, shape)) > 1:
        raise PushlabError("box, cylinder and shape each say what was pushed; give only one")
    if shape == "scan":
        raise PushlabError("only a camera can scan; leave out shape=, as a recording holds its own")
    if isinstance(shape, (str, os.PathLike)):
        from pushlab.shapes.files import load_shape

        return load_shape(shape, None if height is None else number(height, "height"))
    if height is not None:
        raise PushlabError("a height is for an outline's file; give that as shape=, or no height")
    if cylinder is not None:
        return Cylinder(*sizes.cylinder_size_m(numbers(np.ravel(cylinder).tolist(), "cylinder")))
    if box is not None:
        return cuboid_of(sizes.box_size_m([float(side) for side in box]))
    if shape is not None and not isinstance(shape, Shape):
        raise PushlabError("shape must name a mesh or an outline's CSV; save it as one")
    return shape
