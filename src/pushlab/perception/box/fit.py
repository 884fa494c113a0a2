"""Fitting a cuboid to one frame from a nearby guess, and judging the result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.perception.box import measure, solver
from pushlab.perception.table import Surface
from pushlab.perception.view import View

MIN_HALF_M = 0.001
COLOR_NOISE_PX = 0.7
DEPTH_EDGE_NOISE_PX = 3.0
COLOR_GATES = (3.0, 1.2)
INNER = 0.1
PER_FACE = 1200
PER_EDGE = 32
ITER = 4
FACE_GATE = 1.2
MARGIN = 0.0
WARP = 1.0
SLIP_SLACK_PX = 1.5
NO_STEP = np.zeros(measure.UNKNOWNS)

_DIAGONAL = np.eye(measure.UNKNOWNS, measure.UNKNOWNS + 1)


class Box(NamedTuple):
    camera_from_box: np.ndarray
    half_m: np.ndarray

    def after(self, step: np.ndarray) -> Box:
        half_m = np.maximum(self.half_m + step[6:9], MIN_HALF_M)
        return Box(solver.moved(self.camera_from_box, step, 1.0), half_m)


class Lag(NamedTuple):
    """At the colour's instant the box is `share` of the way from `earlier` to its depth pose."""

    earlier: np.ndarray
    share: float

    def color_pose(self, depth_pose: np.ndarray) -> np.ndarray:
        return solver.moved(self.earlier, solver.step_between(self.earlier, depth_pose), self.share)


class Evidence(NamedTuple):
    """How a frame bears a box out."""

    support_px: float  # pixels read on its faces
    area_px: float  # of its faces, read or not
    see_through: float  # the share of the unhidden faces where the camera sees past the box
    near_miss: float  # the worst face's share of readings that lie just before it
    edges_right: int
    wrong_outline: float  # the share of the unhidden outline that lies elsewhere
    outline_px: float  # how far off the rest of it is, on average

    @staticmethod
    def of(
        face_px: np.ndarray, area_px: float, edges_right: int, edges_wrong: int, outline_px: float
    ) -> Evidence:
        on, behind, before = face_px.T.tolist()
        return Evidence(
            sum(on),
            area_px,
            sum(behind) / max(sum(behind) + sum(on), 1.0),
            max(missed / (missed + hit + 50) for missed, hit in zip(before, on)),
            edges_right,
            edges_wrong / max(edges_wrong + edges_right, 1),
            outline_px,
        )

    @property
    def merit(self) -> float:
        """Ranks rival fits to the same object."""
        faults = 3 * self.see_through + self.wrong_outline + self.near_miss / 4
        return self.support_px * (1 - faults)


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
        return solver.travel_m(self.step, self.start.half_m)


