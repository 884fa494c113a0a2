"""Tracks -> pushes and samples. The live recorder and every offline command use this alone."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from pushlab.data import Push, Rig, Tracks
from pushlab.motion import blindness, misfit
from pushlab.motion.boxless import boxless_pushes
from pushlab.motion.buffer import TrackBuffer
from pushlab.motion.encounter import BoxEncounter, Encounter
from pushlab.motion.episodes import HISTORY_S, LEAD_S, Episode, EpisodeCutter
from pushlab.motion.live import LiveState, live_state, with_push
from pushlab.motion.mending import MIN_ROWS
from pushlab.motion.pushes import box_pushes
from pushlab.motion.recipes import DEFAULT, Recipe
from pushlab.motion.rules import Rules
from pushlab.motion.sensor_columns import labelled
from pushlab.motion.upward import check_up, table_frame, up_note
from pushlab.motion.watch import InputWatch
from pushlab.settings import Settings
from pushlab.shapes.shape import Shape

_OUT_OF_STEP_S = 0.6  # rows may arrive this much later than others of the same stamp
_CUT_EVERY_S = 0.15
_CUT_EVERY_ADDS = 200  # so that memory is freed even while time stands still
_LIVE_PUSH_S = 10.0


class PushStream:
    """Cuts tracks into pushes as they arrive, in flat memory. Not thread-safe."""

    def __init__(
        self, rig: Rig, label: str | None, settings: Settings, recipe: Recipe = DEFAULT
    ) -> None:
        self._rules = Rules.checked(rig, label, settings, recipe)
        self._watch = InputWatch()
        self._buffer = TrackBuffer()
        self._count = 0
        self._rod_height_m = 0.0  # as the last push showed it
        sampling = self._rules.sampling
        self._correction = np.array([-sampling.box_delay_s, *sampling.box_offset_m, 0, 0, 0, 0])
        self._start_run()

    @property
    def skipped(self) -> Counter[str]:
        """How often each reason cost a frame or a stroke."""
        return self._watch.skipped

    def add(self, tracks: Tracks) -> list[Push]:
        """Take more rows, in the order they arrived, and return the pushes that they finish."""
        streams = self._watch.usable(tracks)
        if self._correction.any() and "object" in streams:
            streams["object"] = streams["object"] + self._correction
        if self._correction[0] and "blind" in streams:
            streams["blind"] = streams["blind"] + (self._correction[0], 0, 0, 0)
        self._buffer.add(streams)
        if not self._buffer.has_jumped():
            self._watch.follow(streams)
        pushes = []
        while self._buffer.run_is_over():
            pushes += self._end_run()
        until_s = self._buffer.now_s() - _OUT_OF_STEP_S - abs(self._rules.sampling.box_delay_s)
        self._adds_since_cut += 1
        if until_s > self._cut_s + _CUT_EVERY_S or self._adds_since_cut > _CUT_EVERY_ADDS:
            pushes += self._cut(until_s)
            self._buffer.forget(self._cutter.resume_s - HISTORY_S)
        return pushes

    def finish(self) -> list[Push]:
        """End the input and return the pushes still open. What is added later starts afresh."""
        pushes = []
        while self._buffer.has_jumped():
            pushes += self._end_run()
        pushes += self._cut(np.inf)
        self.abandon()
        return pushes

    def reshape(self, shape: Shape) -> None:
        """Go on with a fuller scan, in the same frame."""
        self._rules = self._cutter.rules = replace(self._rules, tracked_shape=shape)

    def abandon(self) -> None:
        """Drop the push in progress."""
        self._buffer.clear()
        self._start_run()

    def notices(self) -> list[str]:
        """One-line messages for the user, each returned once."""
        notices = list(self._watch.notices)
        self._watch.notices.clear()
        return notices

    def live(self) -> LiveState | None:
        """The newest state of the rig, or None while there is nothing to show."""
        tracks, now_s = self._rules.centered(self._buffer.tracks()), self._buffer.now_s()
        if now_s == -np.inf or self._buffer.has_jumped():
            return None
        recent = Episode(now_s, now_s, now_s, np.inf).rows(tracks)
        state = live_state(recent, now_s, self._rules, self._rod_height_m)
        if state is None or (self._rules.box_tracked and not state.is_near()):
            return state
        start_s = max(min(self._cutter.resume_s, now_s), now_s - _LIVE_PUSH_S)
        rules = replace(self._rules, label=self._rules.label or "free")
        episode = Episode(start_s, now_s, start_s - LEAD_S, np.inf)
        pushes = _pushes(self._encounter(tracks, episode, rules))
        return with_push(state, labelled(pushes[-1], self._count, rules.label)) if pushes else state

    def _start_run(self) -> None:
        self._cutter = EpisodeCutter(self._rules)
        self._cut_s, self._adds_since_cut = -np.inf, 0
        self._watch.restart()

    def _end_run(self) -> list[Push]:
        pushes, before_s = self._cut(np.inf), self._buffer.now_s()
        self._buffer.next_run()
        self._start_run()
        self._watch.notices.append(f"time jumped back from {before_s:.3f} s; starting afresh")
        return pushes

    def _cut(self, until_s: float) -> list[Push]:
        self._cut_s, self._adds_since_cut = until_s, 0
        tracks, finished = self._rules.centered(self._buffer.tracks()), []
        for episode in self._cutter.cut(tracks, until_s):
            encounter = self._encounter(tracks, episode, self._rules)
            if encounter is None:
                continue
            pushes = _pushes(encounter)
            if isinstance(encounter, BoxEncounter):
                check_up(encounter.tracks, encounter.rotations.folded, self._rules)
                self._rod_height_m = encounter.rod_height_m
            self.skipped.update(encounter.skipped)
            if pushes:
                self._say_guesses(encounter)
            finished += [self._numbered(push) for push in pushes]
        return finished

    def _encounter(self, tracks: Tracks, episode: Episode, rules: Rules) -> Encounter | None:
        rows = episode.rows(tracks)
        if len(rows.marker) < MIN_ROWS:
            return None
        if rules.box_tracked and len(rows.object) >= MIN_ROWS:
            return BoxEncounter(rows, episode, rules, self._rod_height_m)
        if not rules.box_tracked and len(rows.nearby) and len(rows.table):
            return Encounter(rows, episode, rules, table_frame(rows, rules))
        return None

    def _say_guesses(self, encounter: Encounter) -> None:
        up = encounter.table_from_source[2, :3]
        self._watch.say_once("up", up_note(encounter.tracks, up, self._rules))
        if self._rod_height_m > 0 and self._rules.marker_shape is None:
            self._watch.say_once(
                "rod",
                f"the marker stays {self._rod_height_m:.2f} m above the moving box's centre, so it "
                "is taken for a point on an upright rod, which touches the box at half its height; "
                "--marker-shape or marker_shape:= says what it is",
            )

    def _numbered(self, push: Push) -> Push:
        push = labelled(push, self._count, self._rules.label)
        self._count += 1
        if push.row.gap_s:
            self._watch.notices.append(
                f"a push has a hole of {push.row.gap_s:.2f} s; no velocity spans it"
            )
        if np.isnan(push.row.yaw1) and self._rules.box_tracked:
            self._watch.say_once("blind", blindness.ADVICE)
        if push.row.misfit:
            self._watch.say_once("misfit", f"misfit: {push.row.misfit}; {misfit.ADVICE}")
        return push


def derive(
    tracks: Tracks, rig: Rig, label: str | None, settings: Settings, recipe: Recipe = DEFAULT
) -> list[Push]:
    """All the pushes in a recording's tracks: the same that a PushStream gave as they arrived."""
    stream = PushStream(rig, label, settings, recipe)
    return stream.add(tracks) + stream.finish()


def _pushes(encounter: Encounter | None) -> list[Push]:
    if isinstance(encounter, BoxEncounter):
        return box_pushes(encounter)
    return boxless_pushes(encounter) if encounter else []
