"""A plain can shows no turn about its axis. Its tracker says so, and that turn is then unknown."""

from __future__ import annotations

import numpy as np

ADVICE = (
    "the object looks the same however it is turned, so its turn is not known and it gives no "
    "samples; stick a patterned label on it"
)

_SAME_FRAME_S = 0.005
_UPRIGHT_COS = 0.5
_MOST_SHARE = 0.25  # of a stretch's poses: a turn that is missed for longer shows in the result


class Blindness:
    """For each of an encounter's poses, whether a turn was unseen, and one about the vertical."""

    def __init__(self, stamps_s: np.ndarray, blind: np.ndarray, up: np.ndarray) -> None:
        """`blind` is rows of Tracks.blind, and `up` is in their frame."""
        self._stamps_s = stamps_s
        self._any_turn = _are_among(stamps_s, blind[:, 0])
        self._yaw = _are_among(stamps_s, blind[np.abs(blind[:, 1:] @ up) > _UPRIGHT_COS, 0])

    def hides_velocity(self, rows: np.ndarray, window_s: float) -> np.ndarray:
        reach_s = np.array([[-window_s / 2], [window_s / 2 + _SAME_FRAME_S]])
        start, stop = self._stamps_s.searchsorted(self._stamps_s[rows] + reach_s)
        counts = np.append(0, self._any_turn.cumsum())
        return self._any_turn[rows] | (counts[stop] - counts[start] > _MOST_SHARE * (stop - start))

    def hides_yaw(self, onset: int, halt: int) -> bool:
        return bool(self._yaw[onset : halt + 1].mean() > _MOST_SHARE)


def _are_among(stamps_s: np.ndarray, others_s: np.ndarray) -> np.ndarray:
    before, after = (others_s.searchsorted(stamps_s + sign * _SAME_FRAME_S) for sign in (-1, 1))
    return after > before
