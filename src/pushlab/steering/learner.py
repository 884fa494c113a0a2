"""What the pilot's own pushes teach it, in steps that are short enough for a control loop.

The planar prior is refined from what was known before, by Laplace's approximation. When the centre
of mass moves, all that came before is forgotten.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pushlab import rigs
from pushlab.columns import PUSH_COLUMNS
from pushlab.data import PushPath, Table
from pushlab.learning import fingerprints
from pushlab.learning.outcome import fitting
from pushlab.learning.outcome.effects import EFFECT_OF_COLUMN
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.parameters import NAMES, SPREADS
from pushlab.learning.outcome.prior import Prior, noise_growth, yaw_as_length
from pushlab.learning.outcome.stretches import stretches
from pushlab.learning.outcome.strokes import Strokes, motions_of
from pushlab.steering.body import Body
from pushlab.steering.changes import pushes_since_change

_LEAST_OPEN, _MOST_OPEN = 16, 24  # pushes that are fitted anew each time
_LEAST_NOISE_M = 0.001  # a few pushes can be fitted exactly, which says nothing of their noise
_DRAWS = 3  # and as many again, mirrored
_AIMING_M = 0.001  # how far beside its line the marker may be
_SETTLED_SPREADS = 0.1
_STEP_SPREADS = 0.3  # of the Jacobian that says what a stroke would tell
_UNSEEN_TURN_RAD = 0.05  # a round thing that no push turns by more is plain, and its tracker blind


class _Measured(NamedTuple):
    """Each row is a stretch of a push."""

    strokes: Strokes
    motions: np.ndarray
    pushes: np.ndarray


class Learner:
    def __init__(self, model: OutcomeModel) -> None:
        self.given, self.prior = model, model.prior
        self._before = model.prior  # what the open pushes add to
        self._paths: list[PushPath] = []  # since the object last changed
        self._first_open = 0
        self._has_changed = False
        self._open: _Measured | None = None

    def add(self, path: PushPath) -> None:
        """Take a push in; `refine` learns from it."""
        self._paths.append(path)
        self._open = None

    def watch(self, body: Body) -> None:
        """Forget where the mass lay, and the pushes that showed it, if it has moved."""
        measured = self._open_pushes(body)
        if count := pushes_since_change(self.prior, self._before, *measured):
            self._paths, self._first_open, self._open = self._paths[-count:], 0, None
            self._before = Prior(self.prior.parameters, self.prior.constants)
            self._has_changed = True

    def close_older(self, body: Body) -> None:
        """Bound the work of each step, by letting older pushes count through the precision."""
        if len(self._paths) - self._first_open < _MOST_OPEN:
            return
        strokes, motions, pushes = self._open_pushes(body)
        older = pushes < _MOST_OPEN - _LEAST_OPEN
        self._before = self.prior.refined(
            strokes.take(older), motions[older], self._before, _LEAST_NOISE_M
        )
        self._first_open, self._open = self._first_open + _MOST_OPEN - _LEAST_OPEN, None

    @property
    def _known_pushes(self) -> int:
        """Of the given model's, that still count."""
        return 0 if self._has_changed else self.given.pushes

    def reshape(self, model: OutcomeModel) -> None:
        """The outline is another, so the pushes must be read again."""
        self.given, self._open = model, None

    def refine(self, body: Body) -> bool:
        """Take one step, and return whether the parameters have settled."""
        (strokes, motions, _), last = self._open_pushes(body), self.prior.parameters
        self.prior = self.prior.refined(strokes, motions, self._before, _LEAST_NOISE_M)
        return bool(abs(self.prior.parameters - last).max() < _SETTLED_SPREADS)

    def draws(self) -> np.ndarray:
        """Sets of parameters that the next push might have, given all that is uncertain."""
        constants, count = self.prior.constants, len(self.prior.parameters)
        varying = slice(len(constants.deviations))
        variances = np.zeros(count)
        variances[varying] = self.given.uncertainty.variances[EFFECT_OF_COLUMN][varying]
        variances[varying] *= np.square(constants.deviations)
        for name in ("marker_offset_x_m", "marker_offset_y_m"):
            variances[NAMES.index(name)] += (_AIMING_M / SPREADS[name]) ** 2
        covariance = np.linalg.inv(self.prior.known_precision) + np.diag(variances)
        signs = np.random.default_rng(0).choice([-1, 1], (_DRAWS, count))
        changes = signs @ np.linalg.cholesky(covariance).T
        return self.prior.parameters + np.vstack([changes, -changes])

    def information(self, strokes: Strokes) -> np.ndarray:
        """What each stroke would tell of the parameters, in nats."""
        sliding, jacobian = self.prior.linearize(strokes, len(self.prior.parameters), _STEP_SPREADS)
        noise_m = max(self.prior.noise_m, _LEAST_NOISE_M) * noise_growth(strokes, sliding)
        jacobian *= (yaw_as_length(strokes, self.prior.constants) / noise_m[:, None])[:, :, None]
        spread = jacobian @ np.linalg.inv(self.prior.known_precision) @ jacobian.transpose(0, 2, 1)
        return np.linalg.slogdet(np.eye(3) + spread)[1] / 2

    def model(self, body: Body) -> OutcomeModel:
        """Fitted afresh once the pushes outweigh the given model's, whose own are not kept."""
        if not self._paths:
            return self.given
        pushes, known = _table(self._paths, body), self._known_pushes
        if len(self._paths) >= max(known, fitting.MIN_PUSHES):
            if body.is_round and abs(pushes["yaw1"] - pushes["yaw0"]).max() < _UNSEEN_TURN_RAD:
                pushes["yaw1"] = np.full(len(self._paths), np.nan)
            return OutcomeModel.fit(pushes, self.given.rig)
        return replace(
            self.given,
            prior=self.prior,
            pushes=known + len(self._paths),
            fingerprints=np.vstack([self.given.fingerprints, fingerprints.of_pushes(pushes)]),
        )

    def _open_pushes(self, body: Body) -> _Measured:
        if self._open is None:
            cut, _ = stretches(_table(self._paths[self._first_open :], body), enough=1)
            strokes = self.given.strokes(cut)
            self._open = _Measured(strokes, strokes.own_motions(motions_of(cut)), cut["push"])
        return self._open


def _table(paths: list[PushPath], body: Body) -> Table:
    rows = [
        [*each.poses[[0, -1]].ravel(), *each.marker[[0, -1], :2].ravel(), *each.stamps_s[[0, -1]]]
        for each in paths
    ]
    pushes = body.stated_in(dict(zip((*PUSH_COLUMNS, "t0", "t1"), np.array(rows).T)))
    lengths_m = np.hypot(pushes["tip_x1"] - pushes["tip_x0"], pushes["tip_y1"] - pushes["tip_y0"])
    return {
        **pushes,
        "push": np.arange(len(paths)),
        "speed": lengths_m / (pushes["t1"] - pushes["t0"]),
        "tip_z1": pushes["tip_z0"].copy(),
        "tilt": np.zeros(len(paths)),
        rigs.PATH: rigs.objects(paths),
    }
