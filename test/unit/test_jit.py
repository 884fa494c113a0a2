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


def test_a_change_to_a_kernel_reaches_its_callers_in_other_files(run, tmp_path):
    (tmp_path / "kernels.py").write_text(
        KERNEL.replace("2 * x", "factor() * x").replace("@", "from called import factor\n@")
    )
    for factor in (2, 10):
        called = f"from pushlab.jit import kernel\n@kernel\ndef factor():\n    return {factor}\n"
        (tmp_path / "called.py").write_text(called)
        assert [run(), run()] == [[str(21 * factor), "0"], [str(21 * factor), "1"]]


def test_a_temporary_folder_that_others_can_write_to_is_not_used(run, tmp_path):
    shared = tmp_path / f"pushlab-numba-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert run() == ["42", "0"]
    assert not list(shared.iterdir())
