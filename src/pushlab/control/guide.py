"""Where the marker is wished to be: first down to the table, then wherever the pilot says."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pushlab.control.landing import landing_place
from pushlab.control.limiter import Limiter
from pushlab.control.tabletop import MAX_LEAN_RAD, Tabletop
from pushlab.errors import PushlabError
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.setting_sections import SteeringSettings
from pushlab.shapes.shape import Shape
from pushlab.steering.pilot import Pilot

LANDED_M = 0.008  # above the wished height: a compliant arm gets no nearer
ABOVE_TABLE_M = 0.002  # the least gap under the marker

_THERE_M = 1e-4


class Guide:
    """Keeps one pilot, and what it has learnt, for as long as the object stands on one side."""

    def __init__(
        self,
        top: Tabletop,
        limiter: Limiter,
        steering: SteeringSettings,
        model: OutcomeModel | None,
        period_s: float,
    ) -> None:
        self._top, self._limiter, self._steering = top, limiter, steering
        self._model, self._period_s = model, period_s
        self._pilot: Pilot | None = None
        self.goal: np.ndarray | None = None  # the last, as x, y and yaw
        self.hindrance = ""
        self._pushes_before = 0
        self._up_in_body: np.ndarray  # these three are as the pilot was last told
        self._shape: Shape
        self._obstacles: list[np.ndarray] | None
        self._wish: np.ndarray | None = None  # the pilot's last, unless it is paused
        self._landing: np.ndarray | None = None
        self._is_down = False

    def aim(self, goal: np.ndarray) -> None:
        top = self._top
        if self._pilot is None or top.up_in_body @ self._up_in_body < np.cos(MAX_LEAN_RAD):
            self._pilot, self._up_in_body = self._new_pilot(), top.up_in_body
            self._shape, self._obstacles = top.shape, None
        self._pilot.goal = None  # so that the same goal again is begun afresh
        self._pilot.goal, self.goal, self._pushes_before = tuple(goal), goal, self._pilot.pushes
        self._is_down, self._landing = False, None
        self._keep_up()
        self.pause()
        self._pilot.step(*top.sighting)  # to refuse a hopeless goal before any move
        self.pause()

    def forget(self) -> None:
        """For another object."""
        self._pilot = self.goal = None

    def pause(self) -> None:
        self._wish, self.hindrance = None, ""
        self.pilot.pause()

    def wish(self, is_arm: bool) -> np.ndarray:
        """(3,) in the table's frame."""
        tip, target = self._top.tip, self._limiter.target
        assert target is not None
        self._keep_up()
        height_m = self.height_m
        side_m = max(self._top.footprint.height_m, height_m + 2 * LANDED_M)
        low_m = height_m + LANDED_M if is_arm and not self._is_down else side_m
        self._is_down = bool(tip[2] < low_m)
        if not self._is_down:
            return self._descent(target if is_arm else tip, is_arm)
        self._landing = None
        step_m = self._steering.speed_m_s * self._period_s
        if not is_arm:
            self._wish = self.pilot.lead(*self._top.sighting)
        elif self._wish is None or _apart_m(target, self._wish) <= step_m:  # or let it catch up
            self._wish = self.pilot.step(*self._top.sighting)
        return np.append(self._wish, height_m)

    @property
    def pilot(self) -> Pilot:
        assert self._pilot is not None
        return self._pilot

    @property
    def height_m(self) -> float:
        lowest_m = (self._top.rig.marker_radius_m or 0.0) + ABOVE_TABLE_M
        return max(self._steering.height_m or self.pilot.height_m, lowest_m)

    @property
    def arrived(self) -> bool:
        return self.pilot.arrived

    @property
    def error(self) -> tuple[float, float]:
        """From the goal in metres and radians, or NaN before the pilot's first step."""
        return self._pilot.error if self._pilot else (np.nan, np.nan)

    @property
    def pushes(self) -> int:
        """For this goal."""
        return self._pilot.pushes - self._pushes_before if self._pilot else 0

    @property
    def path(self) -> np.ndarray:
        """(n, 3): the marker's way from where it is."""
        tip, height_m = self._top.tip, self.height_m
        if self._landing is not None:
            return np.array([tip, [*self._landing, tip[2]], [*self._landing, height_m]])
        return np.c_[self.pilot.path, np.full(len(self.pilot.path), height_m)]

    @property
    def status(self) -> str:
        if self._landing is not None:
            return f"bringing the marker down to {1000 * self.height_m:.0f} mm above the table"
        stage = "exploring" if self.pilot.exploring else "pushing"
        return f"{stage}, push {self.pushes + 1}" + f": {self.distance}" * bool(self.distance)

    @property
    def distance(self) -> str:
        error_m, error_rad = self.error
        text = f"{1000 * error_m:.1f} mm and {np.degrees(error_rad):.1f} degrees from the goal"
        return text if np.isfinite(error_m) else ""

    def learnt_model(self) -> OutcomeModel:
        if not (self._pilot and self._pilot.pushes):
            raise PushlabError("nothing has been learnt yet; send a goal first")
        return replace(self._pilot.model, frame_id=self._top.rig.frame_id)

    def _new_pilot(self) -> Pilot:
        steering, top = self._steering, self._top
        if self._model:
            self._model.check_frame(top.rig.frame_id)
        return Pilot(
            self._model,
            area=steering.area_m,
            within=(steering.within_m, steering.within_rad),
            speed=steering.speed_m_s,
            period=self._period_s,
            explore=steering.explore,
            shape=top.shape,
            up=tuple(top.up),
            marker_radius=top.rig.marker_radius_m,
        )

    def _keep_up(self) -> None:
        top = self._top
        if top.shape is not self._shape and top.shape != self._shape:
            self.pilot.reshape(top.shape, tuple(top.up))
        if top.obstacles is not self._obstacles:
            self.pilot.obstacles, self._landing = top.obstacles, None
        self._shape, self._obstacles = top.shape, top.obstacles

    def _descent(self, start: np.ndarray, is_arm: bool) -> np.ndarray:
        """Sideways until the table is clear below, and then straight down."""
        self.pause()
        tip = self._top.tip
        if self._landing is None or not is_arm:
            self._landing = landing_place(self._top, self._limiter)
        is_over = max(_apart_m(start, self._landing), _apart_m(tip, self._landing) - LANDED_M)
        wish = np.append(self._landing, self.height_m if is_over < _THERE_M else start[2])
        if is_arm and np.linalg.norm(wish - start) < _THERE_M:
            self.hindrance = "the tool has not reached its target; check that the arm follows it"
        return wish


def _apart_m(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.hypot(*(one[:2] - other[:2])))
