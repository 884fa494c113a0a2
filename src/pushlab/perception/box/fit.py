"""Fitting a cuboid to one frame from a nearby guess, and judging the result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.perception.box import measure, solver
from pushlab.perception.view import View

MIN_HALF_M = 0.001
COLOR_NOISE_PX = 0.7
DEPTH_EDGE_NOISE_PX = 3.0
COLOR_GATES = (3.0, 1.2)
INNER = True
RESTING_WEIGHTS = np.array([[0.0005], [0.0005], [0.0001]]) ** -2  # tilt, tilt (rad) and gap (m)


class Box(NamedTuple):
    camera_from_box: np.ndarray
    half_m: np.ndarray

    def after(self, step: np.ndarray) -> Box:
        half_m = np.maximum(self.half_m + step[6:], MIN_HALF_M)
        return Box(solver.moved(self.camera_from_box, step, 1.0), half_m)


class Lag(NamedTuple):
    """At the colour's instant the box is `share` of the way from `earlier` to its depth pose."""

    earlier: np.ndarray
    share: float

    def color_pose(self, depth_pose: np.ndarray) -> np.ndarray:
        return solver.moved(self.earlier, solver.step_between(self.earlier, depth_pose), self.share)


class Evidence(NamedTuple):
    """How a frame bears a box out."""

    face_px: np.ndarray  # for each axis: pixels read on its face, behind it and before it
    area_px: float  # of the faces, read or not
    edges_right: int
    edges_wrong: int

    @property
    def support_px(self) -> float:
        return float(self.face_px[:, 0].sum())

    @property
    def see_through(self) -> float:
        """The share of the unhidden faces where the camera sees past the box."""
        behind_px = float(self.face_px[:, 1].sum())
        return behind_px / max(behind_px + self.support_px, 1.0)

    @property
    def wrong_outline(self) -> float:
        return self.edges_wrong / max(self.edges_wrong + self.edges_right, 1)


class Fit(NamedTuple):
    """A box and the normal equations [H | g] of a step from it, with their solution."""

    start: Box
    step: np.ndarray
    normal: np.ndarray
    evidence: Evidence

    @property
    def box(self) -> Box:
        return self.start.after(self.step)


class Fitter:
    """Fits boxes to one frame. `slack` is the prior's deviation for each number of a step."""

    def __init__(self, view: View, table_noise_m: float, distance_m: float) -> None:
        self._view = view
        self.noise_m = depth_noise_m(distance_m, table_noise_m)
        self._tolerance_m = 0.001 + 2.5 * self.noise_m
        self._pixel = max(view.lens[0] / 550.0, 0.7)  # lengths in pixels are for a VGA camera
        self._pixels_per_m = view.lens[0] / distance_m

    def see_through(self, box: Box) -> float:
        """A quick, lenient look at a guess: the share of it that the camera sees past."""
        points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 40)
        face_px = solver.count_faces(points, faces, np.zeros(9), 0.008 + self._tolerance_m)
        return Evidence(face_px, 0.0, 0, 0).see_through

    def approach(
        self, box: Box, slack: np.ndarray, reach_m: float, plane: np.ndarray | None = None
    ) -> Box:
        """Bring a box from as far off as `reach_m` to about a pixel, on sparse depth alone."""
        prior = _prior(slack)
        for _ in range(6):
            gate_m = max(reach_m, 1.5 * self._tolerance_m)
            reach_px = max(1.5 * reach_m * self._pixels_per_m, 6 * self._pixel)
            points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 120)
            lines, _ = self._depth_lines(box, 10, max(gate_m / 2, self._tolerance_m), reach_px)
            scales = np.array(
                [
                    [self.noise_m, gate_m, max(gate_m / 2, 1.3 * self._tolerance_m)],
                    [self._pixel, 1.5 * reach_px, max(reach_px / 2, 4 * self._pixel)],
                    [1.0, 1.0, 1.0],
                ]
            )
            held = prior if plane is None else prior + resting_prior(box, plane)
            step, _ = solver.solve(points, faces, lines, lines[:0], scales, held)
            box, travel_m = box.after(step), _travel_m(step, box.half_m)
            if travel_m < 1.5 * self.noise_m and reach_m < 0.012:
                break
            reach_m = max(0.6 * reach_m, min(travel_m, reach_m))
        return box

    def settle(
        self, box: Box, slack: np.ndarray, lag: Lag | None, plane: np.ndarray | None = None
    ) -> Fit:
        """Refine a box that is already close, on dense depth and the colour image's edges."""
        view, pixel = self._view, self._pixel
        points, faces = measure.face_points(view.depth_m, view.lens, *box, 1200)
        depth_lines, contradictions = self._depth_lines(box, 16, self._tolerance_m, 9 * pixel)
        scales = np.array(
            [
                [self.noise_m, 1.5 * self._tolerance_m, 1.2 * self._tolerance_m],
                [DEPTH_EDGE_NOISE_PX * pixel, 6 * pixel, 4 * pixel],
                [COLOR_NOISE_PX * pixel, COLOR_GATES[0] * pixel, COLOR_GATES[1] * pixel],
            ]
        )
        prior = _prior(slack) if plane is None else _prior(slack) + resting_prior(box, plane)
        color_lines = self._color_lines(box, lag)
        step, normal = solver.solve(points, faces, depth_lines, color_lines, scales, prior)
        right, wrong = solver.count_lines(depth_lines, step, 5 * pixel)
        face_px = solver.count_faces(points, faces, step, 1.3 * self._tolerance_m)
        evidence = Evidence(face_px, float(faces[:, 5].sum()), right, wrong + contradictions)
        return Fit(box, step, normal, evidence)

    def _depth_lines(
        self, box: Box, per_edge: int, tolerance_m: float, reach_px: float
    ) -> tuple[np.ndarray, int]:
        view = self._view
        lines = measure.scan_lines(view.lens, *box, per_edge, measure.MIN_FACING, False)
        wrong = measure.depth_edges(
            view.depth_m, view.lens, *box, lines, tolerance_m, int(reach_px)
        )
        return lines, wrong

    def _color_lines(self, box: Box, lag: Lag | None) -> np.ndarray:
        view = self._view
        pose = lag.color_pose(box.camera_from_box) if lag else box.camera_from_box
        lines = measure.scan_lines(view.lens, pose, box.half_m, 32, 0.0, INNER)
        measure.color_edges(view.color_bgr, view.depth_m, lines, 4, round(self._pixel))
        if lag:
            lines[:, :6] *= lag.share
        return lines


def depth_noise_m(distance_m: float, table_noise_m: float) -> float:
    """A Kinect's noise (Nguyen et al. 2012), or what the table shows if that is more."""
    return max(0.0012 + 0.0019 * max(distance_m - 0.4, 0.0) ** 2, 1.1 * table_noise_m)


def resting_prior(box: Box, plane: np.ndarray) -> np.ndarray:
    """Normal equations that hold a box's lowest face on the table."""
    rows = solver.resting_rows(*box, plane)
    return (RESTING_WEIGHTS * rows[:, :9]).T @ rows


def _prior(slack: np.ndarray) -> np.ndarray:
    return np.eye(9, 10) / slack[:, None] ** 2


def _travel_m(step: np.ndarray, half_m: np.ndarray) -> float:
    """About how far a step moves a corner."""
    sizes = np.abs(step).tolist()
    return max(sizes[:3]) + max(sizes[3:6]) * max(half_m.tolist()) + max(sizes[6:])
