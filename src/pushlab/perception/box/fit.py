"""Fitting a cuboid to one frame from a nearby guess, and judging the result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.perception.box import edges, measure, solver, steps
from pushlab.perception.box.evidence import Evidence
from pushlab.perception.box.slip import Expected
from pushlab.perception.table import Surface
from pushlab.perception.view import View

MIN_HALF_M = 0.001
POINTS_PER_FACE = 1500
LINES_PER_EDGE = 22
COLOR_NOISE_PX = 0.5
DEPTH_EDGE_NOISE_PX = 3.0
SLIP_SLACK_PX = 0.8
BLURRED_SLACK_PX = 1.3
NO_STEP = np.zeros(measure.UNKNOWNS)


class Box(NamedTuple):
    camera_from_box: np.ndarray
    half_m: np.ndarray

    def after(self, step: np.ndarray) -> Box:
        half_m = np.maximum(self.half_m + step[6:9], MIN_HALF_M)
        return Box(steps.moved(self.camera_from_box, step, 1.0), half_m)


class Lag(NamedTuple):
    """At the colour's instant the box is `share` of the way from `earlier` to its depth pose."""

    earlier: np.ndarray
    share: float

    def color_pose(self, depth_pose: np.ndarray) -> np.ndarray:
        return steps.moved(self.earlier, steps.step_between(self.earlier, depth_pose), self.share)


class Fit(NamedTuple):
    """A box and the normal equations [H | g] of a step from it, with their solution."""

    start: Box
    step: np.ndarray
    normal: np.ndarray
    evidence: Evidence

    @property
    def box(self) -> Box:
        return self.start.after(self.step)

    @property
    def travel_m(self) -> float:
        return steps.travel_m(self.step, self.start.half_m)


