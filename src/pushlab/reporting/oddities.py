"""A push in words, and which pushes deserve a look."""

from __future__ import annotations

import numpy as np

from pushlab.columns import PushRow
from pushlab.data import Table, row_count
from pushlab.geometry import wrap_angle
from pushlab.learning.outcome.results import TOPPLED_RAD
from pushlab.motion.placement import travel_m
from pushlab.reporting.contents import faults
from pushlab.reporting.forecasts import Forecast

_MOST_NAMED, _MOST_MISSED = 5, 3  # the other places are for pushes that `info` finds fault with


def oddest(forecast: Forecast) -> dict[int, str]:
    """Rows of the pushes table, the oddest first, and what is odd about each."""
    rows = forecast.worst_first().tolist()
    missed = rows[:_MOST_MISSED]
    rest = dict.fromkeys([*rows, *range(row_count(forecast.pushes))])
    faulty = [row for row in rest if row not in missed and faults(forecast.row(row))]
    named = [*missed, *faulty][:_MOST_NAMED]
    return {row: remarks(forecast, row) for row in named} or _unusual_strokes(forecast.pushes)


def remarks(forecast: Forecast, index: int) -> str:
    return "; ".join(filter(None, [forecast.miss_words(index), *faults(forecast.row(index))]))


def what_happened(forecast: Forecast, index: int) -> str:
    row = forecast.row(index)
    took = "" if np.isnan(row.t1 - row.t0) else f" in {row.t1 - row.t0:.1f} s"
    if np.isnan(row.x0):
        return f"The marker went {1000 * strokes_m(forecast.pushes)[index]:.1f} mm{took}."
    if row.tilt > TOPPLED_RAD:
        return f"The object toppled{took}."
    shape, turn = forecast.rig_of(index)[0], turn_rad(row)
    moved_m = travel_m(row._replace(up_x=0.0, up_y=0.0, up_z=1.0), shape)  # it is upright already
    way = "anticlockwise" if turn > 0 else "clockwise"
    turned = "" if np.isnan(turn) else f" and turned {abs(np.degrees(turn)):.1f}° {way}"
    return f"The object moved {1000 * moved_m:.1f} mm{turned}{took}."


def turn_rad(row: PushRow) -> float:
    """A recording counts whole turns; a table's yaws may be wrapped."""
    turn = row.yaw1 - row.yaw0
    return float(wrap_angle(np.array(turn))) if np.isnan(row.t0) else turn


def strokes_m(pushes: Table) -> np.ndarray:
    return np.hypot(pushes["tip_x1"] - pushes["tip_x0"], pushes["tip_y1"] - pushes["tip_y0"])


def _unusual_strokes(pushes: Table) -> dict[int, str]:
    """With no prediction and no fault, those least like the others in length."""
    lengths_mm = 1000 * strokes_m(pushes)
    usual_mm = np.median(lengths_mm)
    rows = np.argsort(-abs(lengths_mm - usual_mm), kind="stable")[:_MOST_MISSED].tolist()
    return {
        row: f"a stroke of {lengths_mm[row]:.0f} mm, where the median is {usual_mm:.0f} mm"
        for row in rows
        if round(lengths_mm[row]) != round(usual_mm)
    }
