"""Runs every benchmark in turn, and writes docs/results.md from what they print.

A benchmark's docstring is its method, and its output is its tables. Name sections by their scripts
to measure only those again. Run it with ROS sourced, on a machine that is doing nothing else.
"""

from __future__ import annotations

import argparse
import ast
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "results.md"
SECTIONS = {
    "classification": "Recognising the motion",
    "tracking": "Tracking a box",
    "shape_tracking": "Tracking any shape",
    "simulation": "The marker and the simulator",
    "live": "Live",
    "arm": "With an arm",
    "outcome": "Predicting the outcome",
    "push_t": "Push-T",
    "steering": "Steering",
    "adapting": "When the mass moves",
    "suggesting": "One stroke at a time",
    "training": "Speed of learning",
    "cameras": "Speed of tracking a bag",
    "storage": "Recordings",
    "commands": "Speed of each command",
}
PREFACE = """# Results

`python benchmarks/all.py` writes this page, in about an hour; `all.py steering` rewrites one
section. **A figure in bold misses its aim.** Times vary by up to a factor of two between runs on a
virtual machine, so compare them only within a table.

The real data, which `PUSHLAB_DATA` names, is not distributed with Pushlab, and was in view while it
was developed:

- pushes from MIT's MCube Lab (Yu, Bauza, Fazeli and Rodriguez, "More than a million ways to be
  pushed", IROS 2016), with the predictions stored by Zhou, Bagnell and Mason's limit-surface model;
- a cube sequence from ViSP's images;
- scenes of boxes and round things, and their masks, from the Object Segmentation Database of
  Richtsfeld et al.;
- a mustard bottle from YCBInEOAT (Wen et al.), and a jack from DAIRLab's fork of FoundationPose;
- curved pushes by Hogan and Rodriguez.
"""


def machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[1] if processor else platform.machine()
    return (
        f"{len(os.sched_getaffinity(0))} cores of {name}, with Python {platform.python_version()}"
    )


def measure(name: str, options: list[str]) -> str:
    """Return the section's text, below its heading."""
    script, started_s = HERE / f"{name}.py", time.monotonic()
    tables = subprocess.check_output([sys.executable, script, *options], text=True).strip()
    minutes = (time.monotonic() - started_s) / 60
    method = ast.get_docstring(ast.parse(script.read_text()))
    source = f"`benchmarks/{script.name}`: {minutes:.1f} minutes on {machine()}."
    return f"{method}\n\n{tables}\n\n{source}"


def write_page(sections: dict[str, str]) -> None:
    parts = (
        f"\n## {title}\n\n{sections[title]}\n" for title in SECTIONS.values() if title in sections
    )
    PAGE.write_text(PREFACE + "".join(parts), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="print small runs, and write nothing")
    args = parser.parse_args()
    if unknown := set(args.names) - set(SECTIONS):
        parser.error(f"there is no benchmark named {unknown.pop()}")
    if not (args.quick or os.environ.get("PUSHLAB_DATA")):
        parser.error("set PUSHLAB_DATA, or the page would lose its real figures")
    _, *parts = re.split(r"^## (.*)\n", PAGE.read_text(encoding="utf-8"), flags=re.MULTILINE)
    sections, failed = dict(zip(parts[::2], map(str.strip, parts[1::2]))), []
    for name in args.names or SECTIONS:
        title = SECTIONS[name]
        try:
            sections[title] = measure(name, ["--quick"] * args.quick)
        except subprocess.CalledProcessError:
            failed.append(name)
            continue
        print(f"## {title}\n\n{sections[title]}\n", flush=True)
        if not args.quick:
            write_page(sections)
    if failed:
        sys.exit(f"These failed, and keep their old sections: {', '.join(failed)}")


if __name__ == "__main__":
    main()
