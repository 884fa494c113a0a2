"""Stands between the pilot and an arm, and decides at each moment whether anything may move."""

from __future__ import annotations

from typing import Callable, NamedTuple, Optional

import numpy as np

from pushlab.control.goals import planar_goal
from pushlab.control.guide import Guide
from pushlab.control.limiter import Limiter
from pushlab.control.sight import UNSEEN_S, Sight
from pushlab.control.tabletop import Tabletop
from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.settings import Settings

PERIOD_S = 1 / 30
START_UP_S = 30.0  # for which a goal waits for the rig's first sight, beyond the usual patience
TRAILING_M, TRAILING_S = 0.015, 0.3  # a tool may be this far behind, and its way in this time

NO_AREA = 'an arm moves only inside an area; launch with area:="x0 y0 x1 y1"'

Locate = Callable[[], Optional[np.ndarray]]  # gives source_from_goal, or None for not yet


class Outcome(NamedTuple):
    arrived: bool
    reason: str  # why not


class Supervisor:
    """Call `add` with what was measured and then `step`, every PERIOD_S.

    `clock` is that of the stamps. Without `is_arm`, a person holds the marker. `is_tool_known`
    is asked just before a goal starts, which waits until it says so.
    """

    def __init__(
        self,
        settings: Settings,
        model: OutcomeModel | None,
        clock: Callable[[], float],
        is_arm: bool,
        has_camera: bool = False,
        is_tool_known: Callable[[Tabletop], bool] = lambda _: True,
    ) -> None:
        self._steering = steering = settings.steering
        self._clock, self._is_arm, self._has_camera = clock, is_arm, has_camera
        self._is_tool_known = is_tool_known
        self.top, self._sight = Tabletop(settings), Sight()
        self._limiter = Limiter(steering.area_m, steering.speed_m_s, PERIOD_S)
        self.guide = Guide(self.top, self._limiter, steering, model, PERIOD_S)
        self.outcome: Outcome | None = None  # of the last goal, once it is over
        self.stamp_s = clock()  # of the last target
        self._locate: Locate | None = None
        self._has_started = False
        self._hindrance = ""
        self._free_s = self._upright_s = self._settled_s = -np.inf

    def add(self, tracks: Tracks, rig: Rig) -> None:
        now_s = self._clock()
        self.top.add(self._sight.timely(tracks, now_s), rig)
        self._sight.note(self.top.stamps_s, now_s)

    def begin(self, locate: Locate) -> None:
        """Take a goal in place of any other. `locate` may raise a PushlabError to refuse it."""
        self.end("a new goal took its place")
        if self._is_arm and not self._steering.area_m:
            raise PushlabError(NO_AREA)
        self._locate, self.outcome, self.guide.goal = locate, None, None
        self._free_s = self._clock() + (0 if self.top.is_ready else START_UP_S)

    def end(self, reason: str) -> None:
        """Give up the goal, or with no reason, take it as reached."""
        if self.has_goal:
            self.outcome = Outcome(not reason, reason)
        self._locate, self._has_started = None, False

    def forget_object(self) -> None:
        """The tracker has turned to another."""
        self.end("the tracker has turned to another object")
        self.guide.forget()
        self._settled_s = -np.inf

    @property
    def has_goal(self) -> bool:
        return self._locate is not None

    @property
    def is_under_way(self) -> bool:
        return self._has_started

    @property
    def status(self) -> str:
        if self._hindrance:
            return f"{'holding still' if self._has_started else 'waiting'}: {self._hindrance}"
        if self.has_goal:
            return self.guide.status if self._has_started else "starting"
        if self._is_arm and not self._steering.area_m:
            return f"taking no goals: {NO_AREA}"
        return "ready for a goal"

    def step(self) -> np.ndarray | None:
        """The (3,) target on the table for the time `stamp_s`, or None if there is none to send."""
        try:
            target = self._advance() if self._has_started else self._prepare()
        except PushlabError as error:
            self.end(str(error))
            return None
        return target if self._steering.area_m else None

    def _prepare(self) -> np.ndarray | None:
        now_s = self._clock()
        self._hindrance = self._sight.fault(now_s) or self._what_is_missing()
        if self.top.is_ready and (self.has_goal or abs(now_s - self._settled_s) > 1):
            self._settled_s = now_s
            self.top.settle()
        self._hindrance = self._hindrance or self.top.upset
        if not self._locate:
            return None
        if not (self._hindrance or self._is_tool_known(self.top)):
            self._hindrance = "the tool's orientation is not known"
        self._check_patience(now_s, self._hindrance or "the marker is too far from its last target")
        if self._hindrance or (source_from_goal := self._locate()) is None:
            return None
        return self._start(source_from_goal)

    def _what_is_missing(self) -> str:
        if not self.top.rig.marker_radius_m:
            return "the marker's radius is not known; show it whole, or give marker_radius:="
        if not self.top.is_ready:
            return "the object's shape is not known yet"
        if self._has_camera and self.top.looks < 2:
            return "the camera has not shown the obstacles; obstacles:=false does without"
        return ""

    def _check_scene(self) -> None:
        if self._is_arm and not self.top.is_level:
            raise PushlabError(
                f"the table is not level in {self.top.rig.frame_id}, so the area means nothing; "
                "name the robot's base with table_frame:=, and if need be its up with up:="
            )
        self._limiter.start_of(self.top.tip)  # which refuses a marker outside the area
        corners = np.pad(self.top.outline_at(self.top.pose), ((0, 0), (0, 1)))
        # One that fell to the floor would, without a camera, put the table there too.
        if (self._limiter.inside(corners) != corners).any(axis=1).all():
            raise PushlabError("the object is wholly outside the area; stand it inside")

    def _start(self, source_from_goal: np.ndarray) -> np.ndarray | None:
        self._check_scene()
        self.guide.aim(planar_goal(source_from_goal, self.top))
        self.stamp_s = self._clock()
        if self._sight.fault(self.stamp_s):  # making a pilot takes a while
            return None
        target = self._limiter.take_over(self.top.tip, self.stamp_s)
        self._has_started = target is not None
        if self._has_started:
            self._free_s = self._upright_s = self.stamp_s
        return target

    def _advance(self) -> np.ndarray | None:
        self._hindrance = self._what_hinders()
        wish = None if self._hindrance else self.guide.wish(self._is_arm)
        now_s = self.stamp_s = self._clock()  # planning may have taken a while
        self._hindrance = self._hindrance or self._sight.fault(now_s) or self.guide.hindrance
        if self._hindrance:
            self.guide.pause()
            self._check_patience(now_s, self._hindrance)
            return self._limiter.towards(None, now_s)
        self._free_s = now_s
        if self.guide.arrived:
            self.end("")
            return None
        return self._limiter.towards(wish, now_s)

    def _what_hinders(self) -> str:
        now_s, upset = self._clock(), self.top.upset
        if fault := self._sight.fault(now_s):
            return fault
        if upset and now_s - self._upright_s > UNSEEN_S:  # no glitch: a hand may be at work
            raise PushlabError(f"{upset}; stand it on the table, and send the goal again")
        self._upright_s = self._upright_s if upset else now_s
        behind_m = np.linalg.norm(self.top.tip - self._limiter.target)
        if self._is_arm and behind_m > TRAILING_M + TRAILING_S * self._steering.speed_m_s:
            return "the tool is far from its target; check that the arm follows it"
        return upset

    def _check_patience(self, now_s: float, hindrance: str) -> None:
        """An arm must not start by itself long after. An arrow may wait for ever."""
        if self._steering.area_m and now_s - self._free_s > self._steering.patience_s:
            raise PushlabError(f"after {self._steering.patience_s:g} s, {hindrance}")
