"""Simulated: the marker at 0.9 m in five scenes, on one core. The sensor model gives it no depth in
3% of frames. The peer is the usual OpenCV recipe: the largest blob's centroid and its median depth.
"""

from __future__ import annotations

import argparse
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import PUSHLAB, print_table, timed_command

from pushlab.data import Frame
from pushlab.perception.ball.color import color_mask
from pushlab.perception.marker import MarkerTracker
from pushlab.settings import load_settings
from pushlab.simulation.equipment import TALL_BOX_M
from pushlab.simulation.rig import RATE_HZ, SimulatedRig

SETTINGS = load_settings()
SCENES: list[tuple[str, dict[str, Any]]] = [
    ("move", {"scene_seed": 101}),
    ("rotate", {"scene_seed": 102, "clutter": 8, "camera_elevation_rad": 0.6}),
    ("topple", {"scene_seed": 103, "box_size_m": TALL_BOX_M, "marker_radius_m": 0.01}),
    ("slide", {"scene_seed": 104, "camera_elevation_rad": 1.0, "marker_radius_m": 0.016}),
    ("free", {"scene_seed": 105, "depth_delay_s": 0.02, "camera_roll_rad": 0.2}),
]


def blob_centroid(frame: Frame, radius_m: float) -> np.ndarray | None:
    """The usual OpenCV recipe: the largest blob's centroid, its median depth, and a radius more."""
    mask = color_mask(frame.color_bgr, *SETTINGS.marker.hsv_range())
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    left, top, width, height = cv2.boundingRect(max(outlines, key=cv2.contourArea))
    rows, columns = np.nonzero(mask[top : top + height, left : left + width])
    depths_m, camera = frame.depth_m[rows + top, columns + left], frame.camera
    if not depths_m.any():
        return None
    u, v = columns.mean() + left, rows.mean() + top
    ray = np.array([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1.0])
    median_below_surface = np.sqrt(0.5)  # of a radius, over a ball's disc
    return ray * (np.median(depths_m[depths_m > 0]) + median_below_surface * radius_m)


def marker_runs(pushes: int) -> dict[str, list[tuple[float, float]]]:
    """For each method, every frame's error in metres (NaN for no point) and time in seconds."""
    runs: dict[str, list[tuple[float, float]]] = {}
    for seed, (label, changes) in enumerate(SCENES, 100):
        with SimulatedRig(SETTINGS, seed, **changes) as rig:
            methods = list(_methods(rig.scene.marker_radius_m).items())
            for tick in rig.session(label, pushes):
                random.shuffle(methods)  # whichever goes first finds the caches cold
                for name, locate in methods:
                    start_s = time.thread_time()
                    center = locate(tick.frame)
                    spent_s = time.thread_time() - start_s
                    error = np.nan if center is None else center - tick.truth.marker
                    runs.setdefault(name, []).append((float(np.linalg.norm(error)), spent_s))
    return runs


def _methods(radius_m: float) -> dict[str, Any]:
    given = MarkerTracker(load_settings(None, {"marker.radius_m": radius_m}))
    measured = MarkerTracker(SETTINGS)
    return {
        "Pushlab, radius given": lambda frame: given.update(frame).center,
        "Pushlab, radius measured": lambda frame: measured.update(frame).center,
        "Blob centroid and median depth": lambda frame: blob_centroid(frame, radius_m),
    }


def print_marker_table(pushes: int) -> None:
    cv2.setNumThreads(0)
    rows = []
    for name, run in sorted(marker_runs(pushes).items()):
        errors_mm, times_ms = 1000 * np.array(run).T
        found = errors_mm[np.isfinite(errors_mm)]
        figures = np.sqrt(np.mean(found**2)), found.max(), np.median(times_ms)
        rows.append([name, f"{len(found) / len(run):.1%}", *(f"{each:.2f}" for each in figures)])
    header = ["Method", "Frames with a point", "RMS mm", "Worst mm", "Median ms"]
    print_table(f"{len(run):,} frames:", header, rows)


def simulate_s(pushes: int, flags: list[str]) -> float:
    """Wall time of the whole command, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        words = ["-o", str(Path(folder, "out.bag")), "--label", "rotate", "--pushes", str(pushes)]
        return timed_command(*PUSHLAB, "simulate", *words, *flags).seconds


def print_simulate_table(pushes: int) -> None:
    with SimulatedRig(SETTINGS) as rig:
        simulated_s = sum(1 for _ in rig.session("rotate", pushes, render=False)) / RATE_HZ
    simulate_s(1, [])  # compiles the kernels if they are not cached yet
    rows = [
        [f"`{flags}`", f"{simulated_s / simulate_s(pushes, flags.split()):.1f}"]
        for flags in ("--tracker builtin", "--tracker blort", "--images")
    ]
    caption = f"`pushlab simulate` of {pushes} pushes, with start-up and the full sensor model:"
    print_table(caption, ["Option", "Times real time"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    print_marker_table(1 if quick else 8)
    print_simulate_table(3 if quick else 20)
