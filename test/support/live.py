"""For tests that talk to nodes on a real master."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

from pushlab.ros.master import running

PATIENCE_S = 180  # a first start compiles the trackers


def wait_until(condition, explain=str):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, explain()
        time.sleep(0.02)


class Program:
    """A running program and what it has printed."""

    def __init__(self, process, log):
        self.process, self._log = process, Path(log)

    def output(self):
        return self._log.read_text()

    def says(self, text):
        wait_until(lambda: text in self.output() or self.process.poll() is not None, self.output)
        assert text in self.output(), self.output()

    def ends(self):
        self.process.wait(PATIENCE_S)
        assert "Traceback" not in self.output(), self.output()
        return self.process.returncode


@contextlib.contextmanager
def program(*command, **popen):
    with tempfile.NamedTemporaryFile() as log:
        env = {**os.environ, "PYTHONUNBUFFERED": "1"}
        with running(command, env, stdout=log, stderr=log, **popen) as process:
            yield Program(process, log.name)


def node(kind, **parameters):
    """One of our nodes, alone, in the namespace /pushlab under a name of its own."""
    words = [f"_{name}:={value}" for name, value in parameters.items()]
    names = ["__ns:=/pushlab", f"__name:={kind}_{time.monotonic_ns()}"]
    return program("rosrun", "trainer", kind, *names, *words)
