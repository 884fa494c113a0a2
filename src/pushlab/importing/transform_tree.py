"""A bag's /tf and /tf_static, for looking up many stamps at once without ROS."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from pushlab.geometry import pose_matrix
from pushlab.importing import pose_messages
from pushlab.storage.bag.reader import BagReader

_HOLD_S = 0.05  # how far a moving transform's first and last values reach
_MAX_GAP_S = 0.5


class TransformTree:
    """Frames are named without a leading slash, however the bag wrote them."""

    def __init__(self, bag: BagReader) -> None:
        links: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
        topics = [
            name for name, topic in bag.topics.items() if topic.md5 == pose_messages.TF_MESSAGE
        ]
        for message in bag.messages(topics):
            for each in pose_messages.decode_transforms(message.raw):
                rows = links[each.name.lstrip("/"), each.frame_id.lstrip("/")]
                if message.topic.endswith("/tf_static"):
                    rows.clear()
                rows.append((each.stamp_s or message.time_s, *each.xyz_quat))
        self._parents: dict[str, str] = {}
        self._rows: dict[str, np.ndarray] = {}
        for (child, parent), rows in sorted(links.items(), key=lambda link: len(link[1])):
            valid = _valid(np.array(rows))
            if len(valid):  # of two parents, the one sent more often stays
                self._parents[child], self._rows[child] = parent, valid

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent and so on to the root."""
        frames = [frame]
        while self._parents.get(frames[-1], frame) not in frames:
            frames.append(self._parents[frames[-1]])
        return frames

    def are_joined(self, a: str, b: str) -> bool:
        return not set(self.ancestry(a)).isdisjoint(self.ancestry(b))

    def lookup(self, target: str, source: str, stamps_s: np.ndarray) -> np.ndarray:
        """Return target_from_source for two joined frames: (n, 4, 4), NaN where it is not known."""
        shared = next(each for each in self.ancestry(source) if each in self.ancestry(target))
        shared_from_target = self._chain(shared, target, stamps_s)
        return np.linalg.inv(shared_from_target) @ self._chain(shared, source, stamps_s)

    def _chain(self, ancestor: str, frame: str, stamps_s: np.ndarray) -> np.ndarray:
        ancestry = self.ancestry(frame)
        matrices = np.tile(np.eye(4), (len(stamps_s), 1, 1))
        for child in ancestry[: ancestry.index(ancestor)]:
            matrices = _interpolated(self._rows[child], stamps_s) @ matrices
        return matrices


def _valid(rows: np.ndarray) -> np.ndarray:
    rows = rows[np.isfinite(rows).all(axis=1) & (np.abs(rows[:, 4:]).max(axis=1) > 1e-6)]
    return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _interpolated(rows: np.ndarray, stamps_s: np.ndarray) -> np.ndarray:
    if (rows[:, 1:] == rows[0, 1:]).all():  # static, even if it was sent on /tf again and again
        return pose_matrix(rows[0, 1:])
    from scipy.spatial.transform import Rotation, Slerp

    known_s = rows[:, 0]
    at_s = stamps_s.clip(known_s[0], known_s[-1])
    positions = [np.interp(at_s, known_s, rows[:, axis]) for axis in (1, 2, 3)]
    quats = Slerp(known_s, Rotation.from_quat(rows[:, 4:]))(at_s).as_quat()
    matrices = pose_matrix(np.column_stack([*positions, quats]))
    after = np.searchsorted(known_s, at_s).clip(1)
    before_s, after_s = known_s[after - 1], known_s[after]
    near = np.minimum(np.abs(stamps_s - before_s), np.abs(stamps_s - after_s)) <= _HOLD_S
    longest_s = max(_MAX_GAP_S, 2 * np.median(np.diff(known_s)))
    matrices[~near & ((at_s != stamps_s) | (after_s - before_s > longest_s))] = np.nan
    return matrices
