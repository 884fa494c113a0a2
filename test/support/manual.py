"""The manual's examples: finding them, telling which can run here, and running them.

An `sh` or `python` block is run unless it

- needs ROS or hardware: it has a `ros...` command or a live `pushlab check`, or imports rospy;
- sets up or measures: it has a command of SET_UP;
- names a file of the reader's own: one under `~`, or one in capitals, as RUN.bag or FOLDER/.

A block with no language is output. Straight after a block that is run, each of its lines must be
printed, but for its numbers and spaces; `…` stands for anything.
"""

import contextlib
import io
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

SET_UP = r"source|scripts/\S+|\.ci/run|git|sudo|pip|catkin\w*|\S*python3?"

_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```\n", re.MULTILINE | re.DOTALL)
_NOT_OFFLINE = {
    "sh": re.compile(rf"^\s*(ros\w+|pushlab check(?! \w)|{SET_UP})(\s|$)", re.MULTILINE),
    "python": re.compile(r"^\s*(import|from) rospy\b", re.MULTILINE),
}
_OWN_FILE = re.compile(r"""(?<![^\s"'=])(~/|[A-Z][A-Z_]+(\.[a-z]+(?![\w(])|/))""")
_NUMBER = re.compile(r"[-+]?\d+(,\d{3})*\.?\d*(e[-+]\d+)?")


class Block(NamedTuple):
    place: str  # page:line
    language: str
    text: str
    output: str  # as the page shows it

    @property
    def is_offline(self):
        code = re.sub(r"(^|\s)#.*", "", self.text)
        elsewhere = _NOT_OFFLINE.get(self.language)
        return bool(elsewhere and not elsewhere.search(code) and not _OWN_FILE.search(code))


def blocks_of(page):
    text = page.read_text(encoding="utf-8") + "\n"
    found = list(_FENCE.finditer(text))
    assert 2 * len(found) == len(re.findall(r"^ *```", text, re.MULTILINE)), f"{page}: odd fences"
    for block, after in zip(found, [*found[1:], None]):
        is_shown = after and not after[2] and not text[block.end() : after.start()].strip()
        line = text.count("\n", 0, block.start()) + 1
        output = after[3] if is_shown else ""
        yield Block(f"{page.name}:{line}", block[2], textwrap.dedent(block[3]), output)


def links_of(page):
    """The file and the anchor of each link within the repository. Either may be empty."""
    return re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", _prose(page))


def headings_of(page):
    return re.findall(r"^#+ (.*)", _prose(page), re.MULTILINE)


def anchor_of(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def follow(page):
    """Run a page in the current folder. Its Python blocks share their names, as in a notebook."""
    names = {"__name__": "__main__"}
    for block in (each for each in blocks_of(page) if each.is_offline):
        print(f"== {block.place}", flush=True)
        printed = _shell(block) if block.language == "sh" else _python(block, names)
        for line in block.output.splitlines():
            if not re.search(".*".join(map(re.escape, _bare(line).split("…"))), _bare(printed)):
                sys.exit(f"{block.place} shows {line!r}, but prints:\n{printed}")


def _prose(page):
    return _FENCE.sub("", page.read_text(encoding="utf-8"))


def _shell(block):
    command = ["bash", "-eo", "pipefail", "-c", block.text]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{block.place} fails:\n{done.stdout}")
    return done.stdout


def _python(block, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(block.text, block.place, "exec"), names)
    return printed.getvalue()


def _bare(text):
    return re.sub(r"[^\S\n]", "", _NUMBER.sub("#", text))


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
