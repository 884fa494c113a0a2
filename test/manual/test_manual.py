"""The manual works as written, in one folder, in the README's order. See support/manual.py."""

import functools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import manual
import pytest

from pushlab.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
CONTENTS = re.findall(r"\((docs/\w+\.md)\)", README.read_text("utf-8").split("## Manual")[1])
PAGES = list(
    dict.fromkeys([README, *map(ROOT.joinpath, CONTENTS), *sorted(ROOT.glob("docs/*.md"))])
)
BLOCKS = [block for page in PAGES for block in manual.blocks_of(page)]
OFFLINE_PAGES = [page for page in PAGES if any(b.is_offline for b in manual.blocks_of(page))]
LONGEST_S = 900  # for a page, with every kernel still to compile


@pytest.fixture(scope="module")
def follow(tmp_path_factory):
    """Runs a page once, with this `pushlab`, and with none of the user's recordings in reach."""
    folder, home = tmp_path_factory.mktemp("manual"), tmp_path_factory.mktemp("home")
    command = home / "pushlab_bin/pushlab"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m pushlab "$@"\n')
    command.chmod(0o755)
    environment = {
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),  # compiled kernels and fonts
        **os.environ,
        "HOME": str(home),
        "PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}",
        "MPLBACKEND": "agg",
        "OPENBLAS_NUM_THREADS": "1",
    }

    @functools.lru_cache(maxsize=None)
    def run(page):
        return subprocess.run(
            [sys.executable, manual.__file__, page],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=LONGEST_S,
        )

    return run


@pytest.mark.parametrize("page", OFFLINE_PAGES, ids=lambda page: page.name)
def test_a_page_works_as_written(page, follow):
    for earlier in OFFLINE_PAGES[: OFFLINE_PAGES.index(page)]:  # they make the files that it uses
        follow(earlier)
    done = follow(page)
    assert done.returncode == 0, done.stderr
    offline = [f"== {block.place}" for block in manual.blocks_of(page) if block.is_offline]
    assert [line for line in done.stdout.splitlines() if line.startswith("== ")] == offline


def test_the_main_commands_and_functions_are_among_those_that_run():
    code = "".join(block.text for block in BLOCKS if block.is_offline)
    commands = {"simulate", "track", "info", "edit", "evaluate", "train", "predict", "suggest"}
    assert commands <= set(re.findall(r"pushlab (\w+)", code))
    assert {"load_data", "evaluate", "train", "predict"} <= set(re.findall(r"pushlab\.(\w+)", code))


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for name, anchor in manual.links_of(page):
            target = page.parent / name if name else page
            is_right = target.exists()
            if is_right and anchor:
                is_right = anchor in map(manual.anchor_of, manual.headings_of(target))
            if not is_right:
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


def test_no_example_hides_under_another_language():
    for block in BLOCKS:
        assert block.language in ("sh", "python", "yaml", "json", "xml", ""), block.place
        example = re.search(r"^(\$ )?(pushlab [a-z-]|import pushlab)", block.text, re.MULTILINE)
        assert block.language or not example, f"{block.place} needs sh or python after its fence"


def test_examples_that_cannot_run_here_use_real_commands_and_flags(capsys):
    for block in BLOCKS:
        if block.language == "python":
            compile(block.text, block.place, "exec")
        lines = block.text.replace("\\\n", " ") if block.language == "sh" else ""
        for command, words in re.findall(
            r"^(?:pushlab|rosrun trainer) (\w+)([^#\n]*)", lines, re.M
        ):
            assert command in COMMANDS, block.place
            with pytest.raises(SystemExit):
                main([command, "--help"])
            known = re.findall(r"--[\w-]+", capsys.readouterr().out)
            assert set(re.findall(r"--[\w-]+", words)) <= set(known), block.place


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\npushlab info absent.bag\necho done\n```", "absent.bag does not exist"),
        ("```sh\npushlab simulate -o a.bag --label move --shoves 1\n```", "--shoves"),
        ("```sh\npushlb --version\n```", "command not found"),
        ("```python\nimport pushlab\npushlab.fit\n```", "no attribute 'fit'"),
        ("1. Then\n   ```python\n   print(model)\n   ```", "NameError"),
        ("```sh\necho 3 pushes\n```\n\n```\n3 strokes\n```", "shows '3 strokes'"),
    ],
)
def test_a_stale_example_fails(text, complaint, follow, tmp_path):
    (tmp_path / "page.md").write_text(text)
    done = follow(tmp_path / "page.md")
    assert done.returncode and complaint in done.stderr and "page.md:" in done.stderr


@pytest.mark.parametrize(
    ("language", "text", "is_offline"),
    [
        ("sh", "pushlab info a.bag  # or RUN.bag, from ~/pushlab", True),
        ("sh", "pushlab import RUN.bag -o a.bag", False),
        ("sh", "pushlab info ~/pushlab", False),
        ("sh", "pushlab info\nrosrun trainer evaluate", False),
        ("sh", "pushlab check", False),
        ("sh", "pushlab check --learn-color", False),
        ("sh", "pushlab check frames.bag", True),
        ("python", "import pushlab\nSIDES = (1, 2)\nSIDES.count(1) / 2", True),
        ("python", 'pushlab.load_data("PUSHES.csv")', False),
        ("python", "import rospy", False),
        ("yaml", "marker: {color: blue}", False),
    ],
)
def test_the_rule_tells_offline_blocks_from_the_rest(language, text, is_offline):
    assert manual.Block("", language, text, "").is_offline == is_offline
