"""What a node's process does before its imports, which take a second."""

import importlib
import os
import signal
import sys
import threading
import time

from pushlab.errors import PushlabError
from pushlab.libraries import explaining_libraries
from pushlab.process import tune_process


def start(module: str) -> int:
    """Import a module of pushlab.ros and run its main()."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to save yet, or to trace back
    if any(word.startswith("__log:=") for word in sys.argv):  # only roslaunch passes this
        threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    tune_process()
    try:
        with explaining_libraries():
            return int(importlib.import_module(f"pushlab.ros.{module}").main())
    except PushlabError as error:
        print(f"pushlab: {error}", file=sys.stderr)
        return 1


def _end_with(parent: int) -> None:
    """A killed roslaunch would leave its nodes running, and recording, out of sight."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGINT)
