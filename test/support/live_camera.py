"""For tests that play a camera to live nodes."""

import contextlib
import subprocess
import threading
import time

CAPTURE = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


@contextlib.contextmanager
def at_30_hz(publish):
    """Calls publish(stamp_s) on a thread."""
    stop = threading.Event()

    def loop():
        while not stop.wait(1 / 30 - time.time() % (1 / 30)):
            publish(time.time())

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
