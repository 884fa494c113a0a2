"""The moments at which the marker moves the box, kept so that their gaps can be asked for again."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator

import numpy as np

from pushlab.data import Rig, Tracks
from pushlab.motion.buffer import TrackBuffer
from pushlab.motion.encounter import BoxEncounter
from pushlab.motion.episodes import EpisodeCutter
from pushlab.motion.mending import MIN_ROWS
from pushlab.motion.recipes import DEFAULT
from pushlab.motion.rules import Rules
from pushlab.motion.series import runs
from pushlab.motion.watch import InputWatch
from pushlab.settings import Settings
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape

_ROWS_PER_PUSH = 30
_ROUGH_CONTACT_M = 0.03  # a rig that wants calibrating may push from this far


class Contact:
    """Some rows of one push. Only the box's sides count, as the marker's height may be wrong."""

    def __init__(self, encounter: BoxEncounter, rows: np.ndarray) -> None:
        box = encounter.box
        self._marker, self._radius_m = encounter.marker, encounter.rules.marker_radius_m
        self._stamps, self._positions = box.stamps[rows], box.positions[rows]
        self._level_from_source = encounter.table_from_source[:3, :3] * [[1], [1], [0]]
        self._body_from_upright, shape = encounter.rules.shape.resting(box.rotations[rows[0]])
        self._footprint = shape.footprint
        self._set_back_m = _set_back_m(
            shape, encounter.marker_in_body[rows] @ self._body_from_upright
        )
        self._table_from_upright = box.rotations[rows] @ self._body_from_upright

    def gaps_m(
        self, delays_s: np.ndarray, offsets_m: np.ndarray, origins_m: np.ndarray
    ) -> np.ndarray:
        """Return (trials, rows) gaps, for a box that is earlier, shifted, and centred elsewhere.

        Each trial has a delay, an offset in the source's frame and an origin in the box's.
        """
        # Between two rows there is less noise than at one, which would attract the delay.
        blur_s = np.linspace(-0.6, 0.6, 5) * self._marker.period_s
        at_s = self._stamps - delays_s[:, None] + blur_s[:, None, None]
        marker = self._marker.at(at_s.ravel()).reshape(*at_s.shape, 3).mean(0)
        from_box = marker - self._positions - (offsets_m @ self._level_from_source.T)[:, None]
        points = np.einsum("nji,tnj->tni", self._table_from_upright, from_box)
        points -= (origins_m @ self._body_from_upright)[:, None]
        return self._footprint.distance_m(points) + self._set_back_m - self._radius_m


def _set_back_m(upright: Shape, points: np.ndarray) -> np.ndarray | float:
    """How far within its outline a mesh's wall is, at the marker's height."""
    if not isinstance(upright, Mesh):
        return 0.0
    return np.maximum(upright.distance_m(points) - upright.footprint.distance_m(points), 0)


def contacts(trials: Iterable[tuple[Tracks, Rig]], settings: Settings) -> Iterator[Contact]:
    """One for each time that the box moves with the marker in view."""
    settings = settings.changed({"sampling.contact_m": _ROUGH_CONTACT_M})
    for encounter in _encounters(trials, settings):
        box = encounter.box
        for start, stop in runs(box.moving & encounter.owns(box.stamps)):
            onset, halt = box.sharpened(start, stop)
            rows = np.arange(onset + 1, halt - 1)
            rows = rows[encounter.seen[rows]]
            if len(rows) >= MIN_ROWS:
                yield Contact(encounter, rows[:: len(rows) // _ROWS_PER_PUSH + 1])


def _encounters(trials: Iterable[tuple[Tracks, Rig]], settings: Settings) -> Iterator[BoxEncounter]:
    for tracks, rig in trials:
        if rig.shape is None or rig.marker_radius_m is None:
            continue
        rules = Rules.checked(rig, None, settings, DEFAULT)
        for run in map(rules.centered, _runs_of_the_clock(tracks)):
            for episode in EpisodeCutter(rules).cut(run, np.inf):
                rows = episode.rows(run)
                if min(len(rows.object), len(rows.marker)) >= MIN_ROWS:
                    yield BoxEncounter(rows, episode, rules)


def _runs_of_the_clock(tracks: Tracks) -> Iterator[Tracks]:
    buffer = TrackBuffer()
    buffer.add(InputWatch().usable(replace(tracks, nearby=tracks.nearby[:0])))
    yield buffer.tracks()
    while buffer.has_jumped():
        buffer.next_run()
        yield buffer.tracks()
