"""Simulated, from pixels: an arm takes objects that the pilot was not tuned on, with uneven mass
and various frictions, to goals up to 25 cm and 180° away. The shape is scanned, the obstacles are
seen and the model is learnt; only the tool's place comes from the arm. A goal is reached if the
pilot says that it has arrived, the truth is within 5 mm and 3°, and nothing was hit, toppled or
pushed out of the area. The scan's frame is tied to the truth once, so its drift counts. The
obstacles stand still through an object's five goals, each of which is the first of five draws that
they block, or else the last.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from math import degrees, radians
from typing import NamedTuple

import numpy as np
import shapely
from common import aimed, planar_pose, print_table

import pushlab
from pushlab.control.tabletop import Tabletop
from pushlab.data import Rig, Tracks
from pushlab.geometry import inverted, transform_points, wrap_angle
from pushlab.perception.frame_tracker import FrameTracker
from pushlab.reframing import reframed
from pushlab.settings import load_settings
from pushlab.simulation.objects import KINDS, is_textured
from pushlab.simulation.rig import RATE_HZ, SimulatedRig
from pushlab.steering.warm_up import warm_up

FIRST_SEED = 12_000  # the pilot was tuned on seeds below 10,000
EXPLORING_PUSHES = 5
WITHIN = (0.005, radians(3))
FURTHEST_M = 0.25
HALF_AREA_M = np.array([0.33, 0.27])
ROOM_M = 0.04  # from a goal or a start to the obstacles and the area's edge
RESHAPE_S, UNSEEN_S, MOST_S = 2.0, 0.3, 60.0
MARKER_M, DRAWS = 0.012, 5
TOPPLED_RAD = radians(30)
AIMS = {0: 0.98, 2: 0.95}  # the share reached, by the number of obstacles


class Outcome(NamedTuple):
    kind: str
    obstacles: int
    arrived: bool
    error_m: float
    error_rad: float
    seconds: float
    pushes: int
    hit: bool
    toppled: bool
    left_area: bool
    in_the_way: bool


class Bench:
    """One object on the table. Poses are 4 x 4, in the simulator's frame unless named otherwise."""

    def __init__(self, seed):
        self.rng, self.kind = np.random.default_rng(seed), list(KINDS)[seed % len(KINDS)]
        self.rig = SimulatedRig(
            load_settings(),
            seed,
            arm=True,
            shape=self.kind,
            scene_seed=seed,
            textured=is_textured(seed),
            table_friction=self.rng.uniform(0.25, 0.7),
            marker_friction=self.rng.uniform(0.15, 0.7),
            mass_offset=tuple(self.rng.uniform(-0.12, 0.12, 2)),
            obstacles=2,
        )
        middle = self.rig.scene.middle()[:2]
        self.area = shapely.box(*(middle - HALF_AREA_M), *(middle + HALF_AREA_M))
        self.rig.place_obstacles([(3, 3, 0), (4, 3, 0)])
        self.rig.place_box(*(middle - self.rig.scene.footprint.centroid), 0.0)
        self.target, self.height_m = middle + (0.22, 0.0), 0.017
        self.rig.put_marker(self.target, self.height_m)
        settings = load_settings(None, {"box.shape": "scan", "table.frame_id": "table"})
        self.tracker, self.top = FrameTracker(settings, finds_marker=False), Tabletop(settings)
        self.shape, self.reshaped_s, self.steps_s = None, -np.inf, []
        self.wait(1.0)
        self.true_from_scan = inverted(self.truth.table_from_box) @ self.tracked_pose()
        self.pilot = pushlab.Pilot(
            area=self.area.bounds,
            within=WITHIN,
            explore=EXPLORING_PUSHES,
            shape=self.top.shape,
            up=self.top.up,
            marker_radius=self.rig.scene.marker_radius_m,
        )

    def frame(self):
        """The camera's pose is given, as a hand-eye calibration gives it."""
        tick = self.rig.follow(self.target, self.height_m)
        self.truth, seen = tick.truth, self.tracker.update(tick.images)
        self.now_s, table_from_camera = self.truth.depth_stamp_s, self.truth.table_from_camera
        if self.shape is None or self.now_s - self.reshaped_s > RESHAPE_S:
            self.shape, self.reshaped_s = self.tracker.rig.shape, self.now_s
        tool = np.array([[self.truth.color_stamp_s, *self.truth.marker_on_table]])
        poses = reframed(Tracks(seen.object, table=seen.table, blind=seen.blind), table_from_camera)
        rig = Rig(self.shape, self.rig.scene.marker_radius_m, "table")
        self.top.add(Tracks(poses.object, tool, poses.table, blind=poses.blind), rig)
        self.top.look(tick.images, table_from_camera)

    def wait(self, seconds):
        for _ in range(round(seconds * RATE_HZ)):
            self.frame()

    def tracked_pose(self):
        return spatial(self.top.pose)

    def step(self):
        top, pilot, shape = self.top, self.pilot, self.shape
        self.frame()
        if self.shape is not shape:
            pilot.reshape(top.shape, top.up)
        if self.now_s - top.stamps_s[0] > UNSEEN_S:
            pilot.pause()
            return
        pilot.obstacles = top.obstacles
        started_s = time.process_time()
        self.target = pilot.step(*top.sighting)
        self.steps_s.append(time.process_time() - started_s)

    def explore(self):
        self.pilot.goal = self.top.pose
        while self.pilot.exploring:
            self.step()
        self.pilot.goal = None

    def outline(self, pose):
        vertices = self.rig.scene.footprint.vertices
        return shapely.Polygon(transform_points(pose, np.c_[vertices, 0 * vertices[:, 0]])[:, :2])

    def draw_goal(self):
        """With obstacles, the first of some draws that one of them is in the way of, if any is."""
        things = shapely.union_all([shapely.Polygon(each) for each in self.rig.obstacles])
        free, drawn = self.area.buffer(-ROOM_M) - things.buffer(ROOM_M), 0
        while True:
            away = (
                FURTHEST_M * np.sqrt(self.rng.uniform()) * np.exp(2j * np.pi * self.rng.uniform())
            )
            move = away.real, away.imag, self.rng.uniform(-np.pi, np.pi)
            goal = spatial(planar_pose(self.truth.table_from_box) + move)
            if free.contains(self.outline(goal)):
                way = (self.outline(goal) | self.outline(self.truth.table_from_box)).convex_hull
                in_the_way, drawn = things.distance(way) < MARKER_M, drawn + 1
                if in_the_way or drawn == DRAWS or not self.area.intersects(things):
                    return goal, in_the_way

    def place_obstacles(self):
        """Anywhere within 15 cm of the area's middle that is clear of the object and the marker."""
        marker = shapely.Point(self.target).buffer(MARKER_M)
        taken = (self.outline(self.truth.table_from_box) | marker).buffer(ROOM_M)
        while True:
            places = self.area.centroid.coords[0] + self.rng.uniform(-0.15, 0.15, (2, 2))
            self.rig.place_obstacles(np.c_[places, self.rng.uniform(0, np.pi, 2)])
            a, b = map(shapely.Polygon, self.rig.obstacles)
            if not taken.intersects(a | b) and a.distance(b) > 0.01:
                return self.wait(1.0)

    def steer(self, obstacles):
        (goal, in_the_way), pilot = self.draw_goal(), self.pilot
        pilot.goal, pushes, started_s = (
            planar_pose(goal @ self.true_from_scan),
            pilot.pushes,
            self.now_s,
        )
        hit = toppled = left_area = False
        self.reason = ""
        try:
            while not (pilot.arrived or toppled) and self.now_s - started_s < MOST_S:
                self.step()
                pose = self.truth.table_from_box
                hit, toppled = hit or self.truth.hit, pose[2, 2] < np.cos(TOPPLED_RAD)
                left_area |= not self.area.contains(self.outline(pose))
        except pushlab.Unreachable as error:
            self.reason = str(error)
        arrived, pilot.goal = pilot.arrived, None
        seconds, pose = self.now_s - started_s, self.truth.table_from_box
        error_m = self.outline(pose).centroid.distance(self.outline(goal).centroid)
        error_rad = abs(wrap_angle(planar_pose(pose)[2] - planar_pose(goal)[2]))
        return Outcome(
            self.kind,
            obstacles,
            arrived,
            error_m,
            0.0 if self.kind == "can" else error_rad,
            seconds,
            pilot.pushes - pushes,
            hit,
            toppled,
            left_area,
            in_the_way,
        )


