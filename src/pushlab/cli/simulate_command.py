"""pushlab simulate: pushes on the simulated rig, as a recording or as the camera's topics."""

from __future__ import annotations

import argparse
import shutil
import sys
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Callable

from pushlab.cli import options
from pushlab.counts import counted
from pushlab.errors import PushlabError
from pushlab.process import tune_process

if TYPE_CHECKING:
    from pushlab.settings import Settings
    from pushlab.simulation.arm import ArmStandIn
    from pushlab.simulation.rig import Tick
    from pushlab.storage.camera_bag import CameraBagWriter

MAX_PUSHES = 100_000
_IMAGES_GB_A_PUSH = 0.15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_output(parser, "OUT.bag")
    options.add_label(parser, required=True)
    parser.add_argument("--pushes", type=options.count, default=40, metavar="N", help="default 40")
    options.add_seed(parser)
    parser.add_argument(
        "--tracker",
        choices=("builtin", "blort", "none"),
        default="builtin",
        help="what gives the box's pose: the images (default), the BLORT stand-in, or nothing",
    )
    parser.add_argument(
        "--images", action="store_true", help="write the camera's topics instead of a recording"
    )
    parser.add_argument(
        "--arm", action="store_true", help="a robot pushes with a rod, and reports it in base_link"
    )
    parser.add_argument("--marker-color", metavar="NAME", help="default green")
    options.add_rig(parser)


def run(args: argparse.Namespace) -> None:
    tune_process()
    from pushlab.reporting.terminal import progress_bar
    from pushlab.simulation.equipment import equip
    from pushlab.storage.output import check_new

    if not 1 <= args.pushes <= MAX_PUSHES:
        raise PushlabError(f"--pushes must be 1 to {MAX_PUSHES}, not {args.pushes}")
    flags = {
        "marker.color": args.marker_color,
        "box.tracked": False if args.tracker == "none" else None,
        "simulation.arm": args.arm or None,
    }
    settings, notice = equip(options.settings_from(args, flags), args.label)
    check_new(args.output)
    if notice:
        print(f"note: {notice}", file=sys.stderr)
    write = _write_images if args.images else _write_recording
    with progress_bar("Pushing") as show:
        summary = write(args, settings, lambda done: show(done, args.pushes))
    print(summary)


def _write_recording(
    args: argparse.Namespace, settings: Settings, on_push: Callable[[int], None]
) -> str:
    from pushlab.simulation.arm import BASE_FRAME
    from pushlab.simulation.tracks import simulated_tracks
    from pushlab.storage.recording.recorder import record

    frame_id = BASE_FRAME if settings.simulation.arm else ""  # as simulated_tracks gives them
    settings = settings.changed({"table.frame_id": frame_id})
    chunks = simulated_tracks(settings, args.label, args.pushes, args.seed, args.tracker, on_push)
    with closing(chunks):
        return str(record(args.output, chunks, "simulated", args.label, settings))


def _write_images(
    args: argparse.Namespace, settings: Settings, on_push: Callable[[int], None]
) -> str:
    from pushlab.simulation.arm import ArmStandIn
    from pushlab.simulation.rig import SimulatedRig
    from pushlab.simulation.tracks import overlapped
    from pushlab.storage.camera_bag import CameraBagWriter

    _check_room(args.output, args.pushes)
    with SimulatedRig(settings, args.seed) as rig:
        ticks = rig.session(args.label, args.pushes)
        first = next(ticks)  # if rendering fails, no empty bag is left to block the next try
        with CameraBagWriter(args.output) as bag:
            write = partial(_write_tick, bag, ArmStandIn(rig.scene) if rig.scene.arm else None)
            written = overlapped(write, chain([first], ticks), on_push)
            frames = len(list(written))
    sides = " ".join(f"{side_m:g}" for side_m in rig.scene.size_m)
    what = f"--box {sides}" if rig.scene.is_box else f"a {rig.scene.shape} and"
    return (
        f"{args.output}: {frames} frames of {counted(args.pushes, 'push')}, "
        f"with {what} --marker-radius {rig.scene.marker_radius_m:g}"
    )


def _write_tick(bag: CameraBagWriter, arm: ArmStandIn | None, tick: Tick) -> None:
    from pushlab.simulation.arm import BASE_FRAME, TOOL_FRAME

    if arm:
        bag.write_transform(
            BASE_FRAME, tick.images.camera.frame_id, arm.camera(tick.images.color_stamp_s)
        )
        bag.write_transform(BASE_FRAME, TOOL_FRAME, arm.tool(tick))
    bag.write(tick.images)


def _check_room(output: Path, pushes: int) -> None:
    folder = next(each for each in output.absolute().parents if each.exists())
    needed_gb, free_gb = pushes * _IMAGES_GB_A_PUSH, shutil.disk_usage(folder).free / 1e9
    if needed_gb > free_gb:
        raise PushlabError(
            f"the images of {counted(pushes, 'push')} need about {needed_gb:.1f} GB, and "
            f"{folder} has {free_gb:.1f} GB free; ask for fewer pushes"
        )
