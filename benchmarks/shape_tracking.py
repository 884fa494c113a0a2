"""The shape tracker against small_gicp, Open3D and its coloured ICP: the same frames, one core.

python benchmarks/shape_tracking.py [--quick]

Pushlab is told the shape, or nothing; shape_tracking_peers.py says what the peers are told. Times
are of the CPU. The real frames come from PUSHLAB_DATA.
"""

import argparse
import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from common import print_table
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
PEER_MODELS = {"Shape given": ("given",), "Scan": ("first", "growing")}
FIRST_SEED = 7000  # the tracker was tuned on seeds below 1000
AUC_RANGE_M = 0.1
MIN_OVERLAP = 0.8
TURNING_PUSHES = 60  # two to five full turns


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
            runs[title][peer if shape else f"{peer}, {model}"] = theirs[f"{peer},{model}"]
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
    for title, by_tracker in results.items():
        scores = {name: score(each) for name, each in by_tracker.items()}
        rows = [[name, *(f"{x:.3f}" for x in s[0]), s[1]] for name, s in scores.items()]
        best = np.min([figures for name, (figures, _) in scores.items() if name != OURS], axis=0)
        rows.append([f"{OURS} / best peer", *(f"{x:.2f}" for x in scores[OURS][0] / best), ""])
        header = ["Tracker", "Median ms", "Mean ms", "RMS mm", "RMS °", "Median clip mm"]
        header += ["Median clip °", "Lost frames"]
        print_table(f"{title} ({len(seeds)} simulated shapes, with the hand)", header, rows)
        finding_s = np.concatenate([seconds[cuts] for _, seconds, cuts in by_tracker[OURS]])
        print(f"\nFinding it in the first frame: {1e3 * np.median(finding_s):.1f} ms (median).")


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


def real_sequence(source, symmetries, peers, folder):
    clip, rows = real_clip(source), []
    for title, runs in run_all(clip, peers, folder).items():
        for name, (poses, seconds) in runs.items():
            areas = (f"{area:.1f}" for area in areas_under_curve(poses, clip, symmetries))
            times = (f"{1e3 * each:.2f}" for each in (np.median(seconds), seconds[1:].mean()))
            rows.append([title, name, *areas, *times, np.isnan(poses[:, 0, 0]).sum()])
    header = ["", "Tracker", "ADD AUC", "ADD-S AUC", "Median ms", "Mean ms", "Lost frames"]
    print_table(f"Real: {source.name}, {len(clip.frames)} frames", header, rows)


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
        covered = f"{(overlaps >= MIN_OVERLAP).sum()} of {len(overlaps)}"
        rows.append([name, covered, f"{np.median(overlaps):.2f}", f"{overlaps.min():.2f}"])
    header = ["Frames", f"IoU ≥ {MIN_OVERLAP}", "Median IoU", "Least IoU"]
    print_table("Real: a scan from one frame", header, rows)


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


def long_scans(title, seeds, arm, make_ticks):
    rows = []
    for seed in seeds:
        with simulated_rig(seed, arm) as rig:
            footprint_mm, misses, counts = watched_scan(make_ticks(rig, seed), rig.scene.shape)
        kind = list(objects.KINDS)[seed % len(objects.KINDS)]
        name = f"{'printed' if objects.is_textured(seed) else 'plain'} {kind}"
        figures = footprint_mm, *rms(misses), *np.quantile(misses, 0.99, axis=0)
        rows.append([name, *(f"{x:.2f}" for x in figures), *counts])
    header = ["Shape", "Footprint, mm", "RMS mm", "RMS °", "99% mm", "99% °"]
    print_table(title, [*header, "Frames", "Blind", "No pose"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="fewer shapes")
    shapes, scans = (2, 1) if parser.parse_args().quick else (20, 6)
    warm_up()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        peers = Peers(folder, "shape_tracking_peers.py")
        with peers.process:
            simulated(range(FIRST_SEED, FIRST_SEED + shapes), peers, folder)
            seeds = range(FIRST_SEED + shapes, FIRST_SEED + shapes + scans)
            title = "A scan after ten simulated pushes, put down anew before each"
            long_scans(title, seeds, False, lambda rig, _: rig.session("free", 10))
            title = f"A scan that a simulated arm turns with {TURNING_PUSHES} pushes"
            long_scans(title, seeds, True, turning_strokes)
            if not os.environ.get("PUSHLAB_DATA"):
                print("\nPUSHLAB_DATA is not set, so the real frames were left out.")
                return
            real = Path(os.environ["PUSHLAB_DATA"]) / "rgbd"
            real_sequence(real / "mustard", np.eye(3)[None], peers, folder)
            real_sequence(real / "jack", Rotation.create_group("O").as_matrix(), peers, folder)
            real_stills(real)


if __name__ == "__main__":
    main()
