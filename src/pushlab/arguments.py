"""Checks on what a Python caller passes, so that a slip gives one line and not a traceback."""

from __future__ import annotations

import os
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Iterable, Sequence

import numpy as np

from pushlab import sizes
from pushlab.csvfile.given import GivenTable, is_table
from pushlab.data import Dataset, Rig
from pushlab.errors import PushlabError
from pushlab.shapes.cuboid import cuboid_of
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.shape import Shape

_RIG_KEYWORDS = ("box", "cylinder", "shape", "height", "marker_radius", "pool")
_PATH_TYPES = (str, os.PathLike)


def wrong(name: str, wanted: str, value: Any, fix: str) -> PushlabError:
    is_plain = value is None or isinstance(value, (Real, *_PATH_TYPES))
    given = f"{value!r:.60}" if is_plain else f"of the type {type(value).__name__}"
    return PushlabError(f"{name} must be {wanted}, and is {given}; {fix}")


def is_model(value: Any) -> bool:
    """By its class's own `task`, as importing both kinds of model would slow every call."""
    return type(value).__module__.startswith("pushlab.") and hasattr(type(value), "task")


def names_files(value: Any) -> bool:
    first = next(iter(value), None) if isinstance(value, (list, tuple)) else value
    return isinstance(first, _PATH_TYPES)


def path(value: Any) -> Path:
    if not isinstance(value, _PATH_TYPES) or "\0" in str(value):
        raise wrong("the path", "a file's name", value, "give a string or a Path")
    return Path(os.path.expanduser(value))


def seed(value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise wrong("the seed", "a whole number from 0 up", value, "leave it out, or give one")
    return int(value)


def truth(value: Any, name: str) -> bool:
    if not (isinstance(value, (Integral, np.bool_)) and value in (0, 1)):
        raise wrong(name, "True or False", value, "give one of those")
    return bool(value)


def check_keywords(given: Iterable[str]) -> None:
    if unknown := [name for name in given if name not in _RIG_KEYWORDS]:
        raise PushlabError(
            f"there is no argument {unknown[0]}=; those that describe data are "
            f"{', '.join(_RIG_KEYWORDS)}"
        )


def sources(given: Sequence[Any]) -> list[Path | GivenTable]:
    """The paths and tables among load_data's arguments, and in lists of them."""
    found = [each for value in given for each in (value if _is_list(value) else [value])]
    if given and not found:
        raise PushlabError("the list of paths is empty; name a file or folder")
    if sum(is_table(each) and all(np.isscalar(v) for _, v in each.items()) for each in found) > 1:
        raise PushlabError("these are single rows; make one table of them with pandas.DataFrame")
    names = [f"table {n + 1}" for n in range(len(found))] if len(found) > 1 else ["the table"]
    return list(map(_source, found, names))


def _is_list(value: Any) -> bool:
    is_one = isinstance(value, (*_PATH_TYPES, bytes)) or getattr(value, "ndim", 1) != 1
    is_column = hasattr(value, "name") and hasattr(value, "ndim")  # a Series of paths
    return isinstance(value, Iterable) and not is_one and (is_column or not is_table(value))


def _source(value: Any, name: str) -> Path | GivenTable:
    if is_table(value):
        return GivenTable(value, name)
    if isinstance(value, _PATH_TYPES):
        return path(value)
    fix = "give sizes by keyword, as box=, and an array as a DataFrame with named columns"
    if isinstance(value, Dataset):
        fix = "it is loaded already; to pool data sets, load their files together"
    raise wrong("each source", "a path, a DataFrame or a dict of columns", value, fix)


def rig(box: Any, cylinder: Any, shape: Any, height: Any, marker_radius: Any) -> Rig:
    if isinstance(shape, os.PathLike):
        shape = path(shape)
    if not (shape is None or isinstance(shape, (str, Path, Shape))):
        raise wrong("shape", "the name of a mesh or an outline's CSV", shape, "save it as one")
    sides_m, can_m = _lengths_m(box, "box", 3), _lengths_m(cylinder, "cylinder", 2)
    body = _shape(sides_m, can_m, shape, _length_m(height, "height"))
    return Rig(body, sizes.marker_radius_m(_length_m(marker_radius, "marker_radius")))


def _shape(
    box: list[float] | None,
    cylinder: list[float] | None,
    shape: str | Path | Shape | None,
    height_m: float | None,
) -> Shape | None:
    if sum(each is not None for each in (box, cylinder, shape)) > 1:
        raise PushlabError("box, cylinder and shape each say what was pushed; give only one")
    if shape == "scan":
        raise PushlabError("only a camera can scan; leave out shape=, as a recording holds its own")
    if isinstance(shape, (str, Path)):
        from pushlab.shapes.files import load_shape

        return load_shape(shape, height_m)
    if height_m is not None:
        raise PushlabError("a height is for an outline's file; give that as shape=, or no height")
    if cylinder is not None:
        return Cylinder(*sizes.cylinder_size_m(cylinder))
    return shape if box is None else cuboid_of(sizes.box_size_m(box))


def _length_m(value: Any, name: str) -> float | None:
    if not (value is None or isinstance(value, Real)):
        raise wrong(name, "a number", value, "give it in metres")
    return None if value is None else float(value)


def _lengths_m(value: Any, name: str, count: int) -> list[float] | None:
    if value is None:
        return None
    with suppress(TypeError, ValueError):
        if _is_list(value):
            return [float(each) for each in value]
    raise wrong(name, f"{count} numbers", value, "give a tuple of them, in metres")
