"""The lines that tell a person at the table how the day's collecting is going."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, Iterable, Mapping

from pushlab.labels import PROTOCOLS

Row = Mapping[str, Any]

FACES = 4
REASONS_SHOWN = 3


def push_line(row: Row) -> str:
    moved_mm = 1000 * math.hypot(row["x1"] - row["x0"], row["y1"] - row["y0"])
    turned_deg = math.degrees(math.remainder(row["yaw1"] - row["yaw0"], math.tau))
    parts = [f"push {int(row['push'])}: {int(row['samples'])} samples"]
    if math.isfinite(moved_mm):
        parts.append(f"moved {moved_mm:.0f} mm, turned {turned_deg:+.0f} deg")
        parts.append(f"touched at {row['offset']:+.2f} of the half-width")
    if row["gap_s"]:
        parts.append(f"a hole of {row['gap_s']:.2f} s")
    flag = f"; FLAGGED, and kept until you discard it: {row['flag']}" if row["flag"] else ""
    return ", ".join(parts) + flag


def status_line(label: str, rows: Iterable[Row], skipped: Mapping[str, int]) -> str:
    """Totals for every label, then coverage for the one being collected, then losses."""
    rows = list(rows)
    own = [row for row in rows if row["label"] == label]
    labels = dict.fromkeys([label, *(row["label"] for row in rows if row["label"])])
    parts = [_totals(each, [row for row in rows if row["label"] == each]) for each in labels]
    faces = Counter(row.get("face") for row in own)
    if any(faces[face] for face in range(FACES)):
        parts.append("faces " + "/".join(str(faces[face]) for face in range(FACES)))
        if PROTOCOLS[label].offset[0] > 0:
            left = sum(row["offset"] > 0 for row in own)
            parts.append(f"edges +{left}/-{len(own) - left}")
    losses = (+Counter(skipped)).most_common(REASONS_SHOWN)
    if losses:
        parts.append("skipped " + ", ".join(f"{count} {reason}" for reason, count in losses))
    return " | ".join(parts)


def _totals(label: str, rows: list[Row]) -> str:
    flagged = sum(bool(row["flag"]) for row in rows)
    text = f"{label}: {len(rows)} pushes, {int(sum(row['samples'] for row in rows))} samples"
    return f"{text}, {flagged} flagged" if flagged else text
