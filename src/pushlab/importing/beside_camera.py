"""What a camera's bag holds beside its images: a robot's tool, a tag, a force, and tf."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator

import numpy as np

from pushlab.data import Rig, Tracks
from pushlab.importing.frames import Reframer, check_joined
from pushlab.importing.log import Log
from pushlab.importing.pose_bag import PoseBag
from pushlab.settings import Settings

_AFTER_LAST_FRAME_S = 1.0


def joined(
    seen: Iterable[tuple[Tracks, Rig]], poses: PoseBag, settings: Settings
) -> Iterator[tuple[Tracks, Rig]]:
    """Add the chosen streams to what the trackers saw, in step with it and in one frame."""
    log, taken_s = None, -np.inf
    reframers = {name: Reframer(name) for name in Tracks().streams()}
    for tracks, rig in seen:
        if not rig.frame_id:  # there was no frame at all
            return
        log = log or poses.read_chosen(rig.frame_id)
        check_joined(log.frame_id, rig.frame_id, "the camera", poses.tree)
        streams = {
            name: reframers[name].rows_in(log.frame_id, rig.frame_id, rows, poses.tree)
            for name, rows in tracks.streams().items()
            if len(rows)
        }
        until_s = max((rows[-1, 0] for rows in streams.values() if len(rows)), default=taken_s)
        streams.update(_between(log, taken_s, until_s))
        taken_s = until_s
        shape = settings.rig.shape if "object" in log.streams else rig.shape
        rig = replace(rig, shape=shape, frame_id=log.frame_id)
        yield Tracks(**streams), rig
    if log:
        yield Tracks(**_between(log, taken_s, taken_s + _AFTER_LAST_FRAME_S)), rig


def _between(log: Log, from_s: float, to_s: float) -> dict[str, np.ndarray]:
    return {name: rows.between(from_s, to_s) for name, rows in log.streams.items()}
