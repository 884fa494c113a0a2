"""What the writer and the reader of a recording agree on. docs/formats.md describes it."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pushlab import sizes
from pushlab.data import Rig
from pushlab.shapes.cuboid import cuboid_of
from pushlab.shapes.saving import shape_from_json, shape_json
from pushlab.storage.bag.records import sized

FORMAT_VERSION = 2
SOURCES = ("simulated", "camera", "imported")

EVENTS_TOPIC = "/pushlab/recording"
PUSHES_TOPIC = "/pushlab/pushes"
SAMPLES_TOPIC = "/pushlab/samples"
TEXT_TYPE = "std_msgs/String"


def origin_from(digest: bytes) -> int:
    """Eleven digits, the most that a spreadsheet saves again unchanged."""
    return int.from_bytes(digest, "little") % 10**11


@dataclass
class Trial:
    """A stretch of tracks on one clock with one rig: a live run, or one imported file."""

    rig: Rig
    name: str = ""
    first_rows: dict[str, int] = field(default_factory=dict)  # in each stream of the recording
    dropped_s: list[tuple[float, float]] = field(default_factory=list)  # spans that give no push
    # The span of each push that an edit relabelled and the label that it had, oldest first.
    relabelled: list[tuple[float, float, str]] = field(default_factory=list)
    # Names the measurements. Copies, edits and exports keep it, which is how they are recognised.
    origin: int = field(default_factory=lambda: origin_from(os.urandom(8)))


def encode_json(document: dict[str, Any]) -> bytes:
    """Serialise a std_msgs/String that holds JSON."""
    return sized(json.dumps(document, default=np.generic.item, separators=(",", ":")).encode())


def decode_json(messages: list[bytes]) -> list[dict[str, Any]]:
    return json.loads(b"[%s]" % b",".join([raw[4:] for raw in messages]))


def rig_json(rig: Rig) -> dict[str, Any]:
    return {
        "shape": shape_json(rig.shape),
        "marker_radius_m": rig.marker_radius_m,
        "frame_id": rig.frame_id,
    }


def rig_from_json(data: dict[str, Any]) -> Rig:
    if "shape" in data:
        shape = shape_from_json(data["shape"])
    else:  # version 1
        shape = cuboid_of(sizes.box_size_m(data["box_size_m"]))
    return Rig(shape, sizes.marker_radius_m(data["marker_radius_m"]), str(data["frame_id"]))
