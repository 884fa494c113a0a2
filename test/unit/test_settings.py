"""Settings files as people really type them."""

import pytest

from pushlab.errors import PushlabError
from pushlab.settings import load_settings, stored_settings

CLEAN = "box:\n  size_m: [0.18, 0.12, 0.06]\n  tracked: false\n  pick: 10\n"


def load(tmp_path, content, encoding="utf-8", **more):
    (tmp_path / "a.yaml").write_bytes(content.encode(encoding))
    return load_settings(tmp_path / "a.yaml", **more)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.replace("  ", "\t").replace("\n", "\r\n\r\n"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        "box: {size-m: '0,18 0,12 0,06', tracked: 'False', pick: 10}",
        "box.size_m: 18e-2,0.12,.06\nbox.tracked: no\nbox.pick: '10'\nmarker:\n",
    ],
)
def test_untidy_files_agree(tmp_path, content):
    box = load(tmp_path, content).box
    assert (box.size_m, box.tracked, box.pick) == ((0.18, 0.12, 0.06), False, 10)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert load(tmp_path, "# 45° über\n" + CLEAN, encoding).box.pick == 10


@pytest.mark.parametrize(
    "content, words",
    [
        ("marker: {colour: red}", "did you mean 'marker.color'"),
        ("box: {pick: 1}\nBox: {tracked: false}", "line 2: this key is repeated"),
        ("box:\n  pick: [1\n", "line 3"),
        ("marker: {hsv_low: [040, 80, 80]}", "040 is ambiguous"),
        ("sampling: {window_s: 400}", "sampling.window_s must be 0.01 to 1"),
        ("just words", "must hold sections"),
        ("simulation: {box_mass_kg: '1,000'}", "write 1000 or 1.000"),
        ("box: {pick: 1.5}", "whole number"),
        ("box: {tracked: perhaps}", "true or false"),
        ("marker: {radius_m: 12 mm}", "SI units"),
        ("marker: {radius_m: .nan}", "must be a number"),
        ("box: {size_m: &a [*a, *a]}", "must be a number"),
        ("box: " + "[" * 600, "not YAML"),
        ("box: !!python/name:math.pi", "constructor"),
        ("#" * 2**20 + "\n", "over the limit"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_one_line(tmp_path, content, words):
    with pytest.raises(PushlabError, match=words) as error:
        load(tmp_path, content)
    assert "\n" not in str(error.value)


def test_flags_beat_the_file_which_beats_a_recording(tmp_path):
    stored = {"box": {"pick": 1, "retired": 5}, "marker": {"color": "red"}}
    overrides = {"box.tracked": True, "box.size_m": None}
    settings = load(tmp_path, CLEAN, overrides=overrides, base=stored_settings(stored))
    assert (settings.box.tracked, settings.box.pick) == (True, 10)
    assert settings.box.size_m == (0.18, 0.12, 0.06)
    assert settings.marker.color == "red"


def test_a_recording_opens_with_a_stored_section_that_was_never_used_or_checked():
    settings = stored_settings({"marker": {"color": "mauve"}, "box": {"pick": 2}, "gone": {"a": 1}})
    assert (settings.marker.color, settings.box.pick) == ("green", 2)
    assert not stored_settings({"box": {"pick": -1, "tracked": False}}).box.tracked


def test_a_frame_may_be_named_by_a_number(tmp_path):
    assert load(tmp_path, "bridge: {frame_id: 0}").bridge.frame_id == "0"


@pytest.mark.parametrize("number", ["010", "0_10", "1:30"])
def test_a_number_that_yaml_would_misread_is_refused(tmp_path, number):
    with pytest.raises(PushlabError, match=f"line 2: {number} is ambiguous"):
        load(tmp_path, f"box:\n  pick: {number}")


def test_settings_are_frozen_and_every_copy_is_checked():
    with pytest.raises(AttributeError):
        load_settings().box.pick = 7
    with pytest.raises(PushlabError, match="box.pick"):
        load_settings().changed({"box.pick": -1})
