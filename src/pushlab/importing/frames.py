"""Joining frames through tf, live and from a bag alike."""

from __future__ import annotations

import numpy as np

from pushlab.errors import PushlabError
from pushlab.importing.link import Link
from pushlab.importing.transform_tree import TransformTree
from pushlab.reframing import reframed_rows


class Reframer:
    """Takes one stream's rows, as they come, into other frames."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._previous = np.full(7, np.nan), np.full((4, 4), np.nan)  # a pose, and its frame's
        self._is_stale = False

    def rows_in(self, target: str, frame: str, rows: np.ndarray, tree: TransformTree) -> np.ndarray:
        """The two frames must be joined. Rows that tf has no answer for are left out."""
        if frame == target or self._stream == "wrench" or not len(rows):
            return rows
        target_from_frame = tree.lookup(target, frame, rows[:, 0])
        known = np.isfinite(target_from_frame).all(axis=(1, 2))
        if self._stream == "object":
            known &= ~self._carried_along(rows[:, 1:], target_from_frame)
        return reframed_rows(self._stream, rows[known], target_from_frame[known])

    def _carried_along(self, poses: np.ndarray, target_from_frame: np.ndarray) -> np.ndarray:
        """A lost box's last pose, sent again by a camera that moves. Later it would look new."""
        pose, matrix = self._previous
        self._previous = poses[-1], target_from_frame[-1]
        repeated = (poses == np.vstack([pose, poses[:-1]])).all(axis=1)
        earlier = np.concatenate([[matrix], target_from_frame[:-1]])
        moved = (target_from_frame != earlier).any(axis=(1, 2))
        stale = np.zeros(len(poses) + 1, bool)
        stale[0] = self._is_stale
        for row in np.flatnonzero(repeated):  # it stays stale, though the camera stops
            stale[row + 1] = moved[row] or stale[row]
        self._is_stale = bool(stale[-1])
        return stale[1:]


def measured_poses(
    frame: str, link: Link, target: str, stamps_s: np.ndarray, tree: TransformTree
) -> tuple[np.ndarray, str]:
    """Rows of a frame's own poses, and the frame that they are in.

    That is the parent of the link that measures it, or `target` if the link is on that side.
    """
    parent = link.parent if link.child in tree.ancestry(frame) else target
    parent_from_frame = tree.lookup(parent, frame, stamps_s)
    known = np.isfinite(parent_from_frame).all(axis=(1, 2))
    origins = np.column_stack([stamps_s, np.tile(np.eye(7)[6], (len(stamps_s), 1))])
    return reframed_rows("object", origins[known], parent_from_frame[known]), parent


def check_joined(target: str, frame: str, what: str, tree: TransformTree) -> None:
    if not tree.are_joined(target, frame):
        known = f" (they hold {', '.join(tree.frames[:20])})" * bool(tree.frames)
        raise PushlabError(
            f"{what} is in frame {frame!r}, and no transform joins that to {target!r}; "
            f"record /tf and /tf_static too{known}"
        )


def unnamed_frame(likely: str, tree: TransformTree) -> str:
    """What a robot means when it names no frame: the map, if tf joins that to the likely one."""
    return "map" if tree.are_joined("map", likely) else likely
