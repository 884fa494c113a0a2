"""Kernels in a read-only install. Files stand where folders should, which stops even root."""

import os
import subprocess
import sys

import pytest

KERNEL = """
from pushlab.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    """run() gives a kernel's result, and how often it came from the cache."""
    (tmp_path / "kernels.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    env = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    env.update(HOME=str(tmp_path / "home"), TMPDIR=str(tmp_path))
    command = [sys.executable, tmp_path / "kernels.py"]
    return lambda: subprocess.check_output(command, env=env, text=True).split()


def test_with_no_writable_install_or_home_a_kernel_runs_and_is_still_cached(run):
    assert [run(), run()] == [["42", "0"], ["42", "1"]]


@pytest.mark.parametrize(
    ("imports", "use", "definition"),
    [
        ("from lab.far import factor", "factor()", "@kernel\ndef factor():\n    return {}"),
        ("from lab.far import FACTOR", "FACTOR", "FACTOR = {}"),
        ("from lab.near import FACTOR", "FACTOR", "FACTOR = {}"),
        ("from lab import far", "far.FACTOR", "FACTOR = {}"),
    ],
)
def test_a_change_reaches_the_kernels_of_other_files(run, tmp_path, imports, use, definition):
    lab = tmp_path / "lab"
    lab.mkdir()
    (lab / "__init__.py").touch()
    (lab / "__pycache__").touch()
    (lab / "near.py").write_text("from lab.far import FACTOR")
    (lab / "kernels.py").write_text(imports + KERNEL.replace("2 * x", f"{use} * x"))
    (tmp_path / "kernels.py").write_text("import lab.kernels")
    for factor in (2, 10):
        (lab / "far.py").write_text("from pushlab.jit import kernel\n" + definition.format(factor))
        assert [run(), run()] == [[str(21 * factor), "0"], [str(21 * factor), "1"]]


def test_a_temporary_folder_that_others_can_write_to_is_not_used(run, tmp_path):
    shared = tmp_path / f"pushlab-numba-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert run() == ["42", "0"]
    assert not list(shared.iterdir())
