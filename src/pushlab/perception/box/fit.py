"""Fitting a cuboid to one frame from a nearby guess: what to measure, and how to weigh it.

Lengths in pixels here are a VGA camera's, and are scaled to the camera in use. A "tolerance" is
how far a reading may lie from a face and still be on it.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from pushlab.perception.box import edges, layout, normal_equations, projection, solver, steps
from pushlab.perception.box.color_offset import OffsetPrior
from pushlab.perception.box.erosion import WIDTHS_PX, Erosion
from pushlab.perception.box.evidence import Evidence
from pushlab.perception.box.solver import Weighting
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface

MIN_HALF_M = 0.001  # keeps a step from turning the box inside out
VGA_FOCAL_PX = 550.0
MIN_PIXEL_SCALE = 0.7  # a coarser camera still needs gates and searches of a few whole pixels

# Noise.
MIN_TOLERANCE_M, TOLERANCE_STDS = 0.001, 2.5  # added up; more takes in fingers, less loses the face
TABLE_NOISE_GAIN = 1.1  # a box's faces are taken to read a little worse than the table
MIN_TABLE_STD_M = 0.00005  # keeps the weight of a perfectly flat table finite
COLOR_OFFSET_STD_PX = 0.8  # the prior, until a track has learnt the camera's own
FIXED_HALF_STD_M = 1e-6  # a prior so tight that the size does not change
FIXED_OFFSET_STD_PX = 0.01  # the same for the colour offset

# The fine fit. More points and lines average out more noise, and cost time in every frame.
FINE_POINTS_PER_FACE, FINE_DEPTH_LINES_PER_EDGE, COLOR_LINES_PER_EDGE = 3500, 11, 22
FINE_ITERATIONS = 3  # the fewest that the solver takes
FIRST_GATE_TOLERANCES, LAST_GATE_TOLERANCES = 1.5, 1.3  # for face points
# Depth edges are ragged, so they count for little beside colour edges.
DEPTH_EDGE_PX = Weighting(std=3.0, first_gate=6.0, last_gate=4.0)
COLOR_EDGE_PX = Weighting(std=0.5, first_gate=2.5, last_gate=1.0)
DEPTH_EDGE_SEARCH_PX = 9  # wider than the gates, so that a misplaced outline is seen to be wrong
DEPTH_EDGE_INLIER_PX = 5  # an edge further off counts against the fit
BLURRED_OFFSET_STD_PX = 1.3  # so wide a prior means fast motion, whose blur needs a longer stride
COLOR_SEARCH_STDS = 3  # how much of the colour offset's range the lines cover
MAX_COLOR_SEARCH_SAMPLES = 12  # the vote's cost grows with its square

# The coarse fit need only come close enough for the fine one, so it measures little.
COARSE_POINTS_PER_FACE, COARSE_LINES_PER_EDGE = 120, 10
COARSE_ROUNDS, COARSE_ITERATIONS = 6, 5  # each round measures again; more cost time on non-boxes
COARSE_EDGE_MARGIN = 1.5  # edges are searched for, and gated, this much beyond the expected error
SEARCH_SHRINK = 0.6  # the most that a round narrows the search; faster leaves the box outside it
CONVERGED_STDS = 1.5  # a step within this much depth noise is no progress,
CONVERGED_SEARCH_M = 0.012  # but under a wider gate a hand may still be holding the fit
_NO_COLOR = Weighting(1.0, 1.0, 1.0)  # a placeholder, as it has no colour lines

# Checks on a box that is being found.
GLANCE_POINTS_PER_FACE = 40  # few, since every guess gets a glance
GLANCE_MARGIN_M = 0.008  # a guess is not fitted yet, so its faces may be this far off
SIZE_LINES_PER_EDGE = 16  # more than in a fit, to catch an edge that only partly shows
BULGE_POINTS_PER_FACE, MIN_BULGE_POINTS = 600, 50  # curvature needs more points than a plane
BULGE_TOLERANCES = 2  # a curved face leaves the plane, so it needs a wider gate
BULGE_NOISE_STDS = 3  # a bulge that noise could feign is not counted
MIN_BULGE_FACING = solver.FULL_FACING / 2  # the camera itself bends a steeper face

# The vote on erosion.
EROSION_LINES_PER_EDGE = 22
EROSION_TOLERANCES = 2  # the box may be a rough guess
EROSION_REACH = 1.5  # times the widest erosion, since a line may cross its edge at 45 degrees
_NO_EROSION = Erosion()

_NO_STEP = np.zeros(layout.UNKNOWNS)


class Box(NamedTuple):
    camera_from_box: np.ndarray  # (4, 4), with the origin at the box's centre
    half_m: np.ndarray  # (3,), half of each side

    def after(self, step: np.ndarray) -> Box:
        half_m = np.maximum(self.half_m + step[layout.HALF_SIZE_XYZ], MIN_HALF_M)
        return Box(steps.moved(self.camera_from_box, step, 1.0), half_m)


class ColorInstant(NamedTuple):
    """At the colour's stamp the box is `share` of the way from an earlier pose to its depth one."""

    earlier_camera_from_box: np.ndarray
    share: float

    def camera_from_box(self, at_depth_stamp: np.ndarray) -> np.ndarray:
        earlier = self.earlier_camera_from_box
        return steps.moved(earlier, steps.step_between(earlier, at_depth_stamp), self.share)


