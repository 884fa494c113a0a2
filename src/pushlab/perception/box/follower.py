"""Following one box from frame to frame: predict it, fit it, and update what is known of it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.data import Frame
from pushlab.perception.box import layout, normal_equations, steps
from pushlab.perception.box.candidate import BoxCandidate
from pushlab.perception.box.color_offset import OffsetModel, OffsetPrior, significant
from pushlab.perception.box.erosion import Erosion
from pushlab.perception.box.evidence import Evidence
from pushlab.perception.box.fit import (
    FIXED_HALF_STD_M,
    Box,
    ColorInstant,
    Fit,
    Fitter,
    prior_stds,
    table_std_m,
)
from pushlab.perception.box.history import History, StampedPose, Timing
from pushlab.perception.box.size_estimate import SizeEstimate
from pushlab.perception.box.template import Template
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface

JUMP_M = 0.007  # a box that misses its place by this and its last travel was put down anew
TRAIL_STDS = 1.5  # unless its print is found this far from it in the colour image
MAX_POSITION_STD_M, MAX_ROTATION_STD_RAD = 0.003, 0.04  # a less certain pose is not reported
MAX_SINKING_M = 0.008  # a fit that lies deeper in the table is not of the box
MIN_DISTANCE_M = 0.1  # a prediction that is nearer, or behind the camera, cannot be fitted
SEARCHES_M = (0.008, 0.03)  # a wide search catches fast motion, but a hand too, so it comes second

# The prior on the prediction's error. It is wide, so it decides only what the images leave free.
TRANSLATION_STD_M, ROTATION_STD_RAD = 0.01, 0.1
_RIGID_STDS = prior_stds(TRANSLATION_STD_M, ROTATION_STD_RAD, FIXED_HALF_STD_M)

UNKNOWN_SPEED_M_S = 0.1  # its standard deviation at the start of a track, as brisk pushing goes
MIN_PATH_PX = 0.05  # a box that is nearer to its path than this is on it

# A lasting fault is no worse than in the last frame, so a face with this share of near misses is
# checked by a search. That is slow, so it is made only once in so many frames.
RECHECK_NEAR_MISS, RECHECK_FRAMES = 0.4, 10
EROSION_FRAMES = 30  # between votes on the erosion, which hardly changes


class _Attempt(NamedTuple):
    """A fit, and what it assumed."""

    fit: Fit
    timing: Timing
    offset: OffsetPrior
    jumped: bool


class Sighting(NamedTuple):
    """Where one frame puts the box, and the track as it is once that is accepted."""

    pose: StampedPose  # at the later of the frame's two stamps
    track: BoxTrack
    jumped: bool
    doubtful: bool  # a search of the frame may do better


class BoxTrack(NamedTuple):
    """All that is known of one box. It is never changed, so rival tracks can be compared."""

    history: History
    table: Surface
    evidence: Evidence  # in the last frame
    size: SizeEstimate
    color_offset: OffsetModel
    erosion: Erosion
    template: Template | None = None
    rests: bool = True  # flat on the table
    frames: int = 0

    @staticmethod
    def start(found: BoxCandidate, given_size_m: tuple[float, ...] | None) -> BoxTrack:
        return BoxTrack(
            History.at(found.camera_from_box),
            found.table,
            found.evidence,
            SizeEstimate.first(found.box.half_m, given_size_m),
            OffsetModel(significant(found.color_offset_px)),
            found.erosion,
        )

    def restarted(self, found: BoxCandidate) -> BoxTrack:
        """A track from another place, which keeps what this one learnt of box and camera."""
        history = History.at(found.camera_from_box)
        # A guess at a hidden end must not loosen that side, as nothing would then hold it.
        size = self.size.checked_against(found.box.half_m) if found.measured else self.size
        return BoxTrack(
            history, found.table, found.evidence, size, self.color_offset, found.erosion
        )

    @property
    def box(self) -> Box:
        return Box(self.history.by_depth.camera_from_box, self.size.half_m)

    def follow(self, frame: Frame, arrays: FrameArrays) -> Sighting | None:
        """Fit the box near where it should be, or return None if it is not there."""
        timing = self.history.timing(frame)
        camera_from_box, half_m = self.history.predict(timing), self.size.half_m
        distance_m = camera_from_box.item(2, 3)
        if not distance_m > MIN_DISTANCE_M:
            return None
        table = self.table.around(arrays, camera_from_box[:3, 3], math.hypot(*half_m.tolist()))
        if table and self.rests:  # the table shows best how a camera has moved up or down
            camera_from_box = steps.at_same_height(
                camera_from_box,
                table.plane,
                self.history.by_depth.camera_from_box,
                self.table.plane,
            )
        fitter = Fitter(arrays, table or self.table, distance_m, self.erosion)
        attempt = self._fit(fitter, Box(camera_from_box, half_m), timing, table)
        if not attempt.fit.evidence.is_enough_to_follow:
            return None
        erosion = self.erosion
        if (self.frames + 1) % EROSION_FRAMES == 0:
            erosion = fitter.erosion(attempt.fit.box)
        return self._accept(frame, attempt, table, erosion)

    def _fit(self, fitter: Fitter, guess: Box, timing: Timing, table: Surface | None) -> _Attempt:
        """Search ever more widely, until a fit is as good as the last frame's."""
        attempt = self._fit_fine(fitter, guess, timing, False)
        converged = attempt.fit.travel_m < fitter.m_per_px
        if converged and attempt.fit.evidence.fits_edges_as_well(self.evidence):
            return attempt
        attempts = []
        for search_m in SEARCHES_M:
            attempts.append(self._fit_coarse_to_fine(fitter, guess, timing, search_m))
            if attempts[-1].fit.evidence.fits_faces_as_well(self.evidence):
                return attempts[-1]
        best = max(attempts, key=lambda each: each.fit.evidence.score)
        if best.fit.evidence.is_enough_to_follow or not table:
            return best
        # With its top hidden, only the table may be left to say how high the box is.
        return self._fit_coarse_to_fine(fitter, guess, timing, SEARCHES_M[0], table)

    def _fit_coarse_to_fine(
        self,
        fitter: Fitter,
        guess: Box,
        timing: Timing,
        search_m: float,
        table: Surface | None = None,
    ) -> _Attempt:
        box = fitter.coarse(guess, _RIGID_STDS, search_m, table)
        jumped = self._is_jump(guess, box, timing)
        if jumped and not self._print_trails(fitter, box, timing):
            # There is no path from the last pose to take a velocity from.
            timing = timing._replace(elapsed_s=0.0, color_instant=None)
        attempt = self._fit_fine(fitter, box, timing, jumped)
        if attempt.fit.travel_m < fitter.m_per_px:
            return attempt
        # The size starts again from its prior, so that one frame does not count twice.
        closer = Box(attempt.fit.box.camera_from_box, box.half_m)
        return self._fit_fine(fitter, closer, timing, jumped)

    def _is_jump(self, guess: Box, box: Box, timing: Timing) -> bool:
        if self.history.velocity is None:
            return False
        error = steps.step_between(guess.camera_from_box, box.camera_from_box)
        travel_m = steps.travel_m(self.history.velocity, box.half_m) * timing.elapsed_s
        return steps.travel_m(error, box.half_m) > JUMP_M + travel_m

    def _print_trails(self, fitter: Fitter, box: Box, timing: Timing) -> bool:
        """Whether the colour image shows the box still on its way, and so not put down anew."""
        offset = self._offset_prior(fitter, box, timing._replace(color_instant=None))
        trail_px = abs(offset.mean_px - self.color_offset.constant_px)
        return trail_px > TRAIL_STDS * offset.max_search_std_px  # infinite if no print was found

    def _fit_fine(self, fitter: Fitter, box: Box, timing: Timing, jumped: bool) -> _Attempt:
        offset = self._offset_prior(fitter, box, timing)
        stds = prior_stds(TRANSLATION_STD_M, ROTATION_STD_RAD, self.size.std_m, offset.std_px)
        fit = fitter.fine(box, stds, timing.color_instant, offset)
        return _Attempt(fit, timing, offset, jumped)

    def _offset_prior(self, fitter: Fitter, box: Box, timing: Timing) -> OffsetPrior:
        model = self.color_offset
        if not timing.elapsed_s:
            return model.prior_without_path(UNKNOWN_SPEED_M_S * timing.apart_s / fitter.m_per_px)
        if timing.stale_depth:
            offset = model.prior_for_stale_depth(timing.elapsed_s)
        else:
            now, last = box.camera_from_box, self.history.by_depth.camera_from_box
            moved_m = complex(now.item(0, 3) - last.item(0, 3), now.item(1, 3) - last.item(1, 3))
            offset = model.prior(moved_m / fitter.m_per_px / timing.elapsed_s, timing.apart_s)
        if self.template and fitter.is_blurred(offset):
            return self.template.narrowed(offset, fitter, box, timing.color_instant)
        return offset

    def _accept(
        self, frame: Frame, attempt: _Attempt, table: Surface | None, erosion: Erosion
    ) -> Sighting | None:
        """Add the table to a fit, and update the track. None if the pose is left uncertain."""
        fit, timing, prior, jumped = attempt
        std_m = table_std_m(table) if table else math.inf
        step, covariance, sunk_m, rests = normal_equations.solve_on_table(
            fit.equations, *fit.guess, (table or self.table).plane, std_m
        )
        variances = covariance.diagonal().tolist()
        if (table and sunk_m > MAX_SINKING_M) or not _is_certain(variances):
            return None

        # Keep only the significant part of the colour offset, and let the pose explain the rest.
        innovation_px = complex(step.item(layout.OFFSET_RIGHT), step.item(layout.OFFSET_DOWN))
        path_px = prior.path_share * innovation_px
        measured_px = prior.mean_px + innovation_px - path_px
        offset_px = significant(measured_px)
        step = normal_equations.given_color_offset(step, covariance, offset_px - measured_px)

        at_depth_stamp = steps.moved(fit.guess.camera_from_box, step, 1.0)
        if abs(path_px) > MIN_PATH_PX:
            timing = _off_path(timing, at_depth_stamp, path_px, frame)
        history, (stamp_s, camera_from_box) = self.history.after(frame, timing, at_depth_stamp)
        size = self.size.after(step[layout.HALF_SIZE_XYZ].tolist(), variances[layout.HALF_SIZE_XYZ])
        model = self.color_offset
        if not timing.stale_depth:
            model = model.after(measured_px, variances[layout.OFFSET_RIGHT], prior.velocity_px_s)
        has_path, template = bool(timing.elapsed_s), None
        if has_path:  # without one, the search was too narrow to be sure of the offset
            template = Template(frame.color_bgr, at_depth_stamp, timing.color_instant, offset_px)
        known = history, table or self.table, fit.evidence, size, model, erosion
        track = BoxTrack(*known, template, rests, self.frames + 1)
        pose = StampedPose(stamp_s, _shifted(camera_from_box, offset_px, frame))
        return Sighting(pose, track, jumped and not has_path, jumped or self._is_doubtful(fit))

    def _is_doubtful(self, fit: Fit) -> bool:
        if self.frames % RECHECK_FRAMES == 0 and fit.evidence.near_miss > RECHECK_NEAR_MISS:
            return True
        return not fit.evidence.has_no_new_faults(self.evidence)


