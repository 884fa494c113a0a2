"""pushlab calibrate: how the box's track and the marker's disagree, and what mends it."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Iterable, Iterator

from pushlab.cli.text import printable
from pushlab.counts import counted

if TYPE_CHECKING:
    from pushlab.motion.calibration import Calibration, Estimate
    from pushlab.settings import Settings

_NEGLIGIBLE_S, _WIDE_S = 0.005, 0.015
_NEGLIGIBLE_M, _WIDE_M = 0.0005, 0.002
_WRONG_SIZE_M = 0.002


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording", type=Path, metavar="IN.bag", help="with pushes slow and fast, from all sides"
    )


def run(args: argparse.Namespace) -> None:
    from pushlab.motion.calibration import calibrate
    from pushlab.storage.recording.reader import read_recording

    recording = read_recording(args.recording, ("object", "marker", "table"))
    trials = ((tracks, trial.rig) for trial, tracks in recording.trial_tracks())
    found = calibrate(trials, recording.settings)
    frame = recording.rig.frame_id or "the tracks' frame"
    for line in (*_findings(found, frame), *_doubts(found), *_advice(found, recording.settings)):
        print(printable(line))


def _findings(found: Calibration, frame: str) -> Iterator[str]:
    delay_s, within_s = found.delay_s
    yield (
        f"latency: {delay_s:.3f} s (90% interval {delay_s - within_s:.3f} to "
        f"{delay_s + within_s:.3f} s, from {counted(found.pushes, 'push')}); "
        "positive means that the box trails the marker"
    )
    yield f"offset to add to the box, in {frame}: {_place(found.offset_m)}"
    yield f"the box's centre from its tracked origin: {_place(found.origin_m)}"
    yield f"gap between marker and box while pushing, once corrected: {found.gap_m * 1000:.1f} mm"


def _place(estimate: Estimate) -> str:
    value = f"{_listed(1000 * estimate.value, 1)} mm" if estimate.value.any() else "none found"
    return f"{value} (within {1000 * estimate.within:.1f} mm at 90%; height is not measured)"


def _doubts(found: Calibration) -> Iterator[str]:
    if found.delay_s.within > _WIDE_S:
        yield "The latency's interval is wide. Record more pushes, some slow and some fast."
    if max(found.offset_m.within, found.origin_m.within) > _WIDE_M:
        yield "An offset could hide. Push every side of the box, and in every direction."
    if abs(found.gap_m) > _WRONG_SIZE_M:
        yield "That gap is large. Measure the box and the marker's radius again."


def _advice(found: Calibration, settings: Settings) -> Iterator[str]:
    delay_s, mends = found.delay_s.value, []
    if is_late := _is_shown(found.delay_s, _NEGLIGIBLE_S, _WIDE_S):
        mends.append(f"box_delay_s: {delay_s:.3f}")
    if _is_shown(found.offset_m, _NEGLIGIBLE_M, 3 * _WIDE_M):
        mends.append(f"box_offset_m: {_listed(found.offset_m.value, 4)}")
    if mends:
        yield "For this recording ('pushlab edit --config FILE') and new ones (config:=FILE):"
        yield f"  sampling: {{{', '.join(mends)}}}"
    if is_late:
        yield "An outside tracker's stamps can be put right at the source, in place of box_delay_s:"
        yield f"  bridge: {{latency_s: {settings.bridge.latency_s + delay_s:.3f}}}"
    if _is_shown(found.origin_m, _NEGLIGIBLE_M, 3 * _WIDE_M):
        origin_m = found.origin_m.value + settings.bridge.origin_to_center_m
        yield "Record or import again with this, after measuring its height with a ruler:"
        yield f"  bridge: {{origin_to_center_m: {_listed(origin_m, 4)}}}"
    elif not mends and not any(_doubts(found)):
        yield "There is nothing to correct."


def _is_shown(estimate: Estimate, negligible: float, wide: float) -> bool:
    size = (estimate.value**2).sum() ** 0.5
    return bool(size > max(negligible, estimate.within) and estimate.within <= wide)


def _listed(values: Iterable[float], decimals: int) -> str:
    return f"[{', '.join(f'{round(each, decimals) + 0:.{decimals}f}' for each in values)}]"
