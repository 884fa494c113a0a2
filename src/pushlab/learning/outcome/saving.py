"""An outcome model as plain data, and back."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from pushlab import sizes
from pushlab.learning import fingerprints
from pushlab.learning.outcome import quartic
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.contexts import CONTEXT_WIDTH, CONTEXTS
from pushlab.learning.outcome.correction import NO_MAPS, Correction
from pushlab.learning.outcome.effects import (
    COLUMNS,
    EFFECT_OF_LEARNABLE_COLUMN,
    EFFECTS,
    LEARNABLE_EFFECTS,
)
from pushlab.learning.outcome.impulses import Material
from pushlab.learning.outcome.maps import MAPS, NODES
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.parameters import NAMES
from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.support import Support
from pushlab.learning.outcome.tipping import Tipping
from pushlab.learning.outcome.uncertainty import Uncertainty
from pushlab.rigs import Z_UP
from pushlab.shapes.saving import shape_from_json, shape_json

_SUPPORT_SHAPES = {
    "points": (-1, 2, CONTEXT_WIDTH),
    "longest_m": (),
    "mixed": (),
}  # the others are pairs

# What version 1 called each of the prior's parameters.
_VERSION_1_NAMES = {
    "log_limit_radius": "spin",
    "log_marker_friction": "grip",
    "friction_center_x": "center_x",
    "friction_center_y": "center_y",
    "box_anisotropy_cos": "box_grain_a",
    "box_anisotropy_sin": "box_grain_b",
    "table_anisotropy_cos": "table_grain_a",
    "table_anisotropy_sin": "table_grain_b",
    "marker_offset_x_m": "tip_x",
    "marker_offset_y_m": "tip_y",
    "outline_offset_x_m": "origin_x",
    "outline_offset_y_m": "origin_y",
    "outline_offset_rad": "origin_yaw",
    "extra_half_length_m": "length",
    "extra_half_width_m": "width",
    "bulge": "bulge",
}

# Version 1 lacks the last of the learnable effects, which come before the tracker's.
_VERSION_1_EFFECTS, _VERSION_1_COLUMNS = 16, 21

# The constants that version 1 was fitted with and did not store. They never change.
_VERSION_1_CONSTANTS = {
    "spreads": (0.4, 0.7, 0.1, 0.1, *[0.07] * 4, *[0.002] * 4, 0.02, 0.001, 0.001, 0.4),
    "typical_marker_friction": 0.3,
    "max_bulge": 1.4,
    "min_compliance": 0.1,
    "steps_per_gyration": 16,
    "step_order": 1,
    "max_steps": 2000,
    "catch_up": 4,
    "steady_share": 0.4,
    "usual_speed_m_s": 0.06,
    "min_speed_m_s": 0.025,
    "max_speed_m_s": 0.2,
    "min_radius_m": 0.001,
    "step_s": 0.01,
    "sweeps": 4,
    "settling_steps": 80,
    "resting_lean": 0.02,
    "resting_speed_m_s": 1e-5**0.5,
    "fallen_lean": 1.15,
    "falling_lean": 0.95,
    "lean_scale": 0.06,
    "yaw_arm": 0.8,
    "jacobian_step": 0.7,
    "varied_steps_per_gyration": 16,
    "deviations": (0.5, 0.6, 1, 1, 1, 1, 1, 1, 0.15, 0.15),
    "drift_per_metre": 0.015,
    "leaning_drift": 6,
    "rocking_m": 0.02,
    "tracker_m": 0.0003,
    "straight_rad": 0.02,
    "place_length": 0.6,
    "contact_length": 0.45,
    "fine_angle_rad": 0.5,
    "contact_angle_rad": 0.5,
    "path_angle_rad": 0.7,
    "broad_angle_rad": 0.8,
}


def to_data(model: OutcomeModel) -> dict[str, Any]:
    return {
        "shape": shape_json(model.shape),
        "up": model.up,
        "marker_radius_m": model.marker_radius_m,
        "frame_id": model.frame_id,
        "tip_height_m": model.tip_height_m,
        "overlap_m": model.overlap_m,
        "silhouette": shape_json(model.silhouette),
        "sliced": model.sliced,
        "sees_turns": model.sees_turns,
        "pushes": model.pushes,
        "constants": model.prior.constants._asdict(),
        "prior": dict(zip(NAMES, model.prior.parameters)),
        "quartic": model.prior.parameters[len(NAMES) :],
        "precision": model.prior.known_precision,
        "prior_noise_m": model.prior.noise_m,
        "material": model.tipping.material._asdict(),
        **asdict(model.correction),
        **asdict(model.uncertainty),
        "support": model.support and asdict(model.support),
        "noise_floor": model.noise_floor,
        "fingerprints": model.fingerprints,
    }


def from_version_1(data: dict[str, Any]) -> dict[str, Any]:
    """It does not say what its pushes covered, so it answers everywhere as it always did."""
    weights = _array(data["weights"], CONTEXTS, -1, _VERSION_1_COLUMNS)
    variances = _array(data["variances"], _VERSION_1_EFFECTS)
    return {
        **data,
        **NO_MAPS,
        "weights": _widened(weights, COLUMNS, COLUMNS - len(EFFECT_OF_LEARNABLE_COLUMN)),
        "variances": _widened(variances, EFFECTS, EFFECTS - LEARNABLE_EFFECTS),
        "shape": {"kind": "box", "size_m": data["box_size_m"]},
        "up": Z_UP,
        "quartic": [],
        "precision": data["pushes"] * np.eye(len(NAMES)),  # less than they told, to be safe
        "prior_noise_m": 0.0,
        "silhouette": None,
        "sliced": False,
        "sees_turns": True,
        "frame_id": "",
        "prior": {name: data["prior"][old] for name, old in _VERSION_1_NAMES.items()},
        "material": Material(*_array(data["material"], len(Material._fields)))._asdict(),
        "overlap_m": data["marker_radius_m"],
        "constants": {**Constants()._asdict(), **_VERSION_1_CONSTANTS},
        "support": None,
        "fingerprints": [],
    }


def _widened(values: np.ndarray, width: int, last: int) -> np.ndarray:
    """Put zeros before the `last` values of the final axis, until it is `width` long."""
    return np.insert(values, [-last] * (width - values.shape[-1]), 0, axis=-1)


def from_data(data: dict[str, Any]) -> OutcomeModel:
    """The reverse of to_data. Damaged data raises one of the errors of checking_payload."""
    shape, (x, y, z) = shape_from_json(data["shape"]), _array(data["up"], 3).tolist()
    radius_m = sizes.marker_radius_m(data["marker_radius_m"])
    if shape is None or radius_m is None or not (x or y or z):
        raise ValueError("no rig")
    constants = _constants(data["constants"])
    material = Material(*(float(_array(data["material"][name])) for name in Material._fields))
    anchors = _array(data["anchors"], -1, CONTEXTS, CONTEXT_WIDTH)
    weights = _array(data["weights"], CONTEXTS, len(anchors), COLUMNS)
    grids, maps = _array(data["grids"], MAPS, 3), _array(data["maps"], MAPS, NODES)
    if not (grids[:, 2] > 0).all():
        raise ValueError("a grid has no spacing")
    return OutcomeModel(
        shape=shape,
        up=(x, y, z),
        marker_radius_m=radius_m,
        frame_id=str(data["frame_id"]),
        tip_height_m=float(_array(data["tip_height_m"])),
        overlap_m=float(_array(data["overlap_m"])),
        silhouette=shape_from_json(data["silhouette"]),
        sliced=bool(data["sliced"]),
        sees_turns=bool(data["sees_turns"]),
        pushes=int(data["pushes"]),
        prior=_prior(data, constants),
        tipping=Tipping(material, constants),
        correction=Correction(anchors, weights, grids, maps),
        uncertainty=Uncertainty(_array(data["variances"], EFFECTS), _array(data["sigmas"], 2)),
        support=_support(data["support"]) if data["support"] else None,
        noise_floor=_array(data["noise_floor"], 2),
        fingerprints=fingerprints.from_data(data["fingerprints"]),
    )


def _prior(data: dict[str, Any], constants: Constants) -> Prior:
    count = len(NAMES) + quartic.TERMS * bool(data["quartic"])
    parameters = _array([*(data["prior"][name] for name in NAMES), *data["quartic"]], count)
    precision = _array(data["precision"], count, count)
    np.linalg.cholesky(precision)  # its error is a ValueError
    return Prior(parameters, constants, precision, float(_array(data["prior_noise_m"])))


def _constants(data: dict[str, Any]) -> Constants:
    arrays = [_array(data[name], *np.shape(usual)) for name, usual in Constants()._asdict().items()]
    if not all((each > 0).all() for each in arrays):
        raise ValueError("a constant is not above 0")
    return Constants(*(tuple(each.tolist()) if each.ndim else float(each) for each in arrays))  # type: ignore[arg-type]


def _support(data: dict[str, Any]) -> Support:
    names = (each.name for each in fields(Support))
    return Support(*(_array(data[name], *_SUPPORT_SHAPES.get(name, (2,))) for name in names))


def _array(values: Any, *shape: int) -> np.ndarray:
    array = np.array(values, dtype=float).reshape(shape)
    if not array.size or not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array
