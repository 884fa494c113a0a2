"""pushlab suggest"""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pushlab.steering.suggestion import Suggestion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="from 'pushlab train --task outcome'"
    )
    for flag, meaning in (("--pose", "where the box is"), ("--goal", "where it should be")):
        parser.add_argument(
            flag,
            type=float,
            nargs=3,
            required=True,
            metavar=("X", "Y", "YAW"),
            help=f"{meaning} on the table, in metres and radians",
        )
    parser.add_argument("--json", action="store_true", help="print the push as JSON")


def run(args: argparse.Namespace) -> None:
    from pushlab import api

    model = api.load_model(args.model, "outcome")
    suggestion = api.suggest(model, args.pose, args.goal)
    fields = {**suggestion._asdict(), "arrives": suggestion.arrives}
    print(json.dumps(fields) if args.json else _describe(suggestion))


def _describe(suggestion: Suggestion) -> str:
    if suggestion.arrived:
        return "The box is at the goal: no push is needed."
    start, end, (x, y, yaw) = suggestion.start, suggestion.end, suggestion.pose
    height = f", {suggestion.height_m:.3f} m above the table" if suggestion.height_m else ""
    lines = [
        f"Push straight from {start[0]:.4f} {start[1]:.4f} to {end[0]:.4f} {end[1]:.4f} "
        f"({1000 * math.dist(start, end):.0f} mm){height}.",
        f"The box should end at {x:.4f} {y:.4f} {yaw:.4f}: {1000 * suggestion.error_m:.1f} mm "
        f"and {math.degrees(suggestion.error_rad):.1f} degrees from the goal.",
    ]
    again = ["One push does not reach the goal: measure the box after it, and ask again."]
    return "\n".join(lines + again * (not suggestion.arrives))
