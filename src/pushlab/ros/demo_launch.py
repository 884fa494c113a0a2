"""roslaunch for a demo: its log goes to a file, of which only chosen lines are shown."""

from __future__ import annotations

import contextlib
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, Mapping, Sequence

from pushlab.errors import PushlabError
from pushlab.ros.master import running

_ESCAPES = re.compile(r"\x1b(\[[\d;]*m|\].*?\x07)")
_COMPLAINT = re.compile(r"^\[(?:WARN|ERROR|FATAL)\] (?:\[[\d., ]+\])?: (.*)")
_SHOWN_LOG_LINES = 15


class Launch:
    def __init__(self, process: subprocess.Popen, log: Path, shown: str) -> None:
        self._process, self._log, self._shown = process, log, re.compile(shown)
        self._lines: list[str] = []

    def wait_until(self, is_done: Callable[[], object], timeout_s: float) -> None:
        """Print the progress meanwhile."""
        deadline_s = time.monotonic() + timeout_s
        while not is_done():
            if self.has_ended() and not is_done():
                raise self.failure("the launch ended early")
            if time.monotonic() > deadline_s:
                raise self.failure(f"the launch did not get on in {timeout_s:.0f} s")
            time.sleep(0.05)
        self.has_ended()

    def has_ended(self) -> bool:
        has_ended = self._process.poll() is not None
        lines = _ESCAPES.sub("", self._log.read_text(errors="replace")).split("\n")[:-1]
        for line in lines[len(self._lines) :]:
            if complaint := _COMPLAINT.match(line):
                print(f"  {complaint[1]}", flush=True)
            elif self._shown.match(line):
                print(f"  {line}", flush=True)
        self._lines = lines
        return has_ended

    def failure(self, what: str) -> PushlabError:
        """A node that failed has said why. If none did, the end of the log must."""
        if any(line.startswith("[FATAL]") for line in self._lines):
            return PushlabError(f"{what}; the line above says why")
        first = next((n for n, line in enumerate(self._lines) if "Traceback" in line), None)
        lines = self._lines[-_SHOWN_LOG_LINES:] if first is None else self._lines[first:]
        return PushlabError("\n".join([f"{what}; its log ends:", *lines]))


@contextlib.contextmanager
def launched(words: Sequence[str], env: Mapping[str, str], shown: str) -> Iterator[Launch]:
    """Run one of our launch files, and print warnings and the lines that match `shown`."""
    command = ["roslaunch", "trainer", *words]
    print("$", shlex.join(command), flush=True)
    command += ["--no-summary", "--skip-log-check"]
    with tempfile.NamedTemporaryFile() as log:
        env = {**env, "PYTHONUNBUFFERED": "1"}
        with running(command, env, stdout=log, stderr=log) as process:
            launch = Launch(process, Path(log.name), shown)
            yield launch
        launch.has_ended()  # for what the nodes say as they close