def spatial(pose):
    x, y, yaw = pose
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


def trials(seed, goals):
    warm_up()
    bench, outcomes = Bench(seed), []
    with bench.rig:
        bench.explore()
        for obstacles in [0] * goals + [2] * goals:
            if len(outcomes) == goals:
                bench.place_obstacles()
            outcomes.append(bench.steer(obstacles))
            if not succeeded(outcomes[-1]):
                print(f"seed {seed}: {outcomes[-1]} {bench.reason}", file=sys.stderr, flush=True)
    return outcomes, bench.steps_s


def succeeded(outcome):
    is_there = outcome.error_m <= WITHIN[0] and outcome.error_rad <= WITHIN[1]
    return (
        is_there and outcome.arrived and not (outcome.hit or outcome.toppled or outcome.left_area)
    )


def row(outcomes):
    columns = Outcome(*map(np.array, zip(*outcomes)))
    obstacles, reached = columns.obstacles[0], sum(map(succeeded, outcomes))
    harms = [each.sum() for each in (columns.hit, columns.toppled, columns.left_area)]
    seconds = np.median(columns.seconds)
    missed = Counter(each.kind for each in outcomes if not succeeded(each))
    return [
        f"{obstacles}, in the way of {columns.in_the_way.sum()} goals" if obstacles else "none",
        aimed(f"{reached} of {len(outcomes)}", reached / len(outcomes) >= AIMS[obstacles]),
        aimed(f"{seconds:.1f} s", seconds <= 15) + f", {np.median(columns.pushes):.0f} pushes",
        f"{1000 * np.median(columns.error_m):.1f} mm, {degrees(np.median(columns.error_rad)):.1f}°",
        aimed(", ".join(map(str, harms)), not any(harms)),
        ", ".join(f"{kind} {count}" for kind, count in missed.most_common()) or "none",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    objects, goals = (2, 1) if parser.parse_args().quick else (20, 5)
    with ProcessPoolExecutor(2) as pool:
        runs = list(pool.map(trials, range(FIRST_SEED, FIRST_SEED + objects), [goals] * objects))
    outcomes = [each for outcomes, _ in runs for each in outcomes]
    print_table(
        f"{objects} objects, after {EXPLORING_PUSHES} exploring pushes each. "
        f"Aims: {AIMS[0]:.0%}, and {AIMS[2]:.0%} with obstacles; a median of 15 s; no harm.",
        ["Obstacles", "Reached", "Median", "Median error", "Hit, toppled, out of area", "Misses"],
        [row([each for each in outcomes if each.obstacles == count]) for count in AIMS],
    )
    steps_s = np.concatenate([steps for _, steps in runs])
    median_ms, slow_ms = 1000 * np.quantile(steps_s, (0.5, 0.99))
    print(
        f"\nA step takes {aimed(f'{median_ms:.2f} ms', median_ms <= 2)} of CPU at the median, and "
        f"{aimed(f'{slow_ms:.1f} ms', slow_ms <= 30)} at the 99th percentile (aims: 2 and 30)."
    )


if __name__ == "__main__":
    main()
