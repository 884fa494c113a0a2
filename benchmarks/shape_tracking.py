"""The shape tracker against small_gicp, Open3D and its coloured ICP: the same frames, one core.
Times are of the CPU, fusing included, and the mean leaves out the first frame. Pushlab is told the
shape or nothing, and finds the object by itself. The peers get the true first pose, the table and
a constant-velocity guess. For a scan they register against the first frame, or against a cloud
that grows. "Best peer" is the best of them all in each cell. Pushlab was tuned on other simulated
seeds, but on all the real sequences.

The simulated clips are of varied shapes, with clutter and the hand in view. A frame over 10 mm or
10° off is lost, and is left out of the RMS. A scan's frame is its own, so its first pose is
aligned. In the long scans that is its first pose with no blind axis, and frames with one are
counted but not scored. The rule that keeps a scan the same way up was made with their mug in view,
and the rule for hidden print with their can.

The real figures are areas under the accuracy curve up to 0.1 m, where a frame with no pose scores
zero. Their references are other trackers' fits, not ground truth.
"""

import argparse
import itertools
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from common import aimed, print_table
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits
from tracking import Peers, Run, rms, score

from pushlab.data import Camera, Frame
from pushlab.geometry import inverted, pose_matrix, transform_points
from pushlab.perception.frame_arrays import intrinsics_of
from pushlab.perception.shape.tracker import ShapeTracker, warm_up
from pushlab.perception.table import find_table
from pushlab.settings import load_settings
from pushlab.shapes.files import load_shape
from pushlab.simulation import objects
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.camera_bag import read_frames

OURS, PEERS = "Pushlab", ("small_gicp", "Open3D", "Open3D coloured")
PEER_MODELS = {"given": ("given",), "scanned": ("first", "growing")}
FIRST_SEED = 7000  # the tracker was tuned on seeds below 1000
AUC_RANGE_M = 0.1
MIN_OVERLAP, MIN_COVERED = 0.8, 10
PLACED_PUSHES, TURNING_PUSHES = 10, 30  # the latter make one to three full turns

MOST_TIME_RATIO = {"given": 1 / 3, "scanned": 1 / 2}
MOST_ERROR_RATIO = {"given": 0.6, "scanned": 0.5}
MOST_FOOTPRINT_MM, MOST_DRIFT_DEGREES = 2.0, 1.0
LEAST_AREAS = {  # ADD and ADD-S
    "mustard": {"given": (95, 97), "scanned": (92, 95)},
    "jack": {"given": (97, 98), "scanned": (90, 96)},
}
SYMMETRIES = {"mustard": np.eye(3)[None], "jack": Rotation.create_group("O").as_matrix()}


class Clip(NamedTuple):
    frames: list
    shape: object
    poses: np.ndarray  # true, at the depth stamps
    planes: np.ndarray
    cuts: np.ndarray  # the first frame, in which the object has to be found


def simulated_rig(seed, arm=False):
    """Shape, print, clutter and camera follow the seed."""
    rng = np.random.default_rng(seed)
    return SimulatedRig(
        load_settings(),
        seed,
        shape=objects.varied_shape(seed),
        textured=objects.is_textured(seed),
        scene_seed=seed,
        arm=arm,
        clutter=int(rng.integers(5)),
        camera_distance_m=rng.uniform(0.75, 1.1),
        camera_elevation_rad=rng.uniform(0.55, 1.05),
        camera_roll_rad=rng.uniform(-0.1, 0.1),
    )


def strokes(rig, seed):
    """Two pushes from about opposite sides, with no cut: nobody is given a pose but the first."""
    rng, footprint = np.random.default_rng([seed, 1]), rig.scene.footprint
    reach_m = np.linalg.norm(footprint.vertices - footprint.centroid, axis=1).max()
    bearing_rad, tick = rng.uniform(0, 2 * np.pi), None
    for tick in rig.rest(0.2):
        yield tick
    for _ in range(2):
        bearing_rad += np.pi + rng.uniform(-0.7, 0.7)
        way = np.array([np.cos(bearing_rad), np.sin(bearing_rad)])
        center = (tick.truth.table_from_box @ [*rig.scene.shape.mesh.centroid, 1])[:2]
        aim = center + rng.uniform(-0.5, 0.5) * reach_m * np.array([-way[1], way[0]])
        start, end = aim - (reach_m + 0.02) * way, aim + 0.02 * way
        for tick in rig.stroke(start, end, speed_m_s=0.08):
            yield tick


