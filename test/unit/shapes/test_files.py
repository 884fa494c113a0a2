"""Meshes and outlines as people save them."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest
import trimesh

from pushlab.errors import PushlabError
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.files import load_shape
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.writing import shape_text
from pushlab.simulation.objects import tee

TEE = tee()
POINTS = np.random.default_rng(0).uniform(-0.1, 0.1, (500, 3)) * (1, 1, 0.3)


def rows(points, separator=","):
    return "".join(f"{x:g}{separator}{y:g}\n" for x, y in points)


def assert_is_the_tee(shape):
    outside = TEE.distance_m(POINTS) > 0
    assert ((shape.distance_m(POINTS) > 0) == outside).all()
    assert shape.distance_m(POINTS[outside]) == pytest.approx(
        TEE.distance_m(POINTS[outside]), abs=1e-6
    )
    assert len(shape.footprint.vertices) == 8
    assert shape.centroid == pytest.approx(TEE.centroid, abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + rows(TEE.outline[::-1]),
        "x,y\n" + rows([*TEE.outline, TEE.outline[0]]),
        "x,y\n" + rows([(0, -0.08), *TEE.outline.repeat(2, axis=0)]),
        "My T\nX (mm);Y (mm)\n" + rows(1000 * TEE.outline, ";"),
        rows(TEE.outline),
        "# from numpy\n" + rows(TEE.outline, " "),
    ],
    ids=["clockwise", "closed", "needless points", "units", "no header", "spaces"],
)
def test_outlines_are_read(tmp_path, text):
    (tmp_path / "tee.csv").write_text(text)
    assert_is_the_tee(load_shape(tmp_path / "tee.csv", 0.04))


def in_parts():
    bar = Cuboid((0.16, 0.04, 0.04)).mesh.moved(np.eye(3), (0, 0.06, 0))
    stem = Cuboid((0.04, 0.12, 0.04)).mesh.moved(np.eye(3), (0, -0.02, 0))
    return np.r_[bar.vertices, stem.vertices], np.r_[bar.triangles, stem.triangles[:, ::-1] + 8]


VERTICES, TRIANGLES = TEE.mesh.vertices, TEE.mesh.triangles
MESHES = {
    "plain": (VERTICES, TRIANGLES),
    "inside out": (VERTICES, TRIANGLES[:, ::-1]),
    "wound both ways": (VERTICES, np.r_[TRIANGLES[::2], TRIANGLES[1::2, ::-1]]),
    "no bottom": (VERTICES, TRIANGLES[TEE.mesh.areas[:, 2] >= 0]),
    "two-sided": (VERTICES, np.r_[TRIANGLES, TRIANGLES[:, ::-1]]),
    "in parts": in_parts(),
}


@pytest.mark.parametrize(("kind", "suffix"), [*zip(MESHES, ["obj", "stl", "ply"] * 2)])
def test_meshes_are_read(tmp_path, kind, suffix):
    trimesh.Trimesh(*MESHES[kind], process=False).export(tmp_path / f"tee.{suffix}")
    shape = load_shape(tmp_path / f"tee.{suffix}")
    if kind == "no bottom":
        assert shape.centroid == pytest.approx(TEE.centroid, abs=1e-6)
        assert shape.distance_m(np.array([0, 0.06, 0.0])) == pytest.approx(-0.02)
        assert len(shape.footprint.vertices) == 8
    else:
        assert_is_the_tee(shape)


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".csv"])
def test_a_written_scan_is_read_back(tmp_path, suffix):
    path = tmp_path / f"tee{suffix}"
    path.write_text(shape_text(Mesh(VERTICES, TRIANGLES, is_scan=True), suffix))
    shape = load_shape(path, 0.04 if suffix == ".csv" else None)
    assert shape.distance_m(POINTS) == pytest.approx(TEE.distance_m(POINTS), abs=0.0015)
    assert shape.is_scan == (suffix != ".csv")


@pytest.mark.parametrize(
    ("name", "text", "height_m", "complaint"),
    [
        ("a.csv", rows(1000 * TEE.outline), 0.04, "cannot be metres"),
        ("a.csv", rows(TEE.outline), 40, "millimetres"),
        ("a.csv", rows(TEE.outline), None, "needs a height"),
        ("a.csv", "0,0\n0.1,0.1\n0.1,0\n0,0.1\n", 0.04, r"crosses itself at \(0.05, 0.05\)"),
        ("a.csv", "0,0\n0.1,0.1\n0.2,0.2\n", 0.04, "not in one line"),
        ("a.obj", shape_text(TEE.mesh.moved(1000 * np.eye(3)), ".obj"), None, "cannot be metres"),
        ("a.obj", shape_text(TEE, ".obj"), 0.04, "own height"),
        ("a.obj", "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\n", None, "no triangles"),
        ("a.obj", "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n", None, "flat"),
        ("a.ply", "hello", None, "no PLY file"),
        ("a.step", "hello", None, "no mesh or outline"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_what_cannot_be_right_is_refused(tmp_path, name, text, height_m, complaint):
    (tmp_path / name).write_text(text)
    with pytest.raises(PushlabError, match=complaint):
        load_shape(tmp_path / name, height_m)


def test_a_flag_replaces_the_object_of_a_settings_file_whose_paths_are_its_own(tmp_path):
    (tmp_path / "tee.csv").write_text(rows(TEE.outline))
    (tmp_path / "rig.yaml").write_text("box: {shape: tee.csv, height_m: 0.04}")
    assert_is_the_tee(load_settings(tmp_path / "rig.yaml").rig.shape)
    can = load_settings(tmp_path / "rig.yaml", {"box.cylinder_m": "0.07 0.1"})
    assert can.rig.shape == Cylinder(0.07, 0.1)
    with pytest.raises(PushlabError, match="give one"):
        load_settings(None, {"box.shape": "scan", "box.size_m": "0.1 0.1 0.1"})


@pytest.mark.skipif("PUSHLAB_DATA" not in os.environ, reason="PUSHLAB_DATA is not set")
def test_real_blocks_are_told_apart():
    paths = sorted(Path(os.environ["PUSHLAB_DATA"], "pushes/outlines").glob("*.csv"))
    blocks = [load_shape(path, 0.013) for path in paths] + [Cuboid((0.09, 0.1126, 0.013))]
    assert len(blocks) > 2
    assert not any(one.matches(other) for one, other in itertools.combinations(blocks, 2))
