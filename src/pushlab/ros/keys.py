"""Single keys from the terminal that roslaunch was started in."""

from __future__ import annotations

import os
import select
import termios
from pathlib import Path

STDIN = 0
_LOCAL_MODES = 3


class Keys:
    """Reads keys without Enter. Does nothing unless the launch is a terminal's foreground job."""

    def __init__(self) -> None:
        self.available = _launched_in_foreground()
        if self.available:
            self._saved = termios.tcgetattr(STDIN)
            modes = termios.tcgetattr(STDIN)
            # Echo stays on, so that a killed node leaves a usable terminal.
            modes[_LOCAL_MODES] &= ~termios.ICANON
            termios.tcsetattr(STDIN, termios.TCSANOW, modes)

    def pressed(self) -> str:
        if self.available and select.select([STDIN], [], [], 0)[0] and _launched_in_foreground():
            return os.read(STDIN, 64).decode(errors="ignore").lower()
        return ""

    def close(self) -> None:
        if self.available and os.isatty(STDIN):
            termios.tcsetattr(STDIN, termios.TCSANOW, self._saved)


def _launched_in_foreground() -> bool:
    """roslaunch detaches nodes from the terminal, so job control must be asked about the parent."""
    if not os.isatty(STDIN):
        return False
    stat = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()
    group, foreground_group = stat[2], stat[5]
    return foreground_group in (group, str(os.getpgrp()))
