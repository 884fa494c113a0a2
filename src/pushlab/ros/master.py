"""A private ROS master on loopback, for the demo, tests and benchmarks."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from typing import Any, Iterator, Mapping, Sequence

from pushlab.errors import PushlabError

START_TIMEOUT_S = 60.0
STOP_TIMEOUT_S = 30.0


@contextlib.contextmanager
def private_master() -> Iterator[dict[str, str]]:
    """Run a master on a free port, and yield the environment in which programs find it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="pushlab-ros-") as home:
        env = {k: v for k, v in os.environ.items() if k not in ("ROS_HOSTNAME", "ROS_NAMESPACE")}
        env.update(ROS_MASTER_URI=f"http://127.0.0.1:{port}", ROS_IP="127.0.0.1", ROS_HOME=home)
        command = ["rosmaster", "--core", "-p", str(port)]
        with running(command, env, stdout=subprocess.DEVNULL) as master:
            _wait_for_port(port, master)
            yield env


@contextlib.contextmanager
def running(
    command: Sequence[str], env: Mapping[str, str], **popen: Any
) -> Iterator[subprocess.Popen]:
    """Run a program, and end it as Ctrl-C would, which lets roslaunch end its nodes."""
    process = subprocess.Popen(
        command, env=env, start_new_session=True, **{"stdin": subprocess.DEVNULL, **popen}
    )
    try:
        yield process
    finally:
        for request in (signal.SIGINT, signal.SIGKILL):
            process.send_signal(request)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_TIMEOUT_S)


def _wait_for_port(port: int, master: subprocess.Popen) -> None:
    deadline_s = time.monotonic() + START_TIMEOUT_S
    while master.poll() is None and time.monotonic() < deadline_s:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1.0):
            return
        time.sleep(0.05)
    raise PushlabError("the ROS master did not start; run scripts/setup")
