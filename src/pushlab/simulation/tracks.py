"""Tracks from the simulated rig, through the real trackers or straight from the truth."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import Callable, Generator, Iterable, Iterator, TypeVar

import numpy as np

from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.reframing import reframed
from pushlab.settings import Settings
from pushlab.simulation.arm import BASE_FRAME, ArmStandIn
from pushlab.simulation.equipment import equip
from pushlab.simulation.rig import BlortStandIn, SimulatedRig, Tick
from pushlab.simulation.scene import Scene

Result = TypeVar("Result")


def simulated_tracks(
    settings: Settings,
    label: str,
    pushes: int,
    seed: int = 0,
    tracker: str = "builtin",
    on_push: Callable[[int], object] = lambda done: None,
) -> Generator[tuple[Tracks, Rig], None, None]:
    """One chunk a frame. `tracker` is the box's. A ball is tracked in the images.

    An arm reports its own tool instead, and all is then in its base's frame.
    """
    from pushlab.perception.frame_tracker import FrameTracker

    if tracker not in ("builtin", "blort", "none"):
        raise PushlabError(f"unknown tracker {tracker!r}; choose builtin, blort or none")
    settings, _ = equip(settings, label)
    tracker = tracker if settings.box.tracked else "none"
    if tracker == "blort" and settings.box.is_scanned:
        raise PushlabError("only the built-in tracker scans; leave out --tracker, or give a file")
    arm = ArmStandIn(Scene.from_settings(settings)) if settings.simulation.arm else None
    if arm and tracker == "none":
        raise PushlabError("without the box's pose, the marker must be a coloured ball in view")
    frames = FrameTracker(settings.changed({"box.tracked": tracker == "builtin"}), arm is None)
    stand_in = BlortStandIn(settings, seed) if tracker == "blort" else None

    def track(tick: Tick) -> tuple[Tracks, Rig]:
        tracks = replace(frames.update(tick.images), wrench=tick.wrench)
        seen_rig = rig.rig if stand_in else frames.rig
        if stand_in:
            tracks = replace(tracks, object=stand_in.measure(tick)[None])
        if arm is None:
            return tracks, seen_rig
        tracks = replace(reframed(tracks, arm.base_from_camera), marker=arm.tool(tick)[None, :4])
        return tracks, replace(seen_rig, frame_id=BASE_FRAME)

    with SimulatedRig(settings, seed) as rig:
        yield from overlapped(track, rig.session(label, pushes), on_push)


def overlapped(
    use: Callable[[Tick], Result], ticks: Iterable[Tick], on_push: Callable[[int], object]
) -> Iterator[Result]:
    """Use each tick in a second thread while this one, which owns OpenGL, renders the next."""
    with ThreadPoolExecutor(1) as pool:
        pending = None
        for index, push in groupby(ticks, lambda tick: tick.truth.push):
            for tick in push:
                previous, pending = pending, pool.submit(use, tick)
                if previous:
                    yield previous.result()
            on_push(index + 1)
        if pending:
            yield pending.result()


def noisy_tracks(
    settings: Settings, label: str, pushes: int, seed: int = 0, marker_noise_m: float = 0.0005
) -> Iterator[tuple[Tracks, Rig]]:
    """For benchmarks: one chunk a push, with no images and so no nearby points.

    Poses are the BLORT stand-in's, with the noise of the simulation.blort_* settings. The marker
    is the truth with Gaussian noise along each axis, and the table is exact.
    """
    settings, _ = equip(settings, label)
    stand_in, rng = BlortStandIn(settings, seed), np.random.default_rng([seed, 3])
    with SimulatedRig(settings, seed) as rig:
        for _, push in groupby(rig.session(label, pushes, False), lambda tick: tick.truth.push):
            yield noisy_chunk(list(push), stand_in, rng, marker_noise_m), rig.rig


def noisy_chunk(
    ticks: list[Tick], stand_in: BlortStandIn, rng: np.random.Generator, marker_noise_m: float
) -> Tracks:
    """The tracks of some ticks, as noisy_tracks measures them."""
    truths = [tick.truth for tick in ticks]
    marker = np.array([(each.color_stamp_s, *each.marker) for each in truths])
    marker[:, 1:] += rng.normal(0, marker_noise_m, (len(marker), 3))
    return Tracks(
        object=np.array([stand_in.measure(tick) for tick in ticks]),
        marker=marker,
        wrench=np.concatenate([tick.wrench for tick in ticks]),
        table=np.array([(each.color_stamp_s, *each.plane) for each in truths]),
    )
