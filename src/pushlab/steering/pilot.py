"""Pushing the object to a goal, one target for the marker at a time."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable, Sequence

import numpy as np

from pushlab import units
from pushlab.arguments import rig as checked_rig
from pushlab.errors import PushlabError, Unreachable
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.shapes.shape import Shape
from pushlab.steering import arguments
from pushlab.steering.clearance import inside
from pushlab.steering.errand import Errand
from pushlab.steering.goal import Goal
from pushlab.steering.knowledge import Knowledge
from pushlab.steering.planner import Planner
from pushlab.steering.servo import Servo
from pushlab.steering.sightings import Sighting, reckoned, smoothed

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

USUAL_EXPLORING = 5  # pushes, when there is no model

_EDGE_M = 0.002  # a marker on the area's edge may seem this far outside
_LEFT_M = 0.02  # an idle marker so far from its target was taken elsewhere


class Pilot:
    """Tells the marker where to go, until the object is at the goal. See docs/steering.md.

    Poses are (x, y, yaw) on the table, as in a table of pushes; metres, radians and seconds.

    model: from `train(data, "outcome")`. With None, give the object and `marker_radius`.
    goal: a pose, or an (x, y) for the centroid with any heading.
    area: (x0, y0, x1, y1), which bounds the object and the marker's centre.
    obstacles: outlines, each (n, 2) corners or a shapely polygon.
    within: how near in metres and radians counts as there.
    speed, period: the cap on the target's speed, and the time between calls of `step`.
    explore: how many pushes are first spent on learning; by default 5 without a model, else 0.
    box, cylinder, shape, height, marker_radius: as for `load_data`; they replace the model's.
    up: the table's up in the shape's frame, if that is not its z.
    """

    def __init__(
        self,
        model: OutcomeModel | None = None,
        goal: Sequence[float] | None = None,
        area: Sequence[float] | None = None,
        obstacles: Iterable[Any] = (),
        within: Sequence[float] = (0.005, 0.05),
        speed: float = 0.1,
        period: float = 1 / 30,
        *,
        explore: int | None = None,
        box: Sequence[float] | None = None,
        cylinder: Sequence[float] | None = None,
        shape: str | Path | Shape | None = None,
        height: float | None = None,
        up: Sequence[float] | None = None,
        marker_radius: float | None = None,
    ) -> None:
        rig = checked_rig(box, cylinder, shape, height, marker_radius)
        given, radius_m = rig.shape, rig.marker_radius_m
        if model is None and (given is None or radius_m is None):
            raise PushlabError(
                "without a model, give marker_radius= and the object: box=, cylinder= or shape="
            )
        if box is not None and up is not None:
            raise PushlabError("a box has no up; give its sides as it stands, with its height last")
        if not (model is None or isinstance(model, OutcomeModel)):
            raise PushlabError("a pilot needs an outcome model; train with the task 'outcome'")
        explore = USUAL_EXPLORING * (model is None) if explore is None else explore
        explore = int(arguments.between(explore, 0, 1000, "explore", "pushes"))
        self._within, self._area = arguments.tolerance(within), arguments.area_corners(area)
        self._obstacles = arguments.obstacle_outlines(obstacles)
        self._servo = Servo(
            arguments.between(speed, 0.001, 2, "speed", "metres a second"),
            arguments.between(period, 0.001, 1, "period", "seconds"),
        )
        self._knowledge = Knowledge(model, given, arguments.up_vector(up), radius_m, explore)
        self._planner = Planner(self._knowledge.body, self._area, self._obstacles)
        self._time_s, self._is_paused, self._was_idle = 0.0, True, True
        self._can_hide_heading = False
        self._seen: Sighting | None = None
        self._errand: Errand | None = None
        self.goal = goal

    def step(self, pose: ArrayLike, tip: ArrayLike, yaw_seen: bool = True) -> np.ndarray:
        """Given where the object and the marker are, return the (x, y) to command now.

        Without `yaw_seen`, the tracker only holds its last yaw, and the model stands in for it.
        Raises Unreachable when it drops the goal.
        """
        servo, errand = self._servo, self._errand
        before, now = self._observe(pose, tip, yaw_seen)
        try:
            if errand:
                errand.update(self._planner_for(errand, now), before, now)
        except Unreachable:
            self.goal = None
            raise
        self._was_idle |= self.arrived
        move = servo.move_along(errand.way) if errand and errand.way else 0j
        servo.send(inside(servo.target + move, self._planner.around))
        return np.array([servo.target.real, servo.target.imag])

    def lead(self, pose: ArrayLike, tip: ArrayLike, yaw_seen: bool = True) -> np.ndarray:
        """As `step`, for a person, who follows `path` at their own pace and not the target."""
        self._servo.restart(inside(arguments.seen_tip(tip), self._planner.around))
        return self.step(pose, tip, yaw_seen)

    def pause(self) -> None:
        """Say that steps were missed. The next starts afresh, from where the marker is then."""
        self._is_paused = True
        if self._errand:
            self._errand.drop_plan()

    def reshape(self, shape: Shape, up: Sequence[float] | None = None) -> None:
        """Take a fuller scan of the object, in the same frame."""
        self._knowledge.reshape(shape, arguments.up_vector(up))
        self._planner = Planner(self._knowledge.body, self._area, self._obstacles)

    @property
    def goal(self) -> Sequence[float] | None:
        return self._errand.goal.given if self._errand else None

    @goal.setter
    def goal(self, given: Sequence[float] | None) -> None:
        goal = None if given is None else Goal.checked(given, self._within)
        if goal is None:
            self._errand, self._was_idle = None, True
        elif not (self._errand and self._errand.takes_on(goal, self._knowledge.body)):
            self._errand = Errand(goal, self._knowledge, self._servo, self._time_s)

    @property
    def obstacles(self) -> Iterable[Any]:
        return [np.array(each.exterior.coords[:-1]) for each in self._obstacles]

    @obstacles.setter
    def obstacles(self, given: Iterable[Any]) -> None:
        if (outlines := arguments.obstacle_outlines(given)) != self._obstacles:
            self._obstacles = outlines
            self._planner = Planner(self._knowledge.body, self._area, outlines)

    @property
    def arrived(self) -> bool:
        """The object is within the tolerance, and the marker has let go of it."""
        return bool(self._errand and self._errand.arrived)

    @property
    def error(self) -> tuple[float, float]:
        """From the goal at the last step, in metres and radians; NaN without either."""
        if not (self._errand and self._seen):
            return math.nan, math.nan
        return self._errand.goal.errors(self._seen.upright, self._knowledge.body)

    @property
    def path(self) -> np.ndarray:
        """(n, 2): the marker's way through the next stroke, and the ends of those planned after."""
        if not (self._errand and self._errand.way):
            return np.empty((0, 2))
        points = np.append(self._servo.place, self._errand.way.corners_ahead)
        if self._errand.plan:
            points = np.append(points, self._errand.plan.strokes[1:])
        return np.column_stack([points.real, points.imag])

    @property
    def pushes(self) -> int:
        return self._knowledge.pushes

    @property
    def exploring(self) -> bool:
        return self._knowledge.to_explore > 0

    @property
    def height_m(self) -> float:
        """Above the table, at which the marker's centre slides the object without toppling it."""
        return self._knowledge.body.height_m

    @property
    def model(self) -> OutcomeModel:
        """With all that the pushes so far have taught. It is fitted now, so not between steps."""
        return self._knowledge.model()

    def __repr__(self) -> str:
        return f"Pilot(goal={self.goal}, arrived={self.arrived}, pushes={self.pushes})"

    def _planner_for(self, errand: Errand, now: Sighting) -> Planner:
        """A heading that was hidden once can be again, so it keeps that room if the goal has it."""
        self._can_hide_heading |= now.is_reckoned
        if not self._can_hide_heading:
            return self._planner
        blind = self._planner.blind
        has_room = min(blind.gaps(errand.goal.own(blind.body))) > 0
        return blind if has_room or now.is_reckoned else self._planner

    def _observe(
        self, pose: ArrayLike, tip: ArrayLike, yaw_seen: bool
    ) -> tuple[Sighting, Sighting]:
        """Return the sighting before this one, and this one."""
        marker = arguments.seen_tip(tip)
        now = Sighting(self._time_s + self._servo.period_s, arguments.seen_pose(pose), marker)
        is_idle = not self._errand or self._errand.arrived
        has_left = self._was_idle and not is_idle and abs(marker - self._servo.target) > _LEFT_M
        if self._is_paused or has_left or not self._seen:
            self._seen = self._start(now)
        if not is_idle:
            self._servo.observe(marker)
        before, body = self._seen, self._knowledge.body
        if not (yaw_seen or body.is_round):
            now = reckoned(before, now, body, self._knowledge.learner.prior)
        if not (self._errand and self._errand.is_pushing):
            now = smoothed(before, now, body)
        self._seen, self._time_s, self._was_idle = now, now.time_s, is_idle
        return before, now

    def _start(self, now: Sighting) -> Sighting:
        """Return what stands for the sighting before."""
        apart_m = abs(now.tip - complex(*now.upright[:2]))
        units.check_travel(np.array(apart_m), "the way from the marker to the object")
        start = inside(now.tip, self._planner.around)
        if abs(start - now.tip) > _EDGE_M:
            raise Unreachable("the marker is outside the area; bring it in first")
        self._servo.restart(start)
        self._is_paused = False
        if self._seen and self._seen.is_reckoned:  # that yaw is still the best that there is
            return self._seen._replace(time_s=self._time_s, tip=now.tip)
        return now._replace(time_s=self._time_s)