class Fitter:
    """Fits boxes to one frame. `slack` is the prior's deviation for each number of a step."""

    def __init__(self, view: View, table_noise_m: float, distance_m: float) -> None:
        self._view = view
        self.noise_m = depth_noise_m(distance_m, table_noise_m)
        self._tolerance_m = 0.001 + 2.5 * self.noise_m
        self._pixel = max(view.lens[0] / 550.0, 0.7)  # lengths in pixels are for a VGA camera
        self.pixel_m = distance_m / view.lens[0]
        self._close_scales = (
            (self.noise_m, 1.5 * self._tolerance_m, 1.3 * self._tolerance_m),
            (DEPTH_EDGE_NOISE_PX * self._pixel, 6 * self._pixel, 4 * self._pixel),
            (COLOR_NOISE_PX * self._pixel, 2.5 * self._pixel, self._pixel),
        )

    def see_through(self, box: Box) -> float:
        """A quick, lenient look at a guess: the share of it that the camera sees past."""
        points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 40)
        face_px = solver.count_faces(points, faces, NO_STEP, 0.008 + self._tolerance_m)
        return Evidence.of(face_px).see_through

    def approach(
        self, box: Box, slack: list[float], reach_m: float, table: Surface | None = None
    ) -> Box:
        """Bring a box from as far off as `reach_m` to about a pixel, on sparse depth alone."""
        prior = solver.prior(np.array(slack))
        for _ in range(6):
            gate_m = max(reach_m, 1.5 * self._tolerance_m)
            reach_px = max(1.5 * reach_m / self.pixel_m, 6 * self._pixel)
            points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 120)
            lines, _ = self._depth_lines(box, 10, max(gate_m / 2, self._tolerance_m), reach_px)
            scales = (
                (self.noise_m, gate_m, max(gate_m / 2, 1.3 * self._tolerance_m)),
                (self._pixel, 1.5 * reach_px, max(reach_px / 2, 4 * self._pixel)),
                (1.0, 1.0, 1.0),
            )
            held = _held(prior, box, table)
            step, _ = solver.solve(points, faces, lines, lines[:0], scales, held, NO_STEP, 5)
            box, moved_m = box.after(step), steps.travel_m(step, box.half_m)
            if moved_m < 1.5 * self.noise_m and reach_m < 0.012:
                break
            reach_m = max(0.6 * reach_m, min(moved_m, reach_m))
        return box

    def settle(
        self,
        box: Box,
        slack: list[float],
        lag: Lag | None,
        slip: Expected,
        table: Surface | None = None,
    ) -> Fit:
        """Refine a box that is already close, on dense depth and the colour image's edges."""
        view, pixel = self._view, self._pixel
        points, faces = measure.face_points(view.depth_m, view.lens, *box, POINTS_PER_FACE)
        depth_lines, contradictions = self._depth_lines(box, 11, self._tolerance_m, 9 * pixel)
        prior = _held(solver.prior(np.array(slack)), box, table)
        color_lines, step = self._color_lines(box, lag, slip)
        step, normal = solver.solve(
            points, faces, depth_lines, color_lines, self._close_scales, prior, step, 3
        )
        right, wrong, miss_px = solver.count_lines(depth_lines, step, 5 * pixel)
        face_px = solver.count_faces(points, faces, step, 1.3 * self._tolerance_m)
        evidence = Evidence.of(face_px, right, wrong + contradictions, miss_px / pixel)
        return Fit(box, step, normal, evidence)

    def size_doubt_px(self, box: Box, table: Surface) -> float:
        """How unsure the worst half side is from depth alone, since print can feign an edge."""
        points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 120)
        lines, _ = self._depth_lines(box, 16, self._tolerance_m, 9 * self._pixel)
        prior = _held(solver.prior(np.array(slack(0.1, 1.0, 0.1))), box, table)
        _, normal = solver.solve(
            points, faces, lines, lines[:0], self._close_scales, prior, NO_STEP, 3
        )
        variance = solver.solution(normal)[1].diagonal()[6:9].max()
        return float(np.sqrt(variance) / (self.pixel_m * self._pixel))

    def bulge(self, box: Box) -> float:
        """How far the most curved face stands out, as a share of its width and noise aside."""
        points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 600)
        bulges = [0.0]
        for axis, (_, first, last, _, facing, _) in enumerate(faces):
            face = points[:, int(first) : int(last)]
            face = face[:, np.abs(face[2]) < 2 * self._tolerance_m]
            if face.shape[1] > 50 and facing > solver.FULL_FACING / 2:
                half_m = np.roll(box.half_m, -axis)[1:]
                across = face[:2] / half_m[:, None]
                terms = np.vstack([across**2, across, np.ones(face.shape[1])])
                covariance = np.linalg.pinv(terms @ terms.T)
                sags_m = -(covariance @ terms @ face[2])[:2]
                doubts_m = 3 * self.noise_m * np.sqrt(np.abs(covariance.diagonal()[:2]))
                bulges += list((sags_m - doubts_m) / (2 * half_m))
        return max(bulges)

    def _depth_lines(
        self, box: Box, per_edge: int, tolerance_m: float, reach_px: float
    ) -> tuple[np.ndarray, int]:
        view = self._view
        lines = measure.scan_lines(view.lens, *box, per_edge, False)
        wrong = edges.depth_edges(view.depth_m, view.lens[0], lines, tolerance_m, int(reach_px))
        return lines, wrong

    def _color_lines(
        self, box: Box, lag: Lag | None, slip: Expected
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lines, and a step with a first guess at the slip."""
        view, (fx, fy, cx, cy) = self._view, self._view.lens
        # Much doubt about the slip comes with fast motion, whose blur calls for a longer stride.
        pitch_px = round(self._pixel) * (1 + (slip.slack_px > BLURRED_SLACK_PX * self._pixel))
        pose = lag.color_pose(box.camera_from_box) if lag else box.camera_from_box
        lens = (fx, fy, cx + slip.slip_px.real, cy + slip.slip_px.imag)
        lines = measure.scan_lines(lens, pose, box.half_m, LINES_PER_EDGE, True)
        reach = min(3 + int(3 * slip.search_px / pitch_px), 12)
        changes = edges.color_changes(view.color_bgr, view.depth_m, lines, reach, pitch_px)
        step = edges.vote_slip(lines, changes, pitch_px, slip.search_px)
        edges.color_edges(lines, changes, pitch_px, step, lag.share if lag else 1.0)
        return lines, step


def depth_noise_m(distance_m: float, table_noise_m: float) -> float:
    """A Kinect's noise (Nguyen et al. 2012), or what the table shows if that is more."""
    return max(0.0012 + 0.0019 * max(distance_m - 0.4, 0.0) ** 2, 1.1 * table_noise_m)


def resting_slack_m(table: Surface) -> float:
    """A box is held on the table as firmly as the camera shows the table flat."""
    return 0.00005 + table.warp_m


def _held(prior: np.ndarray, box: Box, table: Surface | None) -> np.ndarray:
    return solver.with_resting(prior, *box, table.plane, resting_slack_m(table)) if table else prior


def slack(
    move_m: float, turn_rad: float, half_m: float | list[float], slip_px: float = SLIP_SLACK_PX
) -> list[float]:
    """How far each number of a step is expected to stray from zero."""
    halves_m = half_m if isinstance(half_m, list) else [half_m] * 3
    return [move_m] * 3 + [turn_rad] * 3 + halves_m + [slip_px] * 2
