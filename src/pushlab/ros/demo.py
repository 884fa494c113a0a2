"""scripts/demo: both collect launches on the simulated rig, then the trainer."""

from __future__ import annotations

import argparse
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from pushlab.cli.options import count
from pushlab.ros.master import private_master, running
from pushlab.storage.recording.reader import default_folder

_START_S = 300.0  # the first run compiles the trackers
_PUSH_S = 20.0


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--pushes", type=count, default=15, help="for each label (default: 15)")
    parser.add_argument("--output", type=Path, help="the folder for the recordings and the report")
    parser.add_argument("launch_args", nargs="*", metavar="ARG:=VALUE", help="such as rviz:=true")
    args = parser.parse_args()
    if not args.pushes:
        parser.error("--pushes must be at least 1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = (args.output or default_folder(simulated=True)).resolve()
    try:
        return _run(folder, args.pushes, args.launch_args)
    except KeyboardInterrupt:
        return 130
    except subprocess.TimeoutExpired:
        print("demo: the launch did not finish; its messages above say why", file=sys.stderr)
        return 1


def _run(folder: Path, pushes: int, launch_args: list[str]) -> int:
    earlier = set(folder.glob("*.bag"))  # left out, as they may be of another box
    with private_master() as env:
        for label in ("move", "rotate"):
            command = ["roslaunch", "trainer", f"collect_{label}.launch", "camera:=sim"]
            command += [f"pushes:={pushes}", f"output:={folder}", *launch_args]
            print("$", shlex.join(command), flush=True)
            with running([*command, "--no-summary", "--skip-log-check"], env) as launch:
                launch.wait(_START_S + _PUSH_S * pushes)
    bags = sorted(str(bag) for bag in set(folder.glob("*.bag")) - earlier)
    if len(bags) < 2:
        print("demo: nothing was recorded; the messages above say why", file=sys.stderr)
        return 1
    command = ["rosrun", "trainer", "evaluate", *bags, "--html", str(folder / "report.html")]
    print("$", shlex.join(command), flush=True)
    return subprocess.call(command)


if __name__ == "__main__":
    raise SystemExit(main())
