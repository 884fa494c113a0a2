"""The box tracker, small_gicp and Open3D follow the same decoded frames, on one core.

The peers are given the size, the table's plane, and the true pose at the start and at each cut.
They guess at a constant velocity, and register every second pixel within 15 mm of the guess, table
removed, to all six faces sampled at 3 mm: point to plane, with a 10 mm gate and at most 10
iterations. Open3D has exact normals and Tukey's loss at 5 mm; small_gicp cannot be given normals,
and estimates them from five neighbours. Pushlab is given the whole frame, and at most the size.
Times are CPU time, and include the peers' cropping but not their guess or their models' building.

Each simulated clip is two pushes with a cut between them, and has its own box size, textures,
clutter and camera pose, from seeds that tuning did not use. All scenes but the first have a hand in
view. Two add a real camera's faults: a depth delay that sweeps from -12 to 21 ms, and depth edges
eroded by 6 to 10 pixels. A frame is lost if it has no pose, or one more than 10 mm or 10° off, and
the RMS errors are over the other frames.

The real frames were used in developing the tracker. The cube is filmed by a hand-held camera, and
its reference is precise to about 0.9 mm. It is played from six starts in each direction, one
constant offset in the cube's frame is removed from each run, and the peers get Pushlab's plane.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
import venv
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from common import aimed, print_table
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from pushlab.data import Camera, Frame
from pushlab.geometry import pose_matrix
from pushlab.perception.box.drawing import corner_pixels
from pushlab.perception.box.tracker import BoxTracker, warm_up
from pushlab.perception.frame_arrays import intrinsics_of
from pushlab.perception.table import find_table
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.camera_bag import read_frames

PEERS_HOME = Path(__file__).resolve().parents[1] / ".build" / "peers"
PACKAGES = ("small-gicp==1.0.1", "open3d-cpu==0.20.0")
OURS, PEERS = "Pushlab", ("small_gicp", "Open3D")
FIRST_SEED = 5000  # the tracker was tuned on seeds below 2000
LOST_MM, LOST_DEGREES = 10.0, 10.0  # a pose further off than this is a lost frame
MAX_TIME_RATIO, MAX_ERROR_RATIO, MAX_CUBE_MM = 0.25, 0.5, 2.1  # the aims
SIZES_OFF_MM = {"Right": 0, "3 mm off": 3, "12 mm off": 12, "Not given": None}
CUBE_M = (0.085, 0.085, 0.085)
CUBE_STARTS = range(0, 60, 10)  # frames left out at the beginning
# Each scene's number of clips, and the changes to the simulator that they take in turn.
SCENES = {
    "Marker alone": (12, [{"hand_scale": 0.0}]),
    "Marker and hand": (12, [{}]),
    "Moving camera": (3, [{"camera_sway_m": 0.06}]),
    "Toppling": (3, [{"label": "topple", "box_size_m": (0.09, 0.07, 0.2)}]),
    # A clip lasts 6 s, so these starts cover a sweep between them.
    "Sweeping delay": (
        6,
        [{"depth_sweep_period_s": 15.0, "depth_delay_s": at_s} for at_s in (0.02, 0.0, 0.012)],
    ),
    "Eroded edges": (6, [{"depth_erosion_px": width_px} for width_px in (8, 6, 10)]),
}
SYMMETRIES = Rotation.create_group("D2")


class Clip(NamedTuple):
    frames: list
    size_m: tuple
    poses: np.ndarray  # true, at the depth stamps
    planes: np.ndarray
    cuts: np.ndarray  # the first frame, and those where the box was placed anew
    later_poses: np.ndarray  # true at each frame's later stamp, which is the one Pushlab reports


class Run(NamedTuple):
    poses: np.ndarray  # NaN where the tracker gave none
    seconds: np.ndarray


def simulated_clip(seed, label=None, **changes):
    """Two pushes with a cut between them. Box, textures, clutter and camera follow the seed."""
    rng = np.random.default_rng(seed)
    scene = {
        "box_size_m": tuple(rng.uniform((0.1, 0.07, 0.03), (0.22, 0.14, 0.1))),
        "scene_seed": seed,
        "hand_scale": 1.0,
        "clutter": int(rng.integers(7)),
        "camera_distance_m": rng.uniform(0.75, 1.15),
        "camera_elevation_rad": rng.uniform(0.55, 1.05),
        "camera_roll_rad": rng.uniform(-0.1, 0.1),
        **changes,
    }
    with SimulatedRig(load_settings(), seed, **scene) as rig:
        frames, _, truths = zip(*rig.session(label or ("move", "rotate", "both")[seed % 3], 2))
    poses = np.array([truth.camera_from_box_at_depth for truth in truths])
    cuts = np.diff([truth.push for truth in truths], prepend=-1) != 0
    color_is_later = np.array([truth.color_stamp_s > truth.depth_stamp_s for truth in truths])
    later = np.where(color_is_later[:, None, None], [t.camera_from_box for t in truths], poses)
    planes = np.array([truth.plane for truth in truths])
    return Clip(frames, scene["box_size_m"], poses, planes, cuts, later)


def run_ours(frames, size_m):
    """Return the run, the tracker and its planes. It is told nothing but the size, if that."""
    tracker = BoxTracker(load_settings(None, {"box.size_m": size_m and list(size_m)}))
    seen, seconds = [], []
    for frame in frames:
        start_s = time.process_time()
        seen.append(tracker.update(frame))
        seconds.append(time.process_time() - start_s)
    poses = [s.camera_from_box if s.status == "tracking" else np.full((4, 4), np.nan) for s in seen]
    return Run(np.array(poses), np.array(seconds)), tracker, [s.plane for s in seen]


def run_with_size(clip, off_mm):
    """The longest side is given so much too long and the others too short; with None, no size."""
    if off_mm is not None:
        longest = np.array(clip.size_m) == max(clip.size_m)
        given_m = clip.size_m + np.where(longest, off_mm, -off_mm) / 1e3
        return run_ours(clip.frames, given_m.tolist())[0]
    # A measured box has x along its long side, so turn its poses if the clip's has y there.
    run = run_ours(clip.frames, None)[0]
    quarter_turn = pose_matrix(np.array([0, 0, 0, 0, 0, 0.5**0.5, 0.5**0.5]))
    return run._replace(poses=run.poses @ quarter_turn) if clip.size_m[0] < clip.size_m[1] else run


class Peers:
    """A script of peers, running in their own environment."""

    def __init__(self, folder, script="tracking_peers.py"):
        python, self._folder = PEERS_HOME / "bin" / "python", Path(folder)
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        environment.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        if not (PEERS_HOME / "installed").exists():
            venv.create(PEERS_HOME, with_pip=True, symlinks=True)
            install = [python, "-m", "pip", "install", "--quiet", *PACKAGES]
            subprocess.run(install, env=environment, stdout=sys.stderr, check=True)
            (PEERS_HOME / "installed").touch()
        command, pipe = (
            [python, "-I", Path(__file__).with_name(script)],
            subprocess.PIPE,
        )
        self.process = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, text=True
        )

    def run(self, clip):
        arrays = {k: v for k, v in clip._asdict().items() if k != "frames"}
        depth_m = [frame.depth_m for frame in clip.frames]
        lens = intrinsics_of(clip.frames[0].camera)
        return self.ask(PEERS, depth_m=depth_m, lens=lens, **arrays)

    def ask(self, names, **arrays):
        np.savez(self._folder / "clip", **arrays)
        print(self._folder, file=self.process.stdin, flush=True)
        if "done\n" not in iter(self.process.stdout.readline, ""):
            sys.exit("the peers stopped; see their message above")
        return {name: Run(**np.load(self._folder / f"{name}.npz")) for name in names}


def errors(poses, true, remove_offset=False):
    """(n, 2): millimetres and degrees; NaN where there is no pose."""
    given, result = ~np.isnan(poses[:, 0, 0]), np.full((len(poses), 2), np.nan)
    if given.any():
        misses = np.linalg.inv(true[given]) @ poses[given]
        moves, turns = misses[:, :3, 3], Rotation.from_matrix(misses[:, :3, :3])
        if remove_offset:
            moves, angles = moves - moves.mean(axis=0), (turns.mean().inv() * turns).magnitude()
        else:
            angles = np.min([(turns * SYMMETRIES[k]).magnitude() for k in range(4)], axis=0)
        result[given] = np.column_stack([1e3 * np.linalg.norm(moves, axis=1), np.degrees(angles)])
    return result


def rms(values):
    return np.sqrt(np.nanmean(np.square(values), axis=0))


def score(results):
    """From (errors, seconds, cuts) per clip: times in ms, errors in mm and degrees, lost frames."""
    misses, seconds, cuts = (np.concatenate(each) for each in zip(*results))
    held = (misses < (LOST_MM, LOST_DEGREES)).all(axis=1)
    typical = np.median([rms(clip_misses) for clip_misses, _, _ in results], axis=0)
    times_ms = 1e3 * np.median(seconds), 1e3 * seconds[~cuts].mean()
    return np.array([*times_ms, *rms(misses[held]), *typical]), f"{(~held).sum()} of {len(held)}"


def run_scene(clips, peers):
    """For each peer and each of SIZES_OFF_MM, what score() takes."""
    results = {}
    for clip in clips:
        ours = {name: run_with_size(clip, off_mm) for name, off_mm in SIZES_OFF_MM.items()}
        for name, run in {**ours, **peers.run(clip)}.items():
            true = clip.poses if name in PEERS else clip.later_poses
            results.setdefault(name, []).append((errors(run.poses, true), run.seconds, clip.cuts))
    return results


def scene_row(results):
    ours, lost = score(results["Right"])
    theirs, their_lost = zip(*(score(results[name]) for name in PEERS))
    best, cells = np.min(theirs, axis=0), []
    for column, aim in ((0, MAX_TIME_RATIO), (2, MAX_ERROR_RATIO), (3, MAX_ERROR_RATIO)):
        ratio = ours[column] / best[column]
        figures = f"{ours[column]:.3f} / {best[column]:.3f}"
        cells.append(f"{figures} = {aimed(f'{ratio:.2f}', ratio <= aim)}")
    finding_s = np.concatenate([seconds[cuts] for _, seconds, cuts in results["Right"]])
    fewest = min(int(each.split()[0]) for each in their_lost)
    return [*cells, lost.replace(" of", f" / {fewest} of"), f"{1e3 * np.median(finding_s):.0f}"]


def simulated(peers, is_quick):
    seeds, scenes = itertools.count(FIRST_SEED), {}
    for title, (count, variants) in SCENES.items():
        print(title, file=sys.stderr)
        changes = itertools.islice(itertools.cycle(variants), 1 if is_quick else count)
        scenes[title] = run_scene((simulated_clip(next(seeds), **each) for each in changes), peers)
    print_table(
        "Simulated, size given: Pushlab / the best peer in that cell. The aims are at most "
        f"{MAX_TIME_RATIO} for time and {MAX_ERROR_RATIO} for error. Finding is Pushlab's median "
        "time at a start or a cut.",
        ["Scene (clips)", "Median ms", "RMS mm", "RMS °", "Lost frames", "Finding, ms"],
        [[f"{title} ({len(each['Right'])})", *scene_row(each)] for title, each in scenes.items()],
    )
    rows = []
    for name in SIZES_OFF_MM:
        figures, lost = score([clip for results in scenes.values() for clip in results[name]])
        rows.append([name, f"{figures[2]:.3f}", f"{figures[3]:.3f}", lost])
    header = ["Size", "RMS mm", "RMS °", "Lost frames"]
    print_table("Pushlab on all those clips, by the size that it is given:", header, rows)


def real_cube(folder, peers, starts):
    frames = list(read_frames(folder / "cube.bag", load_settings()))
    true = pose_matrix(np.loadtxt(folder / "cube_reference.csv", delimiter=",", skiprows=1)[:, 1:])
    results = {}
    for start, step in itertools.product(starts, (1, -1)):
        order = np.arange(len(frames))[::step][start:]
        # Played backwards, the frames keep the stamps of the forward run.
        played = [
            replace(frames[row], color_stamp_s=at.color_stamp_s, depth_stamp_s=at.depth_stamp_s)
            for row, at in zip(order, frames)
        ]
        run, _, planes = run_ours(played, CUBE_M)
        runs = {OURS: run, f"{OURS}, size not given": run_ours(played, None)[0]}
        known = [plane for plane in planes if plane is not None]
        planes = np.array([known[0] if plane is None else plane for plane in planes])
        runs.update(
            peers.run(Clip(played, CUBE_M, true[order], planes, order == order[0], true[order]))
        )
        for name, (poses, seconds) in runs.items():
            results.setdefault(name, []).append((errors(poses, true[order], True), seconds))
    rows = []
    for name, runs in results.items():
        misses, seconds = (np.concatenate(each) for each in zip(*runs))
        worst_mm = max(rms(run_misses)[0] for run_misses, _ in runs)
        worst = aimed(f"{worst_mm:.2f}", name in PEERS or worst_mm <= MAX_CUBE_MM)
        figures = [f"{each:.2f}" for each in (1e3 * np.median(seconds), *rms(misses))]
        rows.append([name, *figures, worst, f"{np.isfinite(misses[:, 0]).sum()} of {len(misses)}"])
    header = ["Tracker", "Median ms", "RMS mm", "RMS °", "Worst run, mm", "Frames tracked"]
    print_table(f"The real cube. The aim is at most {MAX_CUBE_MM} mm in every run.", header, rows)


def still_frame(color_path):
    """Whether the table was found, and the overlap of the chosen box with the frontmost's mask."""
    color, depth, labels = (
        cv2.imread(str(color_path).replace("color.png", f"{kind}.png"), cv2.IMREAD_UNCHANGED)
        for kind in ("color", "depth", "label")
    )
    frame = Frame(Camera(), color, 0.0, depth.astype(np.float32) / 1000, 0.0)
    lens, plane = np.array(intrinsics_of(frame.camera)), find_table(frame)
    rows, columns = np.nonzero((labels > 0) & (labels < 10) & (depth > 0))
    rays = np.column_stack([(np.column_stack([columns, rows]) - lens[2:]) / lens[:2], rows * 0 + 1])
    points = rays * frame.depth_m[rows, columns, None]
    table = plane is not None and np.median(np.abs(points @ plane[:3] + plane[3])) < 0.005
    run, tracker, _ = run_ours([frame], None)
    mask, true = np.zeros(depth.shape, np.uint8), labels // 10 == 2
    if tracker.size_m:
        corners = np.rint(corner_pixels(lens, run.poses[0], tracker.size_m)).astype(np.int32)
        cv2.fillConvexPoly(mask, cv2.convexHull(corners), 1)
    return table, (true & mask).sum() / (true | mask).sum(), 1e3 * run.seconds[0]


def real_boxes(folder):
    paths = sorted((folder / "boxes_on_table").glob("*_color.png"))
    tables, overlaps, times_ms = np.array([still_frame(path) for path in paths]).T
    row = [f"{count:.0f} of {len(paths)}" for count in (tables.sum(), (overlaps >= 0.85).sum())]
    row += [f"{np.median(overlaps):.2f}", f"{overlaps.min():.2f}", f"{np.median(times_ms):.1f}"]
    header = ["Table found", "Frontmost box, IoU ≥ 0.85", "Median IoU", "Least IoU", "Median ms"]
    print_table("Real boxes on a table, one frame each, with no size given:", header, [row])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="one clip of each scene")
    is_quick = parser.parse_args().quick
    warm_up()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        peers = Peers(folder)
        with peers.process:
            simulated(peers, is_quick)
            if os.environ.get("PUSHLAB_DATA"):
                rgbd = Path(os.environ["PUSHLAB_DATA"]) / "rgbd"
                real_cube(rgbd, peers, CUBE_STARTS[-1:] if is_quick else CUBE_STARTS)
                real_boxes(rgbd)
            else:
                print("\nPUSHLAB_DATA is not set, so the real frames were left out.")


if __name__ == "__main__":
    main()
