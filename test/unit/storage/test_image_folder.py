import itertools
import shutil

import cv2
import numpy as np
import pytest
from camera_messages import SMALL, picture

from pushlab.cli.main import main
from pushlab.errors import PushlabError
from pushlab.settings import load_settings
from pushlab.storage.camera_bag import CameraBag, read_frames
from pushlab.storage.recording.reader import read_recording

BGR, DEPTH_MM = picture()
MATRIX = "5.25e+01 0 31.5\n0 52.5 23.5\n0 0 1\n"
NUMBERS = ["0", "1", "2", "3"]


def folder_of(path, names=NUMBERS, color="{}.png", depth="{}.png", depth_names=None):
    """The depth of the k-th frame is k millimetres farther than the first's."""
    for name in ("rgb", "depth"):
        (path / name).mkdir(parents=True)
    for k, (name, depth_name) in enumerate(zip(names, depth_names or names)):
        cv2.imwrite(str(path / "rgb" / color.format(name)), BGR)
        cv2.imwrite(str(path / "depth" / depth.format(depth_name)), DEPTH_MM + k)
    (path / "cam_K.txt").write_text(MATRIX)
    return path


def read(path, overrides=None):
    """Which frames came, their times from the first, and the notes."""
    with CameraBag(path, load_settings(None, overrides)) as bag:
        frames = list(bag.frames())
        order = [round(1000 * frame.depth_m[0, 0]) - 800 for frame in frames]
        return order, [f.color_stamp_s - frames[0].color_stamp_s for f in frames], bag.notes()


def test_a_folder_gives_its_pictures_and_its_camera(tmp_path):
    frame = next(read_frames(folder_of(tmp_path), load_settings()))
    assert frame.camera == SMALL and np.array_equal(frame.color_bgr, BGR)
    np.testing.assert_allclose(frame.depth_m, DEPTH_MM / 1000, rtol=1e-6)


@pytest.mark.parametrize(
    ("names", "times_s"),
    [
        (["8", "9", "10", "11"], np.arange(4) / 30),
        (["000000", "000010", "000020", "000040"], np.array([0, 1, 2, 4]) / 30),
        (["a", "b", "c"], np.arange(3) / 30),
        (["20240101_235959_9", "20240102_000000_0", "20240102_000000_1"], np.arange(3) / 30),
        (["1600000000000000000", "1600000000048300000", "1600000004000000000"], [0, 0.0483, 4]),
        (["0", "50000000", "120000000"], [0, 0.05, 0.12]),
        (["1600000000000", "1600000000040", "1600000000100"], [0, 0.04, 0.1]),
        (["1305031102.175304", "1305031102.211214"], [0, 0.03591]),
    ],
)
def test_names_give_the_order_and_the_times(names, times_s, tmp_path):
    order, read_s, notes = read(folder_of(tmp_path, names))
    assert order == list(range(len(names))) and not notes
    np.testing.assert_allclose(read_s, times_s, atol=1e-6)


@pytest.mark.parametrize(
    ("color", "depth"),
    [("rgb_{}.JPG", "depth_00{}.tiff"), ("frame-{}.color.jpeg", "frame-{}.depth.png")],
)
def test_partners_need_only_share_their_number(color, depth, tmp_path):
    assert read(folder_of(tmp_path, NUMBERS, color, depth))[0] == [0, 1, 2, 3]


def test_images_with_stamps_of_their_own_pair_by_time(tmp_path):
    stamps_ns = 1_600_000_000 * 10**9 + 33_000_000 * np.arange(4)
    assert read(folder_of(tmp_path, stamps_ns, depth_names=list(stamps_ns + 9_000_000)))[0] == [
        0,
        1,
        2,
        3,
    ]


def test_strays_lone_images_and_damage_cost_only_themselves_and_are_named(tmp_path):
    folder_of(tmp_path, range(8))
    for stray in (
        "rgb/.DS_Store",
        "rgb/._1.png",
        "depth/Thumbs.db",
        "rgb/1 (copy).png",
        "rgb/1.jpg",
    ):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "depth/2.png").unlink()
    (tmp_path / "rgb/4.png").write_bytes(b"")
    order, times_s, notes = read(tmp_path)
    assert order == [0, 1, 3, 5, 6, 7]
    np.testing.assert_allclose(times_s, np.array(order) / 30, atol=1e-6)
    for words in ("2 x image in rgb/", "1 x colour without a partner", "rgb/4.png is damaged"):
        assert words in "\n".join(notes)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff52.5,0,31.5\r\n0,52.5,23.5\r\n0,0,1",
        "# K\n[[52.5, 0., 31.5], [0, 52.5, 23.5], [0, 0, 1]]",
    ],
)
def test_the_matrix_may_be_saved_in_other_ways(text, tmp_path):
    (folder_of(tmp_path) / "cam_K.txt").write_bytes(text.encode())
    assert next(read_frames(tmp_path, load_settings())).camera == SMALL


def test_given_intrinsics_stand_in_for_the_matrix(tmp_path):
    (folder_of(tmp_path) / "cam_K.txt").unlink()
    assert read(tmp_path, {"camera.intrinsics": [52.5, 52.5, 31.5, 23.5]})[0] == [0, 1, 2, 3]


def with_matrix(text):
    return lambda path: (path / "cam_K.txt").write_text(text)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: shutil.rmtree(path / "rgb"), "has no rgb/"),
        (lambda path: (path / "depth/0.png").rename(path / "depth/0.npy"), "depth/ has no .png"),
        (lambda path: (path / "depth/0.png").rename(path / "depth/7.png"), "0.png and 7.png"),
        (lambda path: cv2.imwrite(str(path / "depth/0.png"), BGR), "depth/0.png has 3 x uint8"),
        (lambda path: (path / "cam_K.txt").unlink(), "has no cam_K.txt"),
        (with_matrix("52.5 52.5 31.5 23.5"), "not a matrix"),
        (with_matrix("52.5 0 0\n0 52.5 0\n31.5 23.5 1"), "not a matrix"),
        (with_matrix("105 0 63.5\n0 105 47.5\n0 0 1"), "intrinsics in cam_K.txt.*128 x 96"),
    ],
)
def test_a_folder_of_no_use_is_refused_with_the_cause(spoil, words, tmp_path):
    spoil(folder_of(tmp_path, ["0"]))
    with pytest.raises(PushlabError, match=words):
        read(tmp_path)


def test_a_folder_tracked_twice_or_copied_has_one_origin_and_another_folder_another(tmp_path):
    first, other = folder_of(tmp_path / "first"), folder_of(tmp_path / "other", range(6))
    origins = []
    for k, folder in enumerate((first, shutil.copytree(first, tmp_path / "copy"), other)):
        assert main(["track", str(folder), "-o", str(tmp_path / f"{k}.bag")]) == 0
        origins.append(read_recording(tmp_path / f"{k}.bag").trials[0].origin)
    assert origins[0] == origins[1] != origins[2]


def test_real_folders_are_read(real_data):
    for name, step_s in (("jack", 1 / 30), ("mustard", 0.0483)):
        first, second = itertools.islice(read_frames(real_data / "rgbd" / name, load_settings()), 2)
        assert second.depth_stamp_s - first.depth_stamp_s == pytest.approx(step_s, abs=1e-6)
