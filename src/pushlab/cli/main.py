"""The pushlab command. Commands import their libraries when they run, so that help is instant."""

from __future__ import annotations

import argparse
import importlib
import signal
import sys
from contextlib import contextmanager
from typing import Iterator, NoReturn, Sequence

from pushlab import __version__
from pushlab.cli.text import printable
from pushlab.errors import PushlabError
from pushlab.libraries import explaining_libraries

COMMANDS = {
    "check": "say whether the live rig is ready, and how to fix what is not",
    "simulate": "record pushes on the simulated rig, without ROS",
    "track": "turn a camera bag into a recording",
    "import": "turn other people's pose logs into a recording",
    "info": "list what recordings hold, push by push",
    "show": "draw one push, or all of them with the oddest marked",
    "edit": "drop or relabel pushes, or derive samples again, into a new recording",
    "calibrate": "find the delay and the offset between the box's track and the marker's",
    "export": "write recordings as CSV",
    "evaluate": "compare feature spaces and learners, and print the results table",
    "train": "fit and save a model",
    "predict": "apply a model to every row of a table",
    "suggest": "find the push that brings the object nearest to a goal",
}
ALIASES = {"calibrate": ["latency"]}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see '{self.prog} --help'\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(prog="pushlab", description="Record pushes on a box and learn what they do.")
    parser.add_argument("--version", action="version", version=f"pushlab {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        aliases = ALIASES.get(name, [])
        command = commands.add_parser(name, aliases=aliases, help=summary, description=summary)
        if words and words[0] in (name, *aliases):
            module = importlib.import_module(f"pushlab.cli.{name}_command")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        with _unwinding_on(signal.SIGTERM), _unwinding_on(signal.SIGHUP), explaining_libraries():
            return args.run(args) or 0
    except PushlabError as error:
        return _fail(str(error))
    except BrokenPipeError:
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return 130


@contextmanager
def _unwinding_on(number: signal.Signals) -> Iterator[None]:
    """Make a signal end the command as an exception does, so that half-written files go."""
    before = signal.getsignal(number)
    if before == signal.SIG_DFL:  # nohup's choice to ignore it stands
        signal.signal(number, lambda *_: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(number, before)


def _fail(message: str) -> int:
    print(f"pushlab: {printable(message)}", file=sys.stderr)
    return 1
