"""What was learnt and how far to trust it, for a reader who knows none of Pushlab's terms."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator, Sequence

import numpy as np

from pushlab.columns import CONTACT, FORCE, MARKER_VELOCITY, TOUCH, VELOCITIES
from pushlab.learning.classify.evaluation import Evaluation
from pushlab.learning.classify.samples import Samples
from pushlab.learning.classify.scores import CONFIDENCE
from pushlab.learning.spaces import SPACES
from pushlab.reporting.findings import best_of_kind, cautions, describe
from pushlab.rigs import PATH

if TYPE_CHECKING:
    from pushlab.learning.outcome.evaluation import OutcomeEvaluation

_LOOKS_AT = {
    "where the marker touches": (*CONTACT, *TOUCH),
    "how the object moves": VELOCITIES,
    "how the marker moves": MARKER_VELOCITY,
    "where the object lies": ("box_x",),
    "the force on the marker": FORCE,
    "the depth points round the marker": ("depth_0",),
}
_WIDE_INTERVAL = 0.15
_HONEST_COVERAGE = 0.85  # of intervals that promise 90%
_STILL_FALLING = 0.95  # of the learning curve's last point but one
_NEAR_FLOOR = 1.3  # times the noise floor
_SIMULATED = "The pushes are simulated, so these figures say nothing of a real table."


def motion_learnt(evaluation: Evaluation) -> list[str]:
    winner, samples = evaluation.winner, evaluation.samples
    columns = set(SPACES[winner.candidate.space].columns(samples.table))
    sights = [words for words, names in _LOOKS_AT.items() if columns & set(names)]
    labels = [f"“{name}”" for name in samples.classes.names]
    can = "can" if evaluation.interval[0] > evaluation.majority else "cannot yet be said to"
    return [
        f"Pushlab {can} tell {_listed(labels)} pushes apart. The best way that it "
        f"found looks at {_listed(sights)} ({describe(winner.candidate)}). That is right at "
        f"{winner.accuracy:.1%} of the moments tested, where always giving the commonest answer is "
        f"right at {evaluation.majority:.1%}.",
        *filter(None, [" ".join(_typical_motions(samples))]),
    ]


def motion_trust(evaluation: Evaluation, simulated: bool) -> list[str]:
    (low, high), winner = evaluation.interval, evaluation.winner
    weakest, recall = min(evaluation.recall.items(), key=lambda each: each[1])
    more = " That is a wide range, which only more pushes narrow." * (high - low > _WIDE_INTERVAL)
    first = (
        f"It was tested on {evaluation.test.push_count:,} pushes, each unseen by the model that "
        f"judged it. On more like them, expect {low:.0%} to {high:.0%} "
        f"(a {CONFIDENCE:.0%} interval).{more}"
        if evaluation.method.by_push
        else "This recipe tests on moments of the very pushes that it learnt from, which flatters "
        "it. The default recipe does not."
    )
    lines = [first + f" It does worst on “{weakest}”, at {recall:.1%}." * (recall < 1)]
    blind = best_of_kind(evaluation).get("Velocity only")
    if blind and set(CONTACT + TOUCH) & set(
        SPACES[winner.candidate.space].columns(evaluation.test.table)
    ):
        lines.append(
            "The labels say where to touch, so the touch gives them away. From the object's motion "
            f"alone, {blind.accuracy:.1%} is right."
        )
    if cautions(evaluation):
        lines.append("Something besides the motion could explain the score: see the caution above.")
    return lines + [_SIMULATED] * simulated


def outcome_learnt(evaluation: OutcomeEvaluation) -> list[str]:
    from pushlab.learning.outcome.evaluation import mean_errors
    from pushlab.reporting.forecasts import distance_words

    tested, errors = evaluation.tested, evaluation.errors
    unmoved = mean_errors({f"{name}1": tested[f"{name}0"] for name in ("x", "y", "yaw")}, tested)
    turn_rad = unmoved.yaw_rad if evaluation.scores_turns else np.nan
    return [
        f"Given a stroke, Pushlab predicts where the object ends up, and misses by "
        f"{distance_words(*errors)} on average. The average push moved it "
        f"{distance_words(unmoved.position_m, turn_rad)}."
    ]


def outcome_trust(evaluation: OutcomeEvaluation, simulated: bool) -> list[str]:
    held = float(np.mean(list(evaluation.coverage.values())))
    verdict = "can be relied on" if held >= _HONEST_COVERAGE else "are too narrow: allow for more"
    is_bent = any(evaluation.tested.get(PATH, ()))
    return [
        f"Each of the {len(evaluation.measured):,} tests was of a push that the model had not "
        f"seen. A prediction comes with ranges that should hold the outcome 90% of the time. They "
        f"held {held:.0%}, so they {verdict}.",
        _prospect(evaluation),
        "The figures hold for this object, marker and table, and for strokes like these."
        + " Bent pushes were tested in short stretches; whole, they are missed by more." * is_bent,
        *[_SIMULATED] * simulated,
    ]


def _prospect(evaluation: OutcomeEvaluation) -> str:
    misses_m = [point.model.position_m for point in evaluation.curve]
    if len(misses_m) > 1 and misses_m[-1] < _STILL_FALLING * misses_m[-2]:
        return "The miss was still falling as pushes were added, so more should help."
    if misses_m[-1] > _NEAR_FLOOR * evaluation.noise_floor.position_m:
        return "The miss is larger than the model puts down to chance, so more pushes may help."
    return "The model puts most of the miss down to chance, so more pushes should gain little."


def _typical_motions(samples: Samples) -> Iterator[str]:
    if not set(VELOCITIES) <= set(samples.table):
        return
    vx, vy, _, wx, wy, wz = (samples.table[name] for name in VELOCITIES)
    rates = np.array([1000 * np.hypot(vx, vy), *np.degrees([abs(wz), np.hypot(wx, wy)])])
    for kind, name in enumerate(samples.classes.names):
        slide, turn, tilt = np.median(rates[:, samples.kinds == kind], axis=1)
        does = [f"slides at {slide:.0f} mm/s", f"turns at {turn:.0f}°/s"]
        does += [f"tips at {tilt:.0f}°/s"] * bool(tilt > 2 * turn and tilt >= 1)
        yield f"In a typical “{name}” push the object {_listed(does)}."


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