class Fit(NamedTuple):
    """A guess, the step from it to the fitted box, and that step's normal equations [H | g]."""

    guess: Box
    step: np.ndarray
    equations: np.ndarray
    evidence: Evidence

    @property
    def box(self) -> Box:
        return self.guess.after(self.step)

    @property
    def color_offset_px(self) -> complex:
        """How far the colour offset is from the one that the fit expected."""
        return complex(self.step[layout.OFFSET_RIGHT], self.step[layout.OFFSET_DOWN])

    @property
    def travel_m(self) -> float:
        return steps.travel_m(self.step, self.guess.half_m)


def prior_stds(
    translation_m: float,
    rotation_rad: float,
    half_m: float | list[float],
    color_offset_px: float = COLOR_OFFSET_STD_PX,
) -> list[float]:
    """The prior's standard deviation for each unknown of a step, in the order of layout.py."""
    halves_m = half_m if isinstance(half_m, list) else [half_m] * 3
    return [translation_m] * 3 + [rotation_rad] * 3 + halves_m + [color_offset_px] * 2


# So wide that any certainty comes from the image.
_UNINFORMATIVE_STDS = prior_stds(translation_m=0.1, rotation_rad=1.0, half_m=0.1)


class Fitter:
    """Fits boxes to one frame, at about one distance. `stds` always come from prior_stds()."""

    def __init__(
        self, arrays: FrameArrays, table: Surface, distance_m: float, erosion: Erosion
    ) -> None:
        self.arrays, self._plane, self._erosion, fx = arrays, table.plane, erosion, arrays.fx
        self.m_per_px = distance_m / fx
        self._noise_m = noise_m = depth_noise_m(distance_m, table.noise_m)
        self._tolerance_m = tolerance_m = MIN_TOLERANCE_M + TOLERANCE_STDS * noise_m
        self._pixel_scale = scale = max(fx / VGA_FOCAL_PX, MIN_PIXEL_SCALE)
        self._face = Weighting(
            noise_m, FIRST_GATE_TOLERANCES * tolerance_m, LAST_GATE_TOLERANCES * tolerance_m
        )
        self._depth_edge = _scaled(DEPTH_EDGE_PX, scale)
        self._fine_weightings = self._face, self._depth_edge, _scaled(COLOR_EDGE_PX, scale)

    def coarse(
        self, box: Box, stds: list[float], search_m: float, table: Surface | None = None
    ) -> Box:
        """Bring a box from as far off as `search_m` to about a pixel, on sparse depth alone."""
        prior = normal_equations.prior(np.array(stds))
        face, edge = self._face, self._depth_edge  # no gate gets narrower than the fine fit's
        for _ in range(COARSE_ROUNDS):
            gate_m = max(search_m, face.first_gate)
            search_px = max(COARSE_EDGE_MARGIN * search_m / self.m_per_px, edge.first_gate)
            points, faces = self._face_points(box, COARSE_POINTS_PER_FACE)
            tolerance_m = max(gate_m / 2, self._tolerance_m)
            lines, _ = self._depth_lines(box, COARSE_LINES_PER_EDGE, tolerance_m, search_px)
            weightings = (
                Weighting(face.std, gate_m, max(gate_m / 2, face.last_gate)),
                Weighting(
                    self._pixel_scale,  # one pixel: without colour, these edges must do the work
                    COARSE_EDGE_MARGIN * search_px,
                    max(search_px / 2, edge.last_gate),
                ),
                _NO_COLOR,
            )
            known = _with_table(prior, box, table)
            step, _ = solver.solve(
                points, faces, lines, lines[:0], weightings, known, _NO_STEP, COARSE_ITERATIONS
            )
            box, moved_m = box.after(step), steps.travel_m(step, box.half_m)
            if moved_m < CONVERGED_STDS * self._noise_m and search_m < CONVERGED_SEARCH_M:
                break
            search_m = max(SEARCH_SHRINK * search_m, min(moved_m, search_m))
        return box

    def fine(
        self,
        box: Box,
        stds: list[float],
        color_instant: ColorInstant | None,
        offset: OffsetPrior,
        table: Surface | None = None,
    ) -> Fit:
        """Refine a box that is already close, on dense depth and the colour image's edges."""
        scale, weightings = self._pixel_scale, self._fine_weightings
        points, faces = self._face_points(box, FINE_POINTS_PER_FACE)
        depth_lines, contradictions = self._depth_lines(
            box, FINE_DEPTH_LINES_PER_EDGE, self._tolerance_m, DEPTH_EDGE_SEARCH_PX * scale
        )
        color_lines, step = self._color_lines(box, color_instant, offset)
        prior = _with_table(normal_equations.prior(np.array(stds)), box, table)
        step, equations = solver.solve(
            points, faces, depth_lines, color_lines, weightings, prior, step, FINE_ITERATIONS
        )
        face_counts_px = solver.count_face_inliers(points, faces, step, self._face.last_gate)
        inliers, outliers, residual_px = solver.count_edge_inliers(
            depth_lines, step, DEPTH_EDGE_INLIER_PX * scale
        )
        evidence = Evidence.of(
            face_counts_px, inliers, outliers + contradictions, residual_px / scale
        )
        return Fit(box, step, equations, evidence)

    def is_blurred(self, offset: OffsetPrior) -> bool:
        return offset.std_px > BLURRED_OFFSET_STD_PX * self._pixel_scale

    def see_through(self, box: Box) -> float:
        """A quick, lenient glance at a guess: the share of it that the camera sees past."""
        points, faces = self._face_points(box, GLANCE_POINTS_PER_FACE)
        tolerance_m = GLANCE_MARGIN_M + self._tolerance_m
        face_counts_px = solver.count_face_inliers(points, faces, _NO_STEP, tolerance_m)
        return Evidence.of(face_counts_px).see_through

    def size_std_px(self, box: Box, table: Surface) -> float:
        """The largest standard deviation of a half side. Print can feign an edge, so no colour."""
        scale, weightings = self._pixel_scale, self._fine_weightings
        points, faces = self._face_points(box, COARSE_POINTS_PER_FACE)
        lines, _ = self._depth_lines(
            box, SIZE_LINES_PER_EDGE, self._tolerance_m, DEPTH_EDGE_SEARCH_PX * scale
        )
        prior = _with_table(normal_equations.prior(np.array(_UNINFORMATIVE_STDS)), box, table)
        _, equations = solver.solve(
            points, faces, lines, lines[:0], weightings, prior, _NO_STEP, FINE_ITERATIONS
        )
        _, covariance = solver.step_and_covariance(equations)
        variance = covariance.diagonal()[layout.HALF_SIZE_XYZ].max()
        return float(np.sqrt(variance) / (self.m_per_px * scale))

    def bulge(self, box: Box) -> float:
        """How far the most curved face stands out, as a share of its width and noise aside.

        Each face's heights are fitted by least squares as a u^2 + b v^2 + c u + d v + e, with u and
        v running from -1 to 1. Its middle then stands -a and -b above its edges.
        """
        points, faces = self._face_points(box, BULGE_POINTS_PER_FACE)
        bulges = [0.0]
        for axis, face in enumerate(faces):
            own = points[:, int(face[layout.FACE_START]) : int(face[layout.FACE_STOP])]
            own = own[:, np.abs(own[layout.POINT_HEIGHT]) < BULGE_TOLERANCES * self._tolerance_m]
            if own.shape[1] > MIN_BULGE_POINTS and face[layout.FACE_FACING] > MIN_BULGE_FACING:
                half_uv_m = np.roll(box.half_m, -axis)[1:]
                uv = own[layout.POINT_U : layout.POINT_V + 1] / half_uv_m[:, None]
                terms = np.vstack([uv**2, uv, np.ones(own.shape[1])])
                covariance = np.linalg.pinv(terms @ terms.T)  # for readings of unit variance
                bulges_m = -(covariance @ terms @ own[layout.POINT_HEIGHT])[:2]
                unit_stds = np.sqrt(np.abs(covariance.diagonal()[:2]))
                margins_m = BULGE_NOISE_STDS * self._noise_m * unit_stds
                bulges += list((bulges_m - margins_m) / (2 * half_uv_m))
        return max(bulges)

    def color_support(self, box: Box, offset_px: complex) -> float:
        """How well the colour image's edges bear out a fitted box."""
        lines, step = self._color_lines(box, None, OffsetPrior(offset_px, FIXED_OFFSET_STD_PX, 0j))
        return solver.color_support(lines, step, self._fine_weightings[2].last_gate)

    def erosion(self, box: Box) -> Erosion:
        """What is known of the erosion once this frame has voted too."""
        arrays, scale = self.arrays, max(self._pixel_scale, 1.0)
        widths_px, tolerance_m = scale * WIDTHS_PX, EROSION_TOLERANCES * self._tolerance_m
        reach_px = int(EROSION_REACH * widths_px[-1])
        lines = projection.scan_lines(arrays.intrinsics, *box, EROSION_LINES_PER_EDGE, False)
        edges.find_depth_edges(
            arrays.depth_m,
            arrays.intrinsics,
            self._plane,
            lines,
            tolerance_m,
            reach_px,
            _NO_EROSION.widths_px,
        )
        contrasts = edges.color_contrasts(arrays.color_bgr, arrays.depth_m, lines, reach_px, 1)
        votes, voters = edges.vote_erosion(arrays.depth_m, lines, contrasts, widths_px)
        return self._erosion.after(votes, voters, scale)

    def _face_points(self, box: Box, per_face: int) -> tuple[np.ndarray, np.ndarray]:
        return projection.face_points(self.arrays.depth_m, self.arrays.intrinsics, *box, per_face)

    def _depth_lines(
        self, box: Box, per_edge: int, tolerance_m: float, search_px: float
    ) -> tuple[np.ndarray, int]:
        """Return the scan lines with their depth edges, and how many contradict the box."""
        arrays = self.arrays
        lines = projection.scan_lines(arrays.intrinsics, *box, per_edge, False)
        contradictions = edges.find_depth_edges(
            arrays.depth_m,
            arrays.intrinsics,
            self._plane,
            lines,
            tolerance_m,
            int(search_px),
            self._erosion.widths_px,
        )
        return lines, contradictions

    def _color_lines(
        self, box: Box, instant: ColorInstant | None, offset: OffsetPrior
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the scan lines with their colour edges, and a step with a first colour offset."""
        arrays, (fx, fy, cx, cy) = self.arrays, self.arrays.intrinsics
        stride_px = round(self._pixel_scale) * (2 if self.is_blurred(offset) else 1)
        camera_from_box = box.camera_from_box
        if instant:
            camera_from_box = instant.camera_from_box(camera_from_box)
        # The expected offset goes into the principal point, so the step holds only the rest.
        shifted = (fx, fy, cx + offset.mean_px.real, cy + offset.mean_px.imag)
        lines = projection.scan_lines(
            shifted, camera_from_box, box.half_m, COLOR_LINES_PER_EDGE, True
        )
        std_px = offset.search_std_px
        samples = edges.PEAK_SEARCH_SAMPLES + int(COLOR_SEARCH_STDS * std_px / stride_px)
        samples = min(samples, MAX_COLOR_SEARCH_SAMPLES)
        contrasts = edges.color_contrasts(
            arrays.color_bgr, arrays.depth_m, lines, samples, stride_px
        )
        step = edges.vote_color_offset(lines, contrasts, stride_px, std_px)
        edges.find_color_edges(lines, contrasts, stride_px, step, instant.share if instant else 1.0)
        return lines, step


def depth_noise_m(distance_m: float, table_noise_m: float) -> float:
    """One reading's standard deviation: a Kinect's, or what the table shows if that is more."""
    kinect_m = 0.0012 + 0.0019 * max(distance_m - 0.4, 0.0) ** 2  # Nguyen, Izadi and Lovell, 2012
    return max(kinect_m, TABLE_NOISE_GAIN * table_noise_m)


def table_std_m(table: Surface) -> float:
    """A box is held on the table as firmly as the camera shows the table flat."""
    return MIN_TABLE_STD_M + table.warp_m


def _with_table(prior: np.ndarray, box: Box, table: Surface | None) -> np.ndarray:
    if table is None:
        return prior
    return normal_equations.with_table(prior, *box, table.plane, table_std_m(table))


@functools.lru_cache(maxsize=8)  # every frame of a camera asks for the same
def _scaled(weighting: Weighting, scale: float) -> Weighting:
    std, first_gate, last_gate = weighting
    return Weighting(std * scale, first_gate * scale, last_gate * scale)
