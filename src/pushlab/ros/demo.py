"""On the simulated rig: both collect launches and then the trainer; or, with steer, the pilot."""

from __future__ import annotations

import argparse
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from pushlab.cli.options import count
from pushlab.errors import PushlabError
from pushlab.ros.demo_launch import launched
from pushlab.ros.master import private_master
from pushlab.storage.recording.reader import default_folder

START_S = 300.0  # the first run compiles the trackers

_PUSH_S = 20.0
_USUAL_PUSHES = 15


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/demo",
        usage="%(prog)s [steer] [--pushes N] [--output FOLDER] [ARG:=VALUE ...]",
        description=__doc__,
    )
    parser.add_argument("--pushes", type=count, help=f"for each label (default: {_USUAL_PUSHES})")
    parser.add_argument("--output", type=Path, help="the folder for all that it writes")
    parser.add_argument("words", nargs="*", metavar="ARG:=VALUE", help="such as rviz:=true")
    args = parser.parse_intermixed_args()
    steers, launch_args = "steer" in args.words, [word for word in args.words if word != "steer"]
    if strays := [word for word in launch_args if ":=" not in word]:
        parser.error(f"{strays[0]} is neither steer nor ARG:=VALUE")
    if args.pushes == 0 or (steers and args.pushes):
        parser.error("--pushes must be at least 1, and does not go with steer")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = (args.output or default_folder(simulated=True)).resolve()
    try:
        if steers:
            from pushlab.ros.demo_steer import steer

            return steer(folder, launch_args, START_S)
        return _collect_and_evaluate(folder, args.pushes or _USUAL_PUSHES, launch_args)
    except KeyboardInterrupt:
        return 130
    except (PushlabError, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1


def _collect_and_evaluate(folder: Path, pushes: int, launch_args: list[str]) -> int:
    bags: list[Path] = []
    with private_master() as env:
        for label in ("move", "rotate"):
            earlier = set(folder.glob("*.bag"))  # left out, as they may be of another box
            words = [f"collect_{label}.launch", "camera:=sim", f"pushes:={pushes}"]
            words += [f"output:={folder}", *launch_args]
            with launched(words, env, shown=r"push \d|saved ") as launch:
                launch.wait_until(launch.has_ended, START_S + _PUSH_S * pushes)
            if not (recorded := set(folder.glob("*.bag")) - earlier):
                raise launch.failure("nothing was recorded")
            bags += sorted(recorded)
    command = ["rosrun", "trainer", "evaluate", *map(str, bags)]
    command += ["--html", str(folder / "report.html")]
    print("$", shlex.join(command), flush=True)
    return subprocess.call(command)


if __name__ == "__main__":
    raise SystemExit(main())
