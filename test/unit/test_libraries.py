"""A Python with the wrong libraries gets one line, and a bug keeps its traceback."""

import importlib

import pytest

from pushlab.errors import PushlabError
from pushlab.libraries import explaining_libraries


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def pretend_installed(site, name, version):
    folder = site / f"{name}-{version}.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def test_a_missing_library_is_named():
    missing = pytest.raises(PushlabError, match="absent_library is not installed.*pip install")
    with missing, explaining_libraries():
        importlib.import_module("absent_library")


@pytest.mark.parametrize("kind", ["ImportError", "AttributeError", "ValueError", "OSError"])
def test_a_library_that_fails_as_it_loads_is_named_in_one_line(site, kind):
    (site / "stale.py").write_text(f"raise {kind}('built for another NumPy\\nand more')")
    broken = pytest.raises(PushlabError, match=r"library stale \(built for another NumPy\); in")
    with broken, explaining_libraries():
        importlib.import_module("stale")


def test_old_libraries_are_blamed_for_a_crash_but_not_for_a_full_disk(site):
    pretend_installed(site, "scipy", "1.3.3")
    with pytest.raises(PushlabError, match=r"too old \(scipy 1.3.3\)"), explaining_libraries():
        raise TypeError("unexpected keyword argument")
    with pytest.raises(OSError), explaining_libraries():
        raise OSError("No space left on device")


def test_with_sound_libraries_a_bug_keeps_its_traceback(site):
    pretend_installed(site, "scipy", "1.10")
    with pytest.raises(TypeError), explaining_libraries():
        raise TypeError("a bug")
