"""pushlab suggest"""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

from pushlab.counts import counted
from pushlab.errors import PushlabError

if TYPE_CHECKING:
    from pushlab.steering.suggestion import Suggestion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="from 'pushlab train --task outcome'"
    )
    for flag, meaning in (("--pose", "where the object is"), ("--goal", "where it should be")):
        parser.add_argument(
            flag,
            type=float,
            nargs=3,
            required=True,
            metavar=("X", "Y", "YAW"),
            help=f"{meaning} on the table, in metres and radians",
        )
    parser.add_argument(
        "--area",
        type=float,
        nargs=4,
        metavar=("X0", "Y0", "X1", "Y1"),
        help="two opposite corners of what the object and the marker must stay in",
    )
    parser.add_argument(
        "--obstacle",
        type=float,
        nargs="+",
        action="append",
        default=[],
        metavar="X Y",
        help="an obstacle's corners in order, or two opposite ones of a rectangle; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print the push as JSON")


def run(args: argparse.Namespace) -> None:
    from pushlab import api

    model = api.load_model(args.model, "outcome")
    obstacles = [_corners(each) for each in args.obstacle]
    suggestion = api.suggest(model, args.pose, args.goal, args.area, obstacles)
    fields = {**suggestion._asdict(), "arrives": suggestion.arrives}
    print(json.dumps(fields) if args.json else _describe(suggestion))


def _corners(numbers: list[float]) -> list[tuple[float, float]]:
    if len(numbers) % 2:
        raise PushlabError(
            f"--obstacle has {counted(len(numbers), 'number')}; give an x and a y for each corner"
        )
    if len(numbers) == 4:
        x0, y0, x1, y1 = numbers
        return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
    return list(zip(numbers[::2], numbers[1::2]))


def _describe(suggestion: Suggestion) -> str:
    if suggestion.arrived:
        return "The object is at the goal: no push is needed."
    start, end, (x, y, yaw) = suggestion.start, suggestion.end, suggestion.pose
    height = f", {suggestion.height_m:.3f} m above the table" if suggestion.height_m else ""
    lines = [
        f"Push straight from {start[0]:.4f} {start[1]:.4f} to {end[0]:.4f} {end[1]:.4f} "
        f"({1000 * math.dist(start, end):.0f} mm){height}.",
        f"The object should end at {x:.4f} {y:.4f} {yaw:.4f}: {1000 * suggestion.error_m:.1f} mm "
        f"and {math.degrees(suggestion.error_rad):.1f} degrees from the goal.",
    ]
    again = ["One push does not reach the goal: measure the object after it, and ask again."]
    return "\n".join(lines + again * (not suggestion.arrives))