class Fitter:
    """Fits boxes to one frame. `slack` is the prior's deviation for each number of a step."""

    def __init__(self, view: View, table_noise_m: float, distance_m: float) -> None:
        self._view = view
        self.noise_m = depth_noise_m(distance_m, table_noise_m)
        self._tolerance_m = 0.001 + 2.5 * self.noise_m
        self._pixel = max(view.lens[0] / 550.0, 0.7)  # lengths in pixels are for a VGA camera
        self.pixel_m = distance_m / view.lens[0]

    def see_through(self, box: Box) -> float:
        """A quick, lenient look at a guess: the share of it that the camera sees past."""
        points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 40, 0.0)
        face_px = solver.count_faces(points, faces, NO_STEP, 0.008 + self._tolerance_m)
        return Evidence.of(face_px, 0.0, 0, 0, 0.0).see_through

    def approach(
        self, box: Box, slack: np.ndarray, reach_m: float, table: Surface | None = None
    ) -> Box:
        """Bring a box from as far off as `reach_m` to about a pixel, on sparse depth alone."""
        prior = _prior(slack)
        for _ in range(6):
            gate_m = max(reach_m, 1.5 * self._tolerance_m)
            reach_px = max(1.5 * reach_m / self.pixel_m, 6 * self._pixel)
            points, faces = measure.face_points(self._view.depth_m, self._view.lens, *box, 120, 0.0)
            lines, _ = self._depth_lines(box, 10, max(gate_m / 2, self._tolerance_m), reach_px)
            scales = np.array(
                [
                    [self.noise_m, gate_m, max(gate_m / 2, 1.3 * self._tolerance_m)],
                    [self._pixel, 1.5 * reach_px, max(reach_px / 2, 4 * self._pixel)],
                    [1.0, 1.0, 1.0],
                ]
            )
            held = _held(prior, box, table)
            step, _ = solver.solve(points, faces, lines, lines[:0], scales, held, NO_STEP, 5)
            box, moved_m = box.after(step), solver.travel_m(step, box.half_m)
            if moved_m < 1.5 * self.noise_m and reach_m < 0.012:
                break
            reach_m = max(0.6 * reach_m, min(moved_m, reach_m))
        return box

    def settle(
        self,
        box: Box,
        slack: np.ndarray,
        lag: Lag | None,
        slip_px: complex,
        table: Surface | None = None,
    ) -> Fit:
        """Refine a box that is already close, on dense depth and the colour image's edges."""
        view, pixel = self._view, self._pixel
        points, faces = measure.face_points(view.depth_m, view.lens, *box, PER_FACE, MARGIN)
        depth_lines, contradictions = self._depth_lines(box, 16, self._tolerance_m, 9 * pixel)
        scales = np.array(
            [
                [self.noise_m, 1.5 * self._tolerance_m, FACE_GATE * self._tolerance_m],
                [DEPTH_EDGE_NOISE_PX * pixel, 6 * pixel, 4 * pixel],
                [COLOR_NOISE_PX * pixel, COLOR_GATES[0] * pixel, COLOR_GATES[1] * pixel],
            ]
        )
        prior = _held(_prior(slack), box, table)
        color_lines, step = self._color_lines(box, lag, slip_px, float(slack[-1]))
        step, normal = solver.solve(
            points, faces, depth_lines, color_lines, scales, prior, step, ITER
        )
        right, wrong, miss_px = solver.count_lines(depth_lines, step, 5 * pixel)
        face_px = solver.count_faces(points, faces, step, 1.3 * self._tolerance_m)
        evidence = Evidence.of(
            face_px, float(faces[:, 5].sum()), right, wrong + contradictions, miss_px / pixel
        )
        return Fit(box, step, normal, evidence)

    def _depth_lines(
        self, box: Box, per_edge: int, tolerance_m: float, reach_px: float
    ) -> tuple[np.ndarray, int]:
        view = self._view
        lines = measure.scan_lines(view.lens, *box, per_edge, measure.MIN_FACING, 1.0)
        wrong = measure.depth_edges(
            view.depth_m, view.lens, *box, lines, tolerance_m, int(reach_px)
        )
        return lines, wrong

    def _color_lines(
        self, box: Box, lag: Lag | None, slip_px: complex, slack_px: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lines, and a step with a first guess at the slip."""
        view, pitch_px, (fx, fy, cx, cy) = self._view, round(self._pixel), self._view.lens
        pose = lag.color_pose(box.camera_from_box) if lag else box.camera_from_box
        lens = (fx, fy, cx + slip_px.real, cy + slip_px.imag)
        lines = measure.scan_lines(lens, pose, box.half_m, PER_EDGE, 0.0, INNER)
        reach = min(3 + int(3 * slack_px / pitch_px), 12)
        changes = measure.color_changes(view.color_bgr, view.depth_m, lines, reach, pitch_px)
        step = NO_STEP.copy()
        step[9:] = measure.vote_slip(lines, changes, pitch_px, slack_px)
        measure.color_edges(lines, changes, pitch_px, step)
        if lag:
            lines[:, :6] *= lag.share
        return lines, step


def depth_noise_m(distance_m: float, table_noise_m: float) -> float:
    """A Kinect's noise (Nguyen et al. 2012), or what the table shows if that is more."""
    return max(0.0012 + 0.0019 * max(distance_m - 0.4, 0.0) ** 2, 1.1 * table_noise_m)


def resting_slack_m(table: Surface) -> float:
    """A box is held on the table as firmly as the camera shows the table flat."""
    return 0.00005 + WARP * table.warp_m


def _held(prior: np.ndarray, box: Box, table: Surface | None) -> np.ndarray:
    return solver.with_resting(prior, *box, table.plane, resting_slack_m(table)) if table else prior


def slack(move_m: float, turn_rad: float, half_side_m: float) -> np.ndarray:
    """How far each number of a step is expected to stray from zero."""
    return np.repeat([move_m, turn_rad, half_side_m, SLIP_SLACK_PX], [3, 3, 3, 2])


def _prior(slack: np.ndarray) -> np.ndarray:
    return _DIAGONAL / (slack * slack)[:, None]
