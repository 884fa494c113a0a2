"""Joining frames through tf, live and from a bag alike."""

from __future__ import annotations

import numpy as np

from pushlab.errors import PushlabError
from pushlab.importing.transform_tree import TransformTree
from pushlab.reframing import reframed_rows


def rows_in(
    target: str, frame: str, stream: str, rows: np.ndarray, tree: TransformTree
) -> np.ndarray:
    """A stream's rows in a frame that is joined to theirs, less those that tf has no answer for."""
    if frame == target or stream == "wrench":
        return rows
    target_from_frame = tree.lookup(target, frame, rows[:, 0])
    known = np.isfinite(target_from_frame).all(axis=(1, 2))
    return reframed_rows(stream, rows[known], target_from_frame[known])


def frame_poses(target: str, frame: str, stamps_s: np.ndarray, tree: TransformTree) -> np.ndarray:
    """Rows of a frame's own poses in another."""
    origins = np.column_stack([stamps_s, np.tile(np.eye(7)[6], (len(stamps_s), 1))])
    return rows_in(target, frame, "object", origins, tree)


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