def _is_certain(variances: list[float]) -> bool:
    return (
        max(variances[layout.TRANSLATION_XYZ]) < MAX_POSITION_STD_M**2
        and max(variances[layout.ROTATION_XYZ]) < MAX_ROTATION_STD_RAD**2
    )


def _off_path(timing: Timing, at_depth_stamp: np.ndarray, by_px: complex, frame: Frame) -> Timing:
    """The timing, with the box at the colour's instant so far from where its path puts it."""
    instant = timing.color_instant
    on_path = instant.camera_from_box(at_depth_stamp) if instant else at_depth_stamp
    return timing._replace(color_instant=ColorInstant(_shifted(on_path, by_px, frame), 0.0))


def _shifted(camera_from_box: np.ndarray, offset_px: complex, frame: Frame) -> np.ndarray:
    """The pose, moved across the line of sight by so many pixels, with its range kept.

    A turn of the camera between the two images, or of one lens against the other, changes no range.
    """
    if not offset_px:
        return camera_from_box.copy()
    x, y, z = camera_from_box[:3, 3].tolist()
    seen_x = x + offset_px.real * z / frame.camera.fx
    seen_y = y + offset_px.imag * z / frame.camera.fy
    scale = math.hypot(x, y, z) / math.hypot(seen_x, seen_y, z)
    shifted = camera_from_box.copy()
    shifted[:3, 3] = scale * seen_x, scale * seen_y, scale * z
    return shifted
