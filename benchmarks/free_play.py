"""Simulated free play: the marker never lifts, and shoves the object about on weaving paths."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, NamedTuple

import numpy as np
from common import planar_pose

from pushlab.data import Rig, Tracks
from pushlab.settings import Settings
from pushlab.simulation.physics import STEP_S
from pushlab.simulation.pushes import low_heights_m
from pushlab.simulation.rig import RATE_HZ, BlortStandIn, SimulatedRig, Tick
from pushlab.simulation.tracks import noisy_chunk

_SPEED_M_S, _MARKER_NOISE_M = 0.06, 0.0005
_BOUT_S, _WEAVE_RAD = 4.0, 0.7  # each bout has its own goal and its own weave
_KNOCK = np.array([0.025, 0.3])  # sideways in metres, and the turn
_KNOCK_FRAMES = (4, 30)  # a blow and a drag, in turn


class Play(NamedTuple):
    tracks: Tracks  # with a camera's noise
    rig: Rig
    poses: np.ndarray  # (frames, 3), true
    tips: np.ndarray  # (frames, 2)


def free_play(settings: Settings, seconds: float, seed: int, knock_every_s: float = 0.0) -> Play:
    rng, tracker = np.random.default_rng(seed), BlortStandIn(settings, seed)
    with SimulatedRig(settings, seed) as rig:
        ticks = list(_played(rig, round(seconds * RATE_HZ), round(knock_every_s * RATE_HZ), rng))
    truths = [tick.truth for tick in ticks]
    tracks = noisy_chunk(ticks, tracker, rng, _MARKER_NOISE_M)
    tracks = replace(tracks, wrench=tracks.wrench[:0])  # this rig has no force sensor
    poses = np.array([planar_pose(each.table_from_box) for each in truths])
    table_from_camera = truths[0].table_from_box @ np.linalg.inv(truths[0].camera_from_box)
    tips = np.array([table_from_camera[:2] @ (*each.marker, 1) for each in truths])
    return Play(tracks, rig.rig, poses, tips)


def _played(
    rig: SimulatedRig, frames: int, knock_every: int, rng: np.random.Generator
) -> Iterator[Tick]:
    footprint, middle = rig.scene.footprint, complex(*rig.scene.middle()[:2])
    orbit_m = np.hypot(*(footprint.vertices - footprint.centroid).T).max()
    orbit_m += rig.scene.marker_radius_m + 0.005
    height_m, tip, velocity = np.mean(low_heights_m(rig.scene)), middle + 1.5 * orbit_m, 0j
    rig._put_marker(np.array([tip.real, tip.imag, height_m]), np.array([0.0, 0.0, 1.0]))
    *_, tick = rig.rest(0.5, render=False)
    for frame in range(frames):
        x, y, yaw = planar_pose(tick.truth.table_from_box)
        center = complex(x, y) + complex(*footprint.centroid) * np.exp(1j * yaw)
        if frame % round(_BOUT_S * RATE_HZ) == 0:
            goal = middle + 0.12 * np.exp(1j * np.angle(tip - center) + 1j * rng.uniform(1, 5))
            weave_rad_s, pushing = rng.uniform(1, 4), False
        aside_rad = np.angle((center - goal) / (tip - center))
        pushing = pushing or abs(aside_rad) < 0.4
        if pushing:
            wanted = (center - tip) * np.exp(
                1j * _WEAVE_RAD * np.sin(weave_rad_s * frame / RATE_HZ)
            )
        else:  # round to the far side from the goal
            bearing_rad = np.angle(tip - center) + np.clip(aside_rad, -0.2, 0.2)
            wanted = center + orbit_m * np.exp(1j * bearing_rad) - tip
        velocity += 0.3 * (_SPEED_M_S * (1 if pushing else 3) * wanted / abs(wanted) - velocity)
        if knock_every and frame >= knock_every:
            lasts = _KNOCK_FRAMES[frame // knock_every % 2]
            if frame % knock_every < lasts:
                shift = _KNOCK[0] / lasts * np.exp(1j * np.angle(center - tip) + 1.2j)
                rig._world.place_box(x + shift.real, y + shift.imag, yaw + _KNOCK[1] / lasts)
        steps = tip + velocity * np.arange(STEP_S, 1 / RATE_HZ + STEP_S / 2, STEP_S)
        (tick,) = rig._follow(np.c_[steps.real, steps.imag, np.full(len(steps), height_m)], False)
        tip = steps[-1]
        yield tick
