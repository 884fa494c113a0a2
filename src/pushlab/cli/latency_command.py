"""pushlab latency: how far an outside tracker's stamps trail the marker's."""

from __future__ import annotations

import argparse
from pathlib import Path

_NEGLIGIBLE_S = 0.005
_WIDE_S = 0.03


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording", type=Path, metavar="IN.bag", help="with pushes both slow and fast"
    )


def run(args: argparse.Namespace) -> None:
    from pushlab.motion.latency import estimate_latency
    from pushlab.storage.recording.reader import read_recording

    recording = read_recording(args.recording, ("object", "marker", "table"))
    settings = recording.settings
    trials = ((tracks, trial.rig) for trial, tracks in recording.trial_tracks())
    found = estimate_latency(trials, settings)
    print(
        f"latency: {found.delay_s:.3f} s (90% interval {found.low_s:.3f} to {found.high_s:.3f} s, "
        f"from {found.pushes} pushes); positive means that the box trails the marker"
    )
    print(f"gap between marker and box while pushing, once corrected: {found.gap_m * 1000:.1f} mm")
    if found.high_s - found.low_s > _WIDE_S:
        print("The interval is wide. Record more pushes, some slow and some fast.")
    elif abs(found.delay_s) < _NEGLIGIBLE_S or found.low_s < 0 < found.high_s:
        print("There is nothing to correct.")
    else:
        total_s = settings.bridge.latency_s + found.delay_s
        print(f"For new recordings, put this in your config:  bridge: {{latency_s: {total_s:.3f}}}")
        print(
            "To correct this one, give 'pushlab edit --config' a file with:  "
            f"sampling: {{box_delay_s: {found.delay_s:.3f}}}"
        )
