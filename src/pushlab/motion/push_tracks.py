"""The tracks round each push, as its row was made from them: mended, and in the table's frame."""

from __future__ import annotations

from typing import Callable, Iterable, Sequence

import numpy as np

from pushlab.columns import PushRow
from pushlab.data import Rig, Table, Tracks, join_with_blanks, select_rows
from pushlab.motion.encounter import BoxEncounter, Encounter
from pushlab.motion.replay import encounters_of
from pushlab.motion.sensor_columns import shared_columns
from pushlab.settings import Settings

MARGIN_S = 0.5  # before the touch and after the halt: the approach, and the object at rest


def push_tracks(
    chunks: Iterable[Tracks], rows: Sequence[PushRow], rig: Rig, settings: Settings
) -> dict[PushRow, Table]:
    """A table for each of some pushes of one trial; docs/api.md says what its columns mean."""
    tables: dict[PushRow, list[Table]] = {row: [] for row in rows}
    for row, encounter in encounters_of(chunks, rows, rig, settings):
        if table := _table(encounter, row):
            tables[row].append(table)
    return {row: min(found, key=_misses(row)) for row, found in tables.items() if found}


def _misses(row: PushRow) -> Callable[[Table], float]:
    """After a looped bag, two pushes have the same stamps; a row's own is where it says."""

    def miss_m(table: Table) -> float:
        away_m = np.hypot(table["tip_x"] - row.tip_x1, table["tip_y"] - row.tip_y1)
        return float(np.fmin.reduce(away_m, initial=np.inf))

    return miss_m


def _table(encounter: Encounter, row: PushRow) -> Table:
    touch_s, halt_s = row.t0 - encounter.origin_s, row.t1 - encounter.origin_s
    frames = _frames(encounter, row)
    rows = np.flatnonzero((frames["t"] >= touch_s - MARGIN_S) & (frames["t"] <= halt_s + MARGIN_S))
    if not len(rows):
        return {}
    table = select_rows(frames, rows[frames["t"][rows].argsort()])
    at_s, marker = table.pop("t"), encounter.marker
    tips = np.where(marker.seen(at_s)[:, None], marker.at(at_s), np.nan)
    sensed = shared_columns(encounter, at_s, touch_s)
    return {
        "push": np.full(len(at_s), row.push),
        "t": at_s + encounter.origin_s,
        **dict(zip(("tip_x", "tip_y", "tip_z"), tips.T)),
        **table,
        **({"force_n": sensed["force_n"]} if "force_n" in sensed else {}),
    }


def _frames(encounter: Encounter, row: PushRow) -> Table:
    """A row for each pose of the object, and for each marker point while the object is unseen."""
    stamps = encounter.marker.stamps
    if not isinstance(encounter, BoxEncounter):
        return {"t": stamps}
    box = encounter.box
    unseen = np.concatenate([[True], box.holes, [True]])[box.stamps.searchsorted(stamps)]
    alone = stamps[unseen & ~np.isin(stamps, box.stamps)]
    return join_with_blanks([_poses(encounter, row), {"t": alone}])


def _poses(encounter: BoxEncounter, row: PushRow) -> Table:
    """Yaw and tilt are turns from the rest before the touch, so they agree with the push's row."""
    origins, turned_rad, tilt_cos = encounter.since_rest(row.t0 - encounter.origin_s)
    return {
        "t": encounter.box.stamps,
        **dict(zip("xyz", origins.T)),
        "yaw": row.yaw0 + turned_rad,
        "tilt": np.arccos(tilt_cos.clip(-1, 1)),
        "gap": np.where(encounter.seen, encounter.gap_m, np.nan),
    }