def turning_strokes(rig, seed):
    """Pushes that all turn it one way, and keep it about the middle of the table."""
    rng, footprint = np.random.default_rng([seed, 2]), rig.scene.footprint
    outline = (outline_points(footprint) - footprint.centroid) @ (1, 1j)
    clear_m, tick = rig.scene.marker_radius_m + 0.01, None
    for tick in rig.rest(0.3):
        yield tick
    for _ in range(TURNING_PUSHES):
        pose = tick.truth.table_from_box
        center = complex(*(pose @ [*footprint.centroid, 0, 1])[:2])
        bearing_rad = np.angle(complex(*rig.scene.middle()[:2]) - center) + rng.uniform(-1, 1)
        way = np.exp(1j * bearing_rad)
        ahead = outline * complex(*pose[:2, 0]) / way
        aside_m = rng.uniform(0.6, 0.85) * ahead.imag.max()
        touch = ahead[np.abs(ahead.imag - aside_m) < clear_m].real.min() + 1j * aside_m
        start, end = (center + way * (touch + along_m) for along_m in (-clear_m, 0.07))
        for tick in rig.stroke((start.real, start.imag), (end.real, end.imag), speed_m_s=0.1):
            yield tick


def simulated_clip(seed):
    with simulated_rig(seed) as rig:
        frames, _, truths = zip(*strokes(rig, seed))
    poses = np.array([truth.camera_from_box_at_depth for truth in truths])
    cuts = np.arange(len(frames)) == 0
    return Clip(frames, rig.scene.shape, poses, np.array([t.plane for t in truths]), cuts)


def real_clip(folder):
    frames = list(read_frames(folder, load_settings()))
    poses = pose_matrix(np.loadtxt(folder / "reference.csv", delimiter=",", skiprows=1)[:, 1:])
    planes, cuts = np.tile(find_table(frames[0]), (len(frames), 1)), np.arange(len(frames)) == 0
    return Clip(frames, load_shape(folder / "mesh.obj"), poses, planes, cuts)


def new_tracker(shape, folder):
    """Given a shape as a user gives it: in a file."""
    if shape is None:
        return ShapeTracker(load_settings(None, {"box.shape": "scan"}))
    path = Path(tempfile.mkdtemp(dir=folder), "shape.obj")
    lines = [f"v {x} {y} {z}" for x, y, z in shape.mesh.vertices]
    path.write_text("\n".join(lines + [f"f {a} {b} {c}" for a, b, c in shape.mesh.triangles + 1]))
    return ShapeTracker(load_settings(None, {"box.shape": str(path)}))


def run_ours(tracker, clip, aligned):
    """Return the run, and the scan's frame from the true shape's, as its first pose has it."""
    poses, seconds = np.full(clip.poses.shape, np.nan), []
    for pose, frame in zip(poses, clip.frames):
        start_s = time.process_time()
        seen = tracker.update(frame)
        seconds.append(time.process_time() - start_s)
        if seen.camera_from_box is not None:
            pose[:] = seen.camera_from_box
    first = np.isfinite(poses[:, 0, 0]).argmax()
    scan_from_shape = inverted(poses[first]) @ clip.poses[first] if aligned else np.eye(4)
    return Run(poses @ scan_from_shape, np.array(seconds)), scan_from_shape


