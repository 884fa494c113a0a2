"""How far an outside tracker's stamps trail the marker's.

While the marker pushes, its distance to the box is constant. A late box seems to let the marker in
by speed times delay, so the right delay is the one that makes the distance the same at all speeds.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator, NamedTuple

import numpy as np

from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.motion.buffer import TrackBuffer
from pushlab.motion.encounter import BoxEncounter
from pushlab.motion.episodes import EpisodeCutter
from pushlab.motion.mending import MIN_ROWS
from pushlab.motion.recipes import DEFAULT
from pushlab.motion.rules import Rules
from pushlab.motion.series import runs
from pushlab.motion.watch import InputWatch
from pushlab.settings import Settings

MIN_PUSHES = 4

_DELAYS_S = np.arange(-250, 351) * 0.002
_ROWS_PER_PUSH = 30
_MOST_PUSHES = 200
_SIZE_ERROR_M = 0.006  # the most that wrong sizes may explain
_OUTLIER_M = 0.006
_RESAMPLES = 100
_RESAMPLED_DELAYS = 30  # either side of the best


class Latency(NamedTuple):
    delay_s: float  # positive when the box's stamps are late
    low_s: float  # a 90% interval, with pushes as the independent unit
    high_s: float
    gap_m: float  # what is left between marker and box: an error in their sizes
    pushes: int


def estimate_latency(trials: Iterable[tuple[Tracks, Rig]], settings: Settings) -> Latency:
    """Estimate the delay in the stamps as they are, whatever sampling.box_delay_s says."""
    gaps: list[np.ndarray] = []
    for encounter in _encounters(trials, settings):
        gaps += _gaps_by_delay(encounter)
        if len(gaps) >= _MOST_PUSHES:
            break
    if len(gaps) < MIN_PUSHES:
        raise PushlabError(
            f"found {len(gaps)} pushes with box and marker both tracked; "
            f"record at least {MIN_PUSHES}, some slow and some fast"
        )
    best, gap_m = _best_delay(np.hstack(gaps))
    if best in (0, len(_DELAYS_S) - 1):
        raise PushlabError(
            f"no delay from {_DELAYS_S[0]:g} to {_DELAYS_S[-1]:g} s fits; "
            "check the box's size, and that box and marker are in one frame and on one clock"
        )
    low_s, high_s = _interval_s(gaps, best)
    return Latency(float(_DELAYS_S[best]), low_s, high_s, gap_m, len(gaps))


def _encounters(trials: Iterable[tuple[Tracks, Rig]], settings: Settings) -> Iterator[BoxEncounter]:
    for tracks, rig in trials:
        if rig.shape is None or rig.marker_radius_m is None:
            continue
        rules = Rules.checked(rig, None, settings, DEFAULT)
        for run in _runs_of_the_clock(tracks):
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


def _gaps_by_delay(encounter: BoxEncounter) -> Iterator[np.ndarray]:
    """For each time that the box moves: (delays, rows) gaps between it and the marker."""
    box = encounter.box
    for start, stop in runs(box.moving & encounter.owns(box.stamps)):
        onset, halt = box.sharpened(start, stop)
        rows = np.arange(onset + 1, halt - 1)
        rows = rows[:: len(rows) // _ROWS_PER_PUSH + 1]
        if len(rows) < MIN_ROWS or not encounter.seen[rows].all():
            continue
        # Between two rows there is less noise than at one, which would attract the delay.
        at_s = (box.stamps[rows] - _DELAYS_S[:, None]).ravel()
        blur_s = np.linspace(-0.6, 0.6, 5) * encounter.marker.period_s
        marker = np.mean([encounter.marker.at(at_s + each_s) for each_s in blur_s], 0)
        offsets = marker.reshape(-1, len(rows), 3) - box.positions[rows]
        in_box = np.einsum("nji,dnj->dni", box.rotations[rows], offsets)
        yield encounter.rules.shape.distance_m(in_box) - encounter.rules.marker_radius_m


def _best_delay(gaps_m: np.ndarray) -> tuple[int, float]:
    usual_m = np.median(gaps_m, 1).clip(-_SIZE_ERROR_M, _SIZE_ERROR_M)
    misfit = np.minimum((gaps_m - usual_m[:, None]) ** 2, _OUTLIER_M**2).mean(1)
    # When all pushes have one speed, any delay fits with some error in size; prefer none.
    best = int((misfit + 0.01 * usual_m**2).argmin())
    return best, float(usual_m[best])


def _interval_s(gaps: list[np.ndarray], best: int) -> tuple[float, float]:
    near = slice(max(best - _RESAMPLED_DELAYS, 0), best + _RESAMPLED_DELAYS + 1)
    draws = np.random.default_rng(0).integers(len(gaps), size=(_RESAMPLES, len(gaps)))
    picks = [_best_delay(np.hstack([gaps[push][near] for push in draw]))[0] for draw in draws]
    low_s, high_s = np.quantile(_DELAYS_S[near][picks], (0.05, 0.95))
    step_s = _DELAYS_S[1] - _DELAYS_S[0]
    return float(low_s - step_s / 2), float(high_s + step_s / 2)
