"""Simulated: a box is pushed as `suggest` says. The models learn from the BLORT stand-in's poses;
between pushes, poses come from the built-in tracker.
"""

from __future__ import annotations

import argparse
import time
from math import degrees, radians
from typing import Iterable

import numpy as np
from common import planar_pose, print_table, recorded_pushes
from joblib import Parallel, delayed

from pushlab.data import select_rows
from pushlab.geometry import table_from_source
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.strokes import between, planar
from pushlab.perception.box.tracker import BoxTracker
from pushlab.settings import Settings, load_settings
from pushlab.simulation.equipment import equip
from pushlab.simulation.rig import SimulatedRig, Tick
from pushlab.steering.suggestion import NEAR_M, NEAR_RAD, suggest

MAX_PUSHES = 8
FURTHEST_M, FURTHEST_RAD = 0.1, radians(45)
STOP_SHARE = 0.8  # of the tolerance, leaving the rest for the tracker's error
LOOK_S = 0.1


def look(ticks: Iterable[Tick], tracker: BoxTracker) -> tuple[np.ndarray | None, np.ndarray]:
    """The box's x, y and yaw as tracked, if it is, and as they truly are."""
    for tick in ticks:
        seen = tracker.update(tick.frame)
    truth = planar_pose(tick.truth.table_from_box)
    if seen.camera_from_box is None:
        return None, truth
    return planar_pose(table_from_source(seen.plane) @ seen.camera_from_box), truth


def miss(pose: np.ndarray, goal: np.ndarray) -> np.ndarray:
    left = between(pose, goal)
    return np.array([abs(planar(left)), abs(left[2])])


def steer(
    rig: SimulatedRig, settings: Settings, model: OutcomeModel, seed: list[int]
) -> tuple[float, ...]:
    """Return the pushes made, the true error in metres and radians, seconds per suggestion, and
    whether the tracker lost the box.
    """
    rng, tracker = np.random.default_rng(seed), BoxTracker(settings)
    rig.place_box(*rig.scene.middle()[:2], rng.uniform(-np.pi, np.pi))
    pose, truth = look(rig.rest(LOOK_S), tracker)
    away_m, bearing = FURTHEST_M * np.sqrt(rng.uniform()), rng.uniform(-np.pi, np.pi)
    turn = rng.uniform(-FURTHEST_RAD, FURTHEST_RAD)
    true_goal = truth + (away_m * np.cos(bearing), away_m * np.sin(bearing), turn)
    # The tracker may name either end of the box its front.
    goal = true_goal + (0, 0, 0 if pose is None else np.pi * round((pose[2] - truth[2]) / np.pi))
    pushes, thought_s = 0, 0.0
    while pose is not None and pushes < MAX_PUSHES:
        if (miss(pose, goal) < STOP_SHARE * np.array([NEAR_M, NEAR_RAD])).all():
            break
        started_s = time.process_time()
        stroke = suggest(model, pose, goal)
        thought_s += time.process_time() - started_s
        list(rig.stroke(stroke.start, stroke.end, render=False, height_m=stroke.height_m))
        pose, truth = look(rig.rest(LOOK_S), tracker)
        pushes += 1
    return pushes, *miss(truth, true_goal), thought_s / max(pushes, 1), pose is None


def trials(seed: int, goals: int, counts: list[int]) -> list[list[tuple]]:
    settings, _ = equip(load_settings(), "free")
    pushes, equipment = recorded_pushes(settings, 100, seed)
    outcomes = []
    with SimulatedRig(settings, 100 + seed) as rig:
        for count in counts:
            model = OutcomeModel.fit(select_rows(pushes, slice(count)), equipment, seed)
            seeds = ([seed, goal] for goal in range(goals))
            outcomes.append([steer(rig, settings, model, each) for each in seeds])
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds, goals = (1, 10) if parser.parse_args().quick else (2, 50)
    counts = [100, 20]
    by_seed = Parallel(min(seeds, 2))(delayed(trials)(s, goals, counts) for s in range(seeds))
    rows = []
    for count, outcomes in zip(counts, np.concatenate(by_seed, axis=1)):
        pushes, miss_m, miss_rad, thought_s, lost = outcomes.T
        reached = np.mean((miss_m <= NEAR_M) & (miss_rad <= NEAR_RAD))
        rows.append(
            [
                f"{count} pushes",
                f"{reached:.0%}",
                f"{pushes.mean():.1f}, {pushes.max():.0f}",
                f"{1000 * np.median(miss_m):.1f} mm, {degrees(np.median(miss_rad)):.1f}°",
                f"{lost.sum():.0f}",
                f"{1000 * np.median(thought_s):.0f} ms",
            ]
        )
    print_table(
        f"{seeds * goals} goals up to 10 cm and 45° away, with {MAX_PUSHES} pushes at most:",
        [
            "Learnt from",
            "Within 5 mm and 3°",
            "Pushes: mean, most",
            "Median error",
            "Box lost",
            "A suggestion",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