def run_all(clip, peers, folder):
    """{title: {tracker: run}}"""
    theirs = peers.ask(
        [f"{peer},{model}" for peer in PEERS for model in sum(PEER_MODELS.values(), ())],
        depth_m=[frame.depth_m for frame in clip.frames],
        color_bgr=[frame.color_bgr for frame in clip.frames],
        stamps=[frame.depth_stamp_s for frame in clip.frames],
        lens=intrinsics_of(clip.frames[0].camera),
        vertices=clip.shape.mesh.vertices,
        triangles=clip.shape.mesh.triangles,
        poses=clip.poses[:1],
        planes=clip.planes,
    )
    runs = {}
    for (title, models), shape in zip(PEER_MODELS.items(), (clip.shape, None)):
        runs[title] = {OURS: run_ours(new_tracker(shape, folder), clip, shape is None)[0]}
        for peer, model in itertools.product(PEERS, models):
            runs[title][f"{peer}, {model}"] = theirs[f"{peer},{model}"]
    return runs


def errors(poses, clip):
    """(n, 2): millimetres at the centroid and degrees, up to the symmetries; NaN for no pose."""
    misses, shape = inverted(clip.poses) @ poses, clip.shape
    centroid = shape.mesh.centroid
    moves_m = np.linalg.norm(misses[:, :3, :3] @ centroid + misses[:, :3, 3] - centroid, axis=1)
    if shape.spin_axis is not None:
        cosines = np.abs(misses[:, :3, :3] @ shape.spin_axis @ shape.spin_axis)
    else:
        cosines = (np.einsum("nij,sij->ns", misses[:, :3, :3], shape.symmetries).max(1) - 1) / 2
    return np.column_stack([1e3 * moves_m, np.degrees(np.arccos(cosines.clip(-1, 1)))])


def simulated(seeds, peers, folder):
    results = {}
    for clip in map(simulated_clip, seeds):
        for title, runs in run_all(clip, peers, folder).items():
            for name, run in runs.items():
                result = errors(run.poses, clip), run.seconds, clip.cuts
                results.setdefault(title, {}).setdefault(name, []).append(result)
    rows = [row for each in results.items() for row in simulated_rows(*each)]
    print_table(
        f"Simulated, {len(seeds)} shapes. The aims for the ratio: with the shape given, 1/3 of the "
        "time and 0.6 of the error; scanned, 1/2 of each.",
        ["Shape", "Tracker", "Median ms", "Mean ms", "RMS mm", "RMS °", "Lost frames"],
        rows,
    )


def simulated_rows(title, by_tracker):
    """Pushlab, each library's best in each cell, and the ratio to the best of all."""
    scores = {name: score(each) for name, each in by_tracker.items()}
    rows, figures = [], []
    for tracker in (OURS, *PEERS):
        own = [each for name, each in scores.items() if name.split(",")[0] == tracker]
        figures.append(np.min([each[:4] for each, _ in own], axis=0))
        lost = min((lost for _, lost in own), key=lambda text: int(text.split()[0]))
        rows.append([title, tracker, *(f"{x:.2f}" for x in figures[-1]), lost])
    aims = np.repeat([MOST_TIME_RATIO[title], MOST_ERROR_RATIO[title]], 2)
    ratios = figures[0] / np.min(figures[1:], axis=0)
    cells = [aimed(f"{ratio:.2f}", ratio <= aim) for ratio, aim in zip(ratios, aims)]
    return [*rows, [title, f"{OURS} / best peer", *cells, ""]]


