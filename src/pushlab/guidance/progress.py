"""The lines that tell a person at the table how the day's collecting is going."""

from __future__ import annotations

import math
from collections import Counter
from typing import Iterable, Mapping

from pushlab.columns import PushRow
from pushlab.counts import counted
from pushlab.labels import PROTOCOLS
from pushlab.motion.placement import travel_m
from pushlab.shapes.shape import Shape

FACES = 4
REASONS_SHOWN = 3


def push_line(row: PushRow, shape: Shape | None = None) -> str:
    moved_mm = 1000 * travel_m(row, shape)
    turned_deg = math.degrees(math.remainder(row.yaw1 - row.yaw0, math.tau))
    turned = f"turned {turned_deg:+.0f} deg" if math.isfinite(turned_deg) else "turn not seen"
    parts = [f"push {row.push}: {counted(row.samples, 'sample')}"]
    if math.isfinite(moved_mm):
        parts.append(f"moved {moved_mm:.0f} mm, {turned}")
        parts.append(f"touched at {row.offset:+.2f} of the half-width")
    if row.misfit:
        parts.append(f"MISFIT: {row.misfit}")
    if row.gap_s:
        parts.append(f"a hole of {row.gap_s:.2f} s")
    flag = f"; FLAGGED, and kept until you discard it: {row.flag}" if row.flag else ""
    return ", ".join(parts) + flag


def totals(label: str, rows: Iterable[PushRow]) -> str:
    """Totals for every label, then coverage for the one being collected."""
    rows = list(rows)
    own = [row for row in rows if row.label == label]
    labels = dict.fromkeys([label, *(row.label for row in rows if row.label)])
    parts = [_label_totals(each, [row for row in rows if row.label == each]) for each in labels]
    faces = Counter(map(_side, own))
    if any(faces[face] for face in range(FACES)):
        parts.append("faces " + "/".join(str(faces[face]) for face in range(FACES)))
        if PROTOCOLS[label].offset[0] > 0:
            left = sum(row.offset > 0 for row in own)
            parts.append(f"edges +{left}/-{len(own) - left}")
    return " | ".join(parts)


def _side(row: PushRow) -> int:
    """A box's face. For any other shape, the one of those that the touched place looks like."""
    inward_rad = math.atan2(row.tip_y1 - row.tip_y0, row.tip_x1 - row.tip_x0) - row.angle - row.yaw0
    if math.isfinite(row.length) or math.isnan(inward_rad):
        return row.face
    return round(inward_rad / math.tau * FACES) % FACES


def losses(skipped: Mapping[str, int]) -> str:
    """The commonest reasons why frames gave no sample, or ""."""
    reasons = (+Counter(skipped)).most_common(REASONS_SHOWN)
    return "skipped " + ", ".join(f"{count} {why}" for why, count in reasons) if reasons else ""


def _label_totals(label: str, rows: list[PushRow]) -> str:
    """Always plural, since programs read this line on recorder/status."""
    flagged = sum(bool(row.flag) for row in rows)
    text = f"{label}: {len(rows)} pushes, {sum(row.samples for row in rows)} samples"
    return f"{text}, {flagged} flagged" if flagged else text
