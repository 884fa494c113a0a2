"""Simulated, from pixels: `collect_move` and `collect_rotate` with `marker:=tf
table_frame:=base_link`, against the truth in that frame. Then `pushlab calibrate` on a camera that
tf misplaces.
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np
from common import planar_pose, print_table

import pushlab
from pushlab.data import Table, Tracks
from pushlab.geometry import wrap_angle
from pushlab.motion.calibration import calibrate
from pushlab.ros.master import private_master, running
from pushlab.settings import load_settings
from pushlab.simulation.arm import ArmStandIn
from pushlab.simulation.rig import SimulatedRig
from pushlab.simulation.tracks import simulated_tracks
from pushlab.storage.recording.reader import read_recording

ARM = load_settings(overrides={"simulation.arm": True})
SEED = 71
ERROR_M = 0.005
VELOCITY_SPACES = ("6", "twist")


def collect(label: str, pushes: int, folder: str) -> Table:
    launch = f"roslaunch trainer collect_{label}.launch camera:=sim marker:=tf"
    more = f"table_frame:=base_link pushes:={pushes} seed:={SEED} output:={folder}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with private_master() as env, running([*launch.split(), *more.split()], env, **quiet) as run:
        run.wait()
    (path,) = Path(folder).glob(f"{label}_*.bag")
    return read_recording(path).pushes


def true_pushes(label: str, pushes: int) -> np.ndarray:
    """The same seed without pictures: the box's start and end poses, and the stroke's end."""
    rows = []
    with SimulatedRig(ARM, SEED) as rig:
        arm = ArmStandIn(rig.scene)
        for _, push in groupby(rig.session(label, pushes, False), lambda tick: tick.truth.push):
            ticks = list(push)
            poses = [
                planar_pose(arm.base_from_table @ ticks[i].truth.table_from_box) for i in (0, -1)
            ]
            path = np.array([arm.tool(tick)[1:3] for tick in ticks if tick.truth.touching])
            rows.append([*poses[0], *poses[1], *path[((path - path[0]) ** 2).sum(1).argmax()]])
    return np.array(rows)


def errors(found: Table, truth: np.ndarray) -> list[str]:
    def apart_mm(x: str, y: str, column: int) -> np.ndarray:
        return 1000 * np.hypot(found[x] - truth[:, column], found[y] - truth[:, column + 1])

    turn_rad = found["yaw1"] - found["yaw0"] - (truth[:, 5] - truth[:, 2])
    places_mm = apart_mm("x0", "y0", 0), apart_mm("x1", "y1", 3), apart_mm("tip_x1", "tip_y1", 6)
    turn_deg = np.degrees(np.abs(wrap_angle(turn_rad)))
    return [f"{each.mean():.2f} ({each.max():.2f})" for each in (*places_mm, turn_deg)]


def live(pushes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [label, pushes, *errors(collect(label, pushes, folder), true_pushes(label, pushes))]
            for label in ("move", "rotate")
        ]
        results = pushlab.evaluate(pushlab.load_data(folder)).results
    header = ["Label", "Pushes", "Start, mm", "End, mm", "Stroke's end, mm", "Turn, deg"]
    print_table("The mean error, and the worst:", header, rows)
    least = min(each.accuracy for each in results if each.candidate.space in VELOCITY_SPACES)
    print(
        f"\nFrom velocities alone, the worst learner tells the two apart in {least:.1%} of samples."
    )


def calibration(rigs: int) -> None:
    rows = []
    for seed in range(rigs):
        bearing = np.random.default_rng(seed).uniform(-np.pi, np.pi)
        error_m = ERROR_M * np.array([np.cos(bearing), np.sin(bearing), 0])
        label = ("move", "rotate", "free")[seed % 3]
        settings = ARM.changed({"simulation.calibration_error_m": error_m.tolist()})
        chunks, seen = zip(*simulated_tracks(settings, label, 20, 100 + seed))
        found = calibrate([(Tracks.join(chunks), seen[-1])], settings)
        missed_mm = 1000 * np.linalg.norm(found.offset_m.value + error_m)
        rows.append(
            [label, found.pushes, f"{missed_mm:.2f}", f"{1000 * found.offset_m.within:.2f}"]
        )
    header = ["Label", "Pushes that moved it", "Left over, mm", "Stated 90% interval, mm"]
    print_table(f"A {1000 * ERROR_M:g} mm calibration error, after 20 pushes:", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    live(8 if quick else 20)
    calibration(1 if quick else 3)


if __name__ == "__main__":
    main()