def areas_under_curve(poses, clip, symmetries):
    """ADD, up to the symmetries, and ADD-S. A frame with no pose scores zero."""
    vertices = clip.shape.mesh.vertices
    tree, some, found = cKDTree(vertices), vertices[:: len(vertices) // 200 + 1], []
    for miss in (inverted(clip.poses) @ poses)[np.isfinite(poses[:, 0, 0])]:
        moved = transform_points(miss, some)
        apart_m = np.linalg.norm(moved - some @ symmetries, axis=-1).mean(-1).min()
        found.append((apart_m, tree.query(moved)[0].mean()))
    scores = np.maximum(1 - np.reshape(found, (-1, 2)) / AUC_RANGE_M, 0)
    return 100 * scores.sum(0) / len(poses)


def real_rows(source, peers, folder):
    clip, symmetries = real_clip(source), SYMMETRIES[source.name]
    for title, runs in run_all(clip, peers, folder).items():
        areas = {name: areas_under_curve(run.poses, clip, symmetries) for name, run in runs.items()}
        times_ms = {name: 1e3 * np.median(run.seconds) for name, run in runs.items()}
        ours, our_ms = areas.pop(OURS), times_ms.pop(OURS)
        figures = zip(ours, LEAST_AREAS[source.name][title], np.max([*areas.values()], axis=0))
        cells = [f"{aimed(f'{x:.1f}', x >= aim)} ({peer:.1f})" for x, aim, peer in figures]
        times = f"{our_ms:.2f} ({min(times_ms.values()):.2f})"
        yield [f"{source.name}, {len(clip.frames)} frames", title, *cells, times]


def real_sequences(real, names, peers, folder):
    aims = "; ".join(
        f"{name} " + " and ".join(f"{a} / {b} {title}" for title, (a, b) in by_title.items())
        for name, by_title in LEAST_AREAS.items()
    )
    print_table(
        f"Real, with the best peer in brackets. The aims for ADD / ADD-S: {aims}.",
        ["Sequence", "Shape", "ADD", "ADD-S", "Median ms"],
        [row for name in names for row in real_rows(real / name, peers, folder)],
    )


def still_overlap(color_path):
    """Of the first frame's scan, drawn in the image, with the object that it covers most."""
    color, depth, labels = (
        cv2.imread(str(color_path).replace("color.png", f"{kind}.png"), cv2.IMREAD_UNCHANGED)
        for kind in ("color", "depth", "label")
    )
    frame = Frame(Camera(), color, 0.0, depth.astype(np.float32) / 1000, 0.0)
    tracker, mask = new_tracker(None, None), np.zeros(depth.shape, np.uint8)
    pose, lens = tracker.update(frame).camera_from_box, np.array(intrinsics_of(frame.camera))
    if pose is None:
        return 0.0
    corners = transform_points(pose, tracker.shape.corners)
    for triangle in np.rint(corners[..., :2] / corners[..., 2:] * lens[:2] + lens[2:]):
        cv2.fillConvexPoly(mask, triangle.astype(np.int32), 1)
    things = [labels // 10 == number for number in np.unique(labels // 10) if number > 1]
    return max((thing & mask).sum() / (thing | mask).sum() for thing in things)


def real_stills(folder):
    rows = []
    for name in ("round_things", "boxes_on_table"):
        overlaps = np.array([still_overlap(p) for p in sorted(folder.glob(f"{name}/*_color.png"))])
        count = (overlaps >= MIN_OVERLAP).sum()
        covered = aimed(f"{count} of {len(overlaps)}", count >= MIN_COVERED)
        rows.append([name, covered, f"{np.median(overlaps):.2f}", f"{overlaps.min():.2f}"])
    header = ["Frames", f"IoU ≥ {MIN_OVERLAP}", "Median IoU", "Least IoU"]
    caption = f"Real, the mask of a scan from one frame. The aim is {MIN_COVERED} of round_things."
    print_table(caption, header, rows)


def outline_points(footprint, spacing_m=0.001):
    parts = zip(footprint.vertices, footprint.edges, footprint.lengths_m)
    return np.vstack([a + np.arange(0, 1, spacing_m / m)[:, None] * edge for a, edge, m in parts])


def footprint_error_m(scan, scan_from_shape, shape):
    """The mean distance from each outline to the other."""
    shape_from_scan = inverted(scan_from_shape)
    found = scan.moved(shape_from_scan[:3, :3], shape_from_scan[:3, 3]).footprint
    pairs = ((found, shape.footprint), (shape.footprint, found))
    return np.mean([np.abs(a.distance_m(outline_points(b))).mean() for a, b in pairs])


def watched_scan(ticks, shape):
    """The footprint's error in mm, errors() where the turn is told, and the frames without.

    A scan's frame is aligned at its first pose with no blind axis, if there is one.
    """
    tracker, seen, true = new_tracker(None, None), [], []
    for frame, _, truth in ticks:
        seen.append(tracker.update(frame))
        true.append(truth.camera_from_box_at_depth)
    found = [n for n, each in enumerate(seen) if each.camera_from_box is not None]
    told = [n for n in found if seen[n].blind_axis is None]
    scored = told if told and shape.spin_axis is None else found
    poses, true = np.array([seen[n].camera_from_box for n in scored]), np.array(true)[scored]
    scan_from_shape = inverted(poses[0]) @ true[0]
    misses = errors(poses @ scan_from_shape, Clip(None, shape, true, None, None))
    if shape.spin_axis is not None and len(told) > len(found) / 2:  # print tells a can's turn
        turns = (inverted(true) @ poses @ scan_from_shape)[np.isin(found, told), :3, :3]
        misses = misses[np.isin(found, told)]
        misses[:, 1] = np.degrees(Rotation.from_matrix(turns).magnitude())
    footprint_mm = 1e3 * footprint_error_m(tracker.shape, scan_from_shape, shape)
    return footprint_mm, misses, (len(seen), len(found) - len(told), len(seen) - len(found))


def long_scan(seed, by_arm):
    """The cells of one scene."""
    cv2.setNumThreads(1)
    with simulated_rig(seed, by_arm) as rig, threadpool_limits(1):
        ticks = turning_strokes(rig, seed) if by_arm else rig.session("free", PLACED_PUSHES)
        footprint_mm, misses, (frames, blind, lost) = watched_scan(ticks, rig.scene.shape)
    rms_mm, rms_degrees = rms(misses)
    return [
        aimed(f"{footprint_mm:.1f}", footprint_mm <= MOST_FOOTPRINT_MM),
        f"{rms_mm:.1f}",
        aimed(f"{rms_degrees:.2f}", rms_degrees <= MOST_DRIFT_DEGREES),
        f"{np.quantile(misses[:, 1], 0.99):.1f}",
        f"{blind / frames:.0%}",
        f"{lost / frames:.0%}",
    ]


def long_scans(seeds):
    """These are not timed, so they use two cores. OpenGL does not survive a fork."""
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        scenes = [pool.map(long_scan, seeds, [by_arm] * len(seeds)) for by_arm in (False, True)]
        rows = []
        for seed, placed, turned in zip(seeds, *scenes):
            kind = list(objects.KINDS)[seed % len(objects.KINDS)]
            name = f"{'printed' if objects.is_textured(seed) else 'plain'} {kind}"
            rows.append([name, *map(" / ".join, zip(placed, turned))])
    print_table(
        f"Simulated long scans: put down anew before each of {PLACED_PUSHES} pushes / turned one "
        f"way by an arm with {TURNING_PUSHES}. The aims: a footprint within "
        f"{MOST_FOOTPRINT_MM:.0f} mm on average, and an RMS of {MOST_DRIFT_DEGREES:.0f}°.",
        ["Shape", "Footprint, mm", "RMS mm", "RMS °", "99% °", "Blind", "No pose"],
        rows,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer shapes, one real sequence")
    quick, data = parser.parse_args().quick, os.environ.get("PUSHLAB_DATA")
    shapes, scans, sequences = (1, 1, ["jack"]) if quick else (20, 6, list(LEAST_AREAS))
    warm_up()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        peers = Peers(folder, "shape_tracking_peers.py")
        with peers.process:
            simulated(range(FIRST_SEED, FIRST_SEED + shapes), peers, folder)
            if data:
                real_sequences(Path(data, "rgbd"), sequences, peers, folder)
                real_stills(Path(data, "rgbd"))
            else:
                print("\nPUSHLAB_DATA is not set, so the real frames were left out.")
    long_scans(range(FIRST_SEED + shapes, FIRST_SEED + shapes + scans))


if __name__ == "__main__":
    main()
