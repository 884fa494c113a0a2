"""From an object's pose and a planned stroke to where it ends up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from pushlab import rigs, silhouettes
from pushlab.columns import END_POSE, PLAN_COLUMNS
from pushlab.data import Rig, Table, join_tables
from pushlab.errors import PushlabError
from pushlab.learning.outcome import clearance, results
from pushlab.learning.outcome.correction import Correction
from pushlab.learning.outcome.effects import Linearization, linearize
from pushlab.learning.outcome.prior import Prior, yaw_as_length
from pushlab.learning.outcome.rollout import chained_length_m, poses_along
from pushlab.learning.outcome.strokes import (
    Rows,
    Strokes,
    as_motions,
    planar,
    strokes_of,
)
from pushlab.learning.outcome.support import Support
from pushlab.learning.outcome.tipping import Tipping
from pushlab.learning.outcome.uncertainty import Uncertainty, misfit_margins_m, widened_m
from pushlab.learning.threads import in_threads
from pushlab.notes import Note
from pushlab.shapes.overlay import Overlay, overlay
from pushlab.shapes.shape import Shape
from pushlab.sizes import Size

_BATCH = 1024
_NO_TURN_RAD = 1e-3  # what is not seen to turn goes neither left nor right
_GLITCH_SHARE = 0.1  # of measured pushes may seem to start inside the box


class Expectation(NamedTuple):
    motions: np.ndarray  # (strokes, 3) of the own frame
    novelty: np.ndarray
    linearized: Linearization


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeModel:
    """A fitted physical prior, a learnt correction to it, and their uncertainty."""

    shape: Shape  # this, its up and the radius serve strokes that state none
    up: rigs.Vector  # the table's up in the shape's frame, as it mostly stood
    marker_radius_m: float
    frame_id: str  # "" if the pushes named none
    tip_height_m: float  # assumed for strokes without tip_z0; 0 if no height was recorded
    overlap_m: float  # how far into the box the rig's errors make a touching marker seem
    silhouette: Shape | None  # in a learnt outline's frame, if the pushes' table held one
    sliced: bool  # see strokes_of
    sees_turns: bool  # False for a plain can, whose tracker could not tell its yaw
    pushes: int
    prior: Prior
    tipping: Tipping
    correction: Correction
    uncertainty: Uncertainty
    support: Support | None  # None for a model of version 1
    noise_floor: np.ndarray  # the mean errors in metres and radians that are put down to noise
    fingerprints: np.ndarray  # of the pushes that it learnt from
    notes: tuple[Note, ...] = ()

    task: ClassVar[Literal["outcome"]] = "outcome"
    columns = PLAN_COLUMNS

    @staticmethod
    def fit(pushes: Table, rig: Rig, seed: int = 0, pool: bool = False) -> OutcomeModel:
        """Learn from finished pushes. For `rig` and `pool`, see push_rigs.with_rigs."""
        from pushlab.learning.outcome import fitting  # it loads SciPy, which predicting does not

        return fitting.fit(pushes, rig, seed, pool)

    @property
    def upright_shape(self) -> Shape:
        """In the frame whose x, y and yaw the model takes and gives."""
        return rigs.upright(self.shape, self.up)

    @property
    def box_size_m(self) -> Size:
        """Of the bounding box, as it stands."""
        return self.upright_shape.size_m

    @property
    def rig(self) -> Rig:
        return Rig(self.shape, self.marker_radius_m, self.frame_id)

    def predict(self, pushes: Rows, corrected: bool = True) -> Table:
        """One row per planned push; `corrected=False` gives the prior alone.

        The columns are x1, y1 and yaw1, their 90% intervals (x1_low, x1_high and so on), the chance
        of each result (p_still and so on), the likeliest `result`, and the stroke's `novelty`.
        """
        return self.predict_strokes(self.planned(pushes), corrected)

    def planned(self, pushes: Rows) -> Strokes:
        """As `strokes`, but refusing those that cannot be made."""
        strokes = self.strokes(pushes)
        measured = all(name in pushes for name in END_POSE)
        clearance.check_planned(strokes, self._sunk_m, _GLITCH_SHARE if measured else 0.0)
        return strokes

    def strokes(self, pushes: Rows) -> Strokes:
        """Read some pushes' inputs, with the model's own rig for whatever they do not state."""
        for frame_id in rigs.stated_frames(pushes):
            self.check_frame(frame_id)
        pushes = self.with_silhouettes(pushes)
        return strokes_of(pushes, self.rig, self.tip_height_m, self.up, self.sliced)

    def with_silhouettes(self, pushes: Rows) -> Rows:
        """State a shape in the rows whose silhouette is not in the model's frame."""
        return silhouettes.as_shapes(pushes, self._shape_under)

    def _shape_under(self, stated: silhouettes.Stated) -> Shape | None:
        """Upright; None leaves the model's own. footings.py says what comes of a silhouette."""
        if self.silhouette is None:
            own_cell = silhouettes.cell_of(rigs.upright(self.shape, stated.up.tolist()))
            return None if stated.cell == own_cell else stated.silhouette
        laid = overlay(self.silhouette.footprint, stated.silhouette.footprint)
        if not (laid and laid.is_one_object):
            return stated.silhouette
        return self.shape if laid == Overlay() else laid.moved(self.shape)

    def check_frame(self, frame_id: str) -> None:
        if self.rig.differences(Rig(None, None, frame_id)):
            raise PushlabError(
                f"the model was learnt in the frame {self.frame_id}, and these pushes are in "
                f"{frame_id}; train one on pushes recorded in that frame"
            )

    def predict_strokes(self, strokes: Strokes, corrected: bool = True) -> Table:
        if len(strokes.start) <= _BATCH:
            return self._predict(strokes, corrected)
        starts = range(0, len(strokes.start), _BATCH)
        batches = [strokes.take(slice(i, i + _BATCH)) for i in starts]
        return join_tables(in_threads(lambda batch: self._predict(batch, corrected), batches))

    def expected(self, strokes: Strokes, corrected: bool = True) -> Expectation:
        """The motions alone, without intervals or chances."""
        constants = self.prior.constants
        linearized = linearize(self.prior, self.tipping, strokes)
        scale = yaw_as_length(strokes, constants)
        novelty = np.zeros(len(scale))
        if self.support:
            novelty = self.support.novelty(strokes, linearized, constants)
            novelty[clearance.starts_inside(strokes, self._sunk_m)] = 1
        motions = linearized.motions
        if corrected:
            motions = motions + (1 - novelty[:, None]) * self.correction.predict(linearized) / scale
        # A box that leant may rock back to where the marker was.
        rocked = linearized.lean > constants.resting_lean
        allowed_m = np.minimum(self.overlap_m, strokes.marker_radius_m + self._sunk_m)
        motions = np.where(rocked[:, None], motions, clearance.cleared(strokes, motions, allowed_m))
        motions[:, 2] *= self.sees_turns
        return Expectation(motions, novelty, linearized)

    def __repr__(self) -> str:
        return (
            f"<OutcomeModel of {self.pushes:,} pushes: shape {self.shape}, marker radius "
            f"{self.marker_radius_m:g} m{', with notes' * bool(self.notes)}>"
        )

    @property
    def _sunk_m(self) -> float:
        """How far inside the box the rig's errors put a touching marker's centre; mostly 0."""
        return max(self.overlap_m - self.marker_radius_m, 0.0)

    def _predict(self, strokes: Strokes, corrected: bool) -> Table:
        constants = self.prior.constants
        motions, novelty, linearized = self.expected(strokes, corrected)
        poses = strokes.end_poses(motions)
        chained_m = np.zeros(len(poses))
        if corrected and strokes.path.shape[1] > 2:
            for row in np.flatnonzero(strokes.path[:, 1] != strokes.end):
                poses[row] = poses_along(self, strokes.take(np.array([row])))[-1]
            motions = strokes.motions_to(poses)
            chained_m = chained_length_m(self, strokes)
        travel_margin_m, *margins = self._margins(
            strokes, Expectation(motions, novelty, linearized)
        )
        # Pushing is unstable, so along a long path the marker may lose the object anywhere.
        margins = list(np.maximum(margins, [chained_m, chained_m, np.pi * (chained_m > 0)]))
        table = dict(zip(END_POSE, poses.T))
        for name, margin in zip(END_POSE, margins):
            table[f"{name}_low"], table[f"{name}_high"] = table[name] - margin, table[name] + margin
        falls = (linearized.lean - constants.falling_lean) / constants.lean_scale
        yaw_margin_rad = margins[2] if self.sees_turns else np.full(len(falls), _NO_TURN_RAD)
        chances = results.chances(motions, travel_margin_m, yaw_margin_rad, falls)
        table.update({f"p_{name}": chance for name, chance in zip(results.RESULTS, chances)})
        table["result"] = np.array(results.RESULTS)[chances.argmax(axis=0)]
        return {**table, "novelty": novelty}

    def _margins(self, strokes: Strokes, expected: Expectation) -> np.ndarray:
        """Return (4, strokes) half-widths: along the centroid's travel, and in x1, y1 and yaw1."""
        (motions, novelty, linearized), constants = expected, self.prior.constants
        yaw_arm_m, jacobian = yaw_as_length(strokes, constants)[:, 2], linearized.jacobian
        travel, table_x = np.exp(1j * np.angle(planar(motions))), strokes.heading.conjugate()
        margins = self._half_widths_m(strokes, jacobian, travel, table_x, 1j * table_x)
        origin = strokes.origin * np.exp(1j * motions[:, 2])
        if origin.any() and self.sees_turns:  # an error in yaw swings the origin round the centroid
            swing = as_motions(1j * origin / yaw_arm_m, np.zeros(len(origin)))
            jacobian = jacobian + swing[:, :, None] * jacobian[:, 2:]
            margins[1:] = self._half_widths_m(strokes, jacobian, table_x, 1j * table_x)
        margins = widened_m(margins, novelty, linearized.pushed_m, strokes.speed_m_s, constants)
        margins[3] = margins[3] / yaw_arm_m if self.sees_turns else np.pi
        return margins

    def _half_widths_m(
        self, strokes: Strokes, jacobian: np.ndarray, *directions: np.ndarray
    ) -> np.ndarray:
        margins_m = self.uncertainty.margins_m(jacobian, *directions)
        if not strokes.misfit_m.any():
            return margins_m
        constants = self.prior.constants
        return np.hypot(
            margins_m, misfit_margins_m(jacobian, strokes.misfit_m, constants, *directions)
        )
