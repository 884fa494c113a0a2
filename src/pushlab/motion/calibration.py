"""How the box's track and the marker's disagree, in time and in place.

While the marker pushes, the gap between the two is zero. Each error opens it in its own way:

- a late box lets the marker in by speed times delay;
- a wrong size opens or closes it alike everywhere;
- a hand-eye calibration that is off does so by the push's direction in the room;
- a tracked origin that is not the box's centre, by the side of the box that is pushed.

The delay is first searched for. Then all are fitted by robust Gauss-Newton steps, with each push
as one observation. The last two stay in the fit only if they explain more than chance would.
"""

from __future__ import annotations

import itertools
from typing import Iterable, NamedTuple

import numpy as np

from pushlab.counts import counted
from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.motion.contacts import Contact, contacts
from pushlab.settings import Settings

MIN_PUSHES = 4

_MOST_PUSHES = 200
_DELAYS_S = np.arange(-50, 71) * 0.01
_SIZE_ERROR_M = 0.006  # the most that wrong sizes may explain, in the search
_OUTLIER_M = 0.006

# The parameters, how large each may plausibly be, and the step by which its slope is found.
_DELAY, _GAP, _OFFSET, _ORIGIN = 0, 1, slice(2, 5), slice(5, 8)
_PRIORS = np.array([0.5, 0.004, *[0.02] * 3, *[0.03] * 3])
_STEPS = np.array([0.02, *[1e-4] * 7])
_ITERATIONS = 12
_LEAST_NOISE_M = 0.0002  # no tracker's errors average out below this within a push
_BIAS_M = 0.00025  # of a tracker, which changes with the view and so passes for an offset
_EVIDENCE = 6.0  # the log-likelihood that two more parameters must gain; chance gives 1
_Z_90 = 1.645


class Estimate(NamedTuple):
    value: np.ndarray  # zero if the pushes do not show it
    within: float  # the half-width of a 90% interval, in its least known direction


class Calibration(NamedTuple):
    delay_s: Estimate  # positive when the box's stamps are late
    offset_m: Estimate  # to add to the box's positions, in the source's frame
    origin_m: Estimate  # the box's centre in its tracked frame, level with the origin
    gap_m: float  # what is left between marker and box: an error in their sizes
    pushes: int


class _Fit(NamedTuple):
    values: np.ndarray
    covariance: np.ndarray
    noise_m: float


def calibrate(trials: Iterable[tuple[Tracks, Rig]], settings: Settings) -> Calibration:
    """Judge the tracks as they are, whatever the sampling settings already correct."""
    found = list(itertools.islice(contacts(trials, settings), _MOST_PUSHES))
    if len(found) < MIN_PUSHES:
        raise PushlabError(
            f"found {counted(len(found), 'push')} with box and marker both tracked; "
            f"record at least {MIN_PUSHES}, some slow and some fast, from all sides"
        )
    delay_s = _searched_delay_s(found)
    choices = itertools.product((False, True), repeat=2)
    fits = {choice: _fit(found, delay_s, *choice) for choice in choices}
    has_offset, has_origin = best = min(fits, key=lambda c: _cost(fits[c], sum(c), len(found)))
    values = fits[best].values
    return Calibration(
        Estimate(values[_DELAY], _delay_interval_s(fits[best], fits[True, True])),
        Estimate(values[_OFFSET], _level_interval_m(fits[True, has_origin], _OFFSET)),
        Estimate(values[_ORIGIN], _level_interval_m(fits[has_offset, True], _ORIGIN)),
        float(values[_GAP]),
        len(found),
    )


def _searched_delay_s(found: list[Contact]) -> float:
    in_place = np.zeros((len(_DELAYS_S), 3))
    gaps_m = np.hstack([each.gaps_m(_DELAYS_S, in_place, in_place) for each in found])
    usual_m = np.median(gaps_m, 1).clip(-_SIZE_ERROR_M, _SIZE_ERROR_M)
    misfit = np.minimum((gaps_m - usual_m[:, None]) ** 2, _OUTLIER_M**2).mean(1)
    # When all pushes have one speed, any delay fits with some error in size; prefer none.
    best = int((misfit + 0.01 * usual_m**2).argmin())
    if best in (0, len(_DELAYS_S) - 1):
        raise PushlabError(
            f"no delay from {_DELAYS_S[0]:g} to {_DELAYS_S[-1]:g} s fits; "
            "check the box's size, and that box and marker are in one frame and on one clock"
        )
    return float(_DELAYS_S[best])


def _fit(found: list[Contact], delay_s: float, with_offset: bool, with_origin: bool) -> _Fit:
    free = np.array([True, True, *[with_offset] * 3, *[with_origin] * 3])
    values, prior = delay_s * np.eye(8)[_DELAY], np.diag(_PRIORS**-2)
    for _ in range(_ITERATIONS):
        observed = np.array([_observation(each, values) for each in found])
        residuals_m, jacobian = observed[:, 0], observed[:, 1:] * free
        spare = max(len(found) - 2 * (1 + with_offset + with_origin), 1) / len(found)
        outlier_m = 5 * max(np.median(np.abs(residuals_m)) / spare, _LEAST_NOISE_M)
        weights = 1 / (1 + (residuals_m / outlier_m) ** 2)
        noise_m = max((np.average(residuals_m**2, weights=weights) / spare) ** 0.5, _LEAST_NOISE_M)
        weighted = jacobian.T * weights / noise_m**2
        covariance = np.linalg.inv(weighted @ jacobian + prior)
        values = values - covariance @ (weighted @ residuals_m + prior @ values)
    return _Fit(values, covariance, noise_m)


def _observation(contact: Contact, values: np.ndarray) -> np.ndarray:
    """A push's typical gap, and then its slope by each parameter."""
    tried = values + np.vstack([np.zeros(8), np.diag(_STEPS), -np.diag(_STEPS)])
    gaps_m = contact.gaps_m(tried[:, _DELAY], tried[:, _OFFSET], tried[:, _ORIGIN])
    gaps_m -= tried[:, _GAP, None]
    # The middle of its rows, since a box may coast or fall on after the marker has left.
    astray_m = np.abs(gaps_m[0] - np.median(gaps_m[0]))
    typical_m = gaps_m[:, astray_m <= np.quantile(astray_m, 0.8)].mean(1)
    return np.append(typical_m[0], (typical_m[1:9] - typical_m[9:]) / (2 * _STEPS))


def _cost(fit: _Fit, groups: int, pushes: int) -> float:
    return pushes * np.log(fit.noise_m) + _EVIDENCE * groups


def _delay_interval_s(chosen: _Fit, full: _Fit) -> float:
    """From the fit with all parameters: where speed goes with direction, an offset apes a delay."""
    apart_s = abs(chosen.values[_DELAY] - full.values[_DELAY])
    return float(apart_s + _Z_90 * full.covariance[_DELAY, _DELAY] ** 0.5)


def _level_interval_m(fit: _Fit, part: slice) -> float:
    """No side contact shows the vertical, which is the least known of the three directions."""
    return _Z_90 * float(np.linalg.eigvalsh(fit.covariance[part, part])[1] + _BIAS_M**2) ** 0.5
