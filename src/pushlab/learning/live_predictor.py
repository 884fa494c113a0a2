"""Saved models applied to the present moment: what the box is doing, and where it will end up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pushlab.columns import PLAN_COLUMNS, RADIUS, SIDES
from pushlab.data import Rig
from pushlab.geometry import transform_points
from pushlab.motion.live import LiveState
from pushlab.rigs import SHAPE
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.shape import Shape
from pushlab.sizes import BOX_SIDE_M

if TYPE_CHECKING:
    from pushlab.learning.classify.model import MotionModel
    from pushlab.learning.outcome.model import OutcomeModel

NO_MOTION = "still"
STROKE_M = 0.05  # how far the marker is assumed to go on after the touch

_APPROACH_M = 0.1
_SLOWEST_M_S, _FASTEST_M_S = 0.01, 3.0  # a faster marker is a slip of its tracker


class Ghost(NamedTuple):
    """The box as it is expected to lie after the push."""

    source_from_box: np.ndarray
    shape: Shape  # upright
    result: str


def current_label(model: MotionModel, state: LiveState) -> tuple[str, float]:
    """The present motion's label, and the model's confidence in it."""
    if not state.sample:
        return NO_MOTION, 1.0
    answer = model.predict(state.sample)
    return str(answer["label"][0]), float(answer["confidence"][0])


class Forecaster:
    """Predicts while the marker approaches, and stands by the last prediction during the push."""

    def __init__(self, model: OutcomeModel, stroke_m: float = STROKE_M) -> None:
        self._model, self._stroke_m = model, stroke_m
        self._ghost: Ghost | None = None
        # A stroke high up, so that every kernel is loaded before the first real one.
        overhead = model.strokes({**dict.fromkeys(PLAN_COLUMNS, 0.0), "tip_z0": BOX_SIDE_M[1]})
        overhead.first_touch()
        model.predict_strokes(overhead)

    def update(self, state: LiveState, rig: Rig) -> Ghost | None:
        self._model.check_frame(rig.frame_id)
        if not state.touching:
            self._ghost = self._forecast(state, rig)
        return self._ghost

    def _forecast(self, state: LiveState, rig: Rig) -> Ghost | None:
        box, shape = state.source_from_box, state.shape
        marker, velocity = state.marker_in_source, state.marker_velocity_in_table
        if box is None or shape is None or marker is None or velocity is None:
            return None
        table_from_source = np.linalg.inv(state.source_from_table)
        table_from_box = table_from_source @ box
        tip = transform_points(table_from_source, marker)
        plan = self._plan(table_from_box, shape, tip, velocity, rig.marker_radius_m or 0.0)
        if plan is None:
            return None
        answer = {name: column[0] for name, column in self._model.predict(plan).items()}
        expected = _moved(table_from_box, shape, answer, answer["yaw1"] - plan["yaw0"])
        return Ghost(state.source_from_table @ expected, shape, str(answer["result"]))

    def _plan(
        self,
        table_from_box: np.ndarray,
        shape: Shape,
        tip: np.ndarray,
        velocity: np.ndarray,
        radius_m: float,
    ) -> dict[str, Any] | None:
        """The marker's present course as a row of the pushes table, if it leads into the box."""
        speed_m_s = np.hypot(*velocity[:2])
        height_m = tip[2] - _table_z_m(table_from_box, shape)
        if (
            not _SLOWEST_M_S <= speed_m_s <= _FASTEST_M_S
            or not 0 < height_m <= shape.size_m[2] + radius_m
        ):
            return None
        yaw = np.arctan2(table_from_box[1, 0], table_from_box[0, 0])
        stated = dict(zip(SIDES, shape.size_m)) if isinstance(shape, Cuboid) else {SHAPE: shape}

        def row(length_m: float) -> dict[str, Any]:
            end = tip[:2] + length_m * velocity[:2] / speed_m_s
            values = (*table_from_box[:2, 3], yaw, *tip[:2], *end, radius_m)
            plan = dict(zip((*PLAN_COLUMNS, RADIUS), values))
            return {**plan, **stated, "tip_z0": height_m, "speed": speed_m_s}

        touch_m = self._model.strokes(row(_APPROACH_M)).first_touch().travel_m[0]
        return row(touch_m + self._stroke_m) if 0 < touch_m < _APPROACH_M else None


def _table_z_m(table_from_box: np.ndarray, shape: Shape) -> float:
    """By the object's underside, so that an error in the table's plane does not matter."""
    return table_from_box[2, 3] + shape.footprint.middle_m - shape.footprint.height_m / 2


def _moved(
    table_from_box: np.ndarray, shape: Shape, answer: dict[str, Any], turn_rad: float
) -> np.ndarray:
    pose = table_from_box.copy()
    pose[:3, :3] = Rotation.from_rotvec([0, 0, turn_rad]).as_matrix() @ pose[:3, :3]
    pose[:2, 3] = answer["x1"], answer["y1"]
    if answer["result"] == "toppled":
        travel = (pose[:3, 3] - table_from_box[:3, 3]) @ pose[:3, :3]
        axis = int(abs(travel[:2]).argmax())
        down = np.eye(3)[axis] * np.sign(travel[axis])
        hinge = np.cross((0, 0, 1), down)
        pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(hinge * np.pi / 2).as_matrix()
        pose[2, 3] = _table_z_m(table_from_box, shape) + shape.reach_m(down)
    return pose
