"""What the pilot's own pushes teach it, in steps that are short enough for a control loop.

The planar prior is refined from what was known before, by Laplace's approximation. If pushes keep
surprising it, the object has changed, and all that came before them is forgotten. That test is a
cumulative sum (Page, "Continuous inspection schemes", 1954).
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from pushlab import rigs
from pushlab.columns import END_POSE, PLAN_COLUMNS, PUSH_COLUMNS
from pushlab.data import PushPath, Table
from pushlab.learning.fingerprints import fingerprints
from pushlab.learning.outcome import fitting
from pushlab.learning.outcome.effects import EFFECT_OF_COLUMN
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.parameters import NAMES, SPREADS
from pushlab.learning.outcome.prior import Prior, noise_growth, yaw_as_length
from pushlab.learning.outcome.stretches import stretches
from pushlab.learning.outcome.strokes import Strokes, motions_of
from pushlab.steering.body import Body

_MOST_OPEN = 12  # pushes that are fitted anew each time; older ones count through the precision
_LEAST_NOISE_M = 0.001  # a few pushes can be fitted exactly, which says nothing of their noise
_USUAL_RATIO, _SURE_FOLDS, _MOST_FOLDS = 2.5, 2.0, 1.0  # one knock alone is no change
_TRACKER_M = 0.001  # of error is usual even in the shortest push
_DRAWS = 3  # and as many again, mirrored
_AIMING_M = 0.001  # how far beside its line the marker may be
_SETTLED_SPREADS = 0.1


class Learner:
    def __init__(self, model: OutcomeModel) -> None:
        self.given, self.prior = model, model.prior
        self._before = model.prior  # what the open pushes add to
        self._paths: list[PushPath] = []  # since the object last changed
        self._first_open = 0
        self._surprise_folds, self._surprising = 0.0, 0
        self._has_changed = False
        self._open: tuple[Strokes, np.ndarray] | None = None

    def add(self, path: PushPath, body: Body) -> None:
        """Take a push in; `refine` learns from it."""
        if len(self._paths) - self._first_open >= _MOST_OPEN:
            self._before, self._first_open = self.prior, len(self._paths)
        self._paths.append(path)
        self._watch(*self._measured([path], body))
        self._open = None

    def reshape(self, model: OutcomeModel) -> None:
        """The outline is another, so the pushes must be read again."""
        self.given, self._open = model, None

    def refine(self, body: Body) -> bool:
        """Take one step, and return whether the parameters have settled."""
        if not self._paths:
            return True
        self._open = self._open or self._measured(self._paths[self._first_open :], body)
        last = self.prior.parameters
        self.prior = self.prior.refined(*self._open, self._before, _LEAST_NOISE_M)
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
        sliding, jacobian = self.prior.linearize(strokes, len(self.prior.parameters), 0.3)
        noise_m = max(self.prior.noise_m, _LEAST_NOISE_M) * noise_growth(strokes, sliding)
        jacobian *= (yaw_as_length(strokes, self.prior.constants) / noise_m[:, None])[:, :, None]
        spread = jacobian @ np.linalg.inv(self.prior.known_precision) @ jacobian.transpose(0, 2, 1)
        return np.linalg.slogdet(np.eye(3) + spread)[1] / 2

    def model(self, body: Body) -> OutcomeModel:
        """Fitted afresh once the pushes outweigh the given model's, whose own are not kept."""
        if not self._paths:
            return self.given
        pushes, known = _table(self._paths, body), 0 if self._has_changed else self.given.pushes
        if len(self._paths) >= max(known, fitting.MIN_PUSHES):
            return OutcomeModel.fit(pushes, self.given.rig)
        learnt = fingerprints(pushes, PLAN_COLUMNS + END_POSE)
        return replace(
            self.given,
            prior=self.prior,
            pushes=known + len(self._paths),
            fingerprints=np.append(self.given.fingerprints, learnt),
        )

    def _measured(self, paths: list[PushPath], body: Body) -> tuple[Strokes, np.ndarray]:
        pushes, _ = stretches(_table(paths, body))
        strokes = self.given.strokes(pushes)
        return strokes, strokes.own_motions(motions_of(pushes))

    def _watch(self, strokes: Strokes, motions: np.ndarray) -> None:
        """Sum how far the pushes miss by more than is usual, and start again if that mounts up."""
        if not self.prior.noise_m or self.given.pushes + len(self._paths) <= fitting.MIN_PUSHES:
            return
        sliding, scale = self.prior.simulate(strokes), yaw_as_length(strokes, self.prior.constants)
        errors_m = np.linalg.norm((motions - sliding.motions) * scale, axis=1)
        usual_m = _TRACKER_M + _USUAL_RATIO * self.prior.noise_m * noise_growth(strokes, sliding)
        folds = math.log(max(errors_m.sum() / usual_m.sum(), 1 / math.e))
        self._surprise_folds = max(self._surprise_folds + min(folds, _MOST_FOLDS), 0.0)
        self._surprising = self._surprising + 1 if self._surprise_folds else 0
        if self._surprise_folds >= _SURE_FOLDS:
            self._paths, self._first_open = self._paths[-self._surprising :], 0
            self._before = Prior(self.prior.parameters, self.prior.constants)
            self._surprise_folds, self._surprising, self._has_changed = 0.0, 0, True


def _table(paths: list[PushPath], body: Body) -> Table:
    rows = [
        [*each.poses[[0, -1]].ravel(), *each.marker[[0, -1], :2].ravel(), *each.stamps_s[[0, -1]]]
        for each in paths
    ]
    pushes = body.stated_in(dict(zip((*PUSH_COLUMNS, "t0", "t1"), np.array(rows).T)))
    lengths_m = np.hypot(pushes["tip_x1"] - pushes["tip_x0"], pushes["tip_y1"] - pushes["tip_y0"])
    return {
        **pushes,
        "speed": lengths_m / (pushes["t1"] - pushes["t0"]),
        "tip_z1": pushes["tip_z0"].copy(),
        "tilt": np.zeros(len(paths)),
        rigs.PATH: rigs.objects(paths),
    }
