"""Recordings and exports of one object, each with a scan in a frame of its own."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from outline_pushes import (
    ELL,
    HEIGHT_M,
    RADIUS_M,
    TEE,
    pairs,
    pushed_along,
    pushes_on,
    redrawn,
    tracks_of,
)

import pushlab
from pushlab import rigs, silhouettes
from pushlab.cli.main import main
from pushlab.columns import RADIUS, SILHOUETTE
from pushlab.data import Rig, Tracks, join_tables, row_count
from pushlab.learning.outcome.evaluation import coverage, mean_errors
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.settings import load_settings
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.polygons import along_outline
from pushlab.shapes.prism import Prism
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import read_table


def scan_of(shape):
    return Mesh(shape.mesh.vertices, shape.mesh.triangles, is_scan=True)


def tracks_from(shape, pushes):
    parts = []
    for row in range(row_count(pushes)):
        x, y, yaw, *ends = (pushes[name][row] for name in OutcomeModel.columns)
        path = np.linspace(complex(*ends[:2]), complex(*ends[2:]), 25)
        path = np.append(path[:1].repeat(20), path)
        parts.append(tracks_of(pairs(path), pushed_along(shape, (x, y, yaw), path), 100 + 10 * row))
    return Tracks.join(parts)


def record_scan(name, shape, count, seed):
    tracks = tracks_from(shape, pushes_on(shape, count, seed))
    record(
        f"{name}.bag", [(tracks, Rig(scan_of(shape), RADIUS_M))], "camera", "free", load_settings()
    )
    assert run(f"export {name}.bag --what pushes -o {name}.csv") == 0


def run(line):
    return main(line.split())


@pytest.fixture(scope="module", autouse=True)
def files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("scans"))
        record_scan("first", ELL, 40, 0)
        record_scan("second", redrawn(ELL, pushes_on(ELL, 1), 2.0, 0.03j)[0], 15, 1)
        record_scan("tee", TEE, 3, 2)
        assert run("export first.bag --what shape -o first.obj") == 0
        assert run("export first.bag second.bag --what pushes -o both.csv") == 0
        yield


@pytest.mark.parametrize(
    "learnt",
    [
        "first.bag",
        "first.csv",
        "first.csv second.csv",
        "first.bag second.csv",
        "both.csv --shape first.obj",
        "second.csv --shape first.obj",
    ],
)
def test_a_model_serves_the_table_of_either_scan(learnt):
    assert run(f"train {learnt} --task outcome -o model") == 0
    for table in ("first.csv", "second.csv"):
        assert run(f"predict model {table} -o out.csv") == 0
        assert mean_errors(read_table("out.csv"), read_table(table)).position_m < 0.003
        score = pushlab.evaluate(pushlab.load_data(table), model=pushlab.load_model("model"))
        assert score.errors.position_m < 0.003


@pytest.mark.parametrize(
    "learnt, complaint",
    [("first.csv tee.csv", "different objects"), ("first.bag tee.csv", "does not fit")],
)
def test_a_table_of_another_object_is_refused_unless_pooled(learnt, complaint, capsys):
    assert run(f"train {learnt} --task outcome -o model") == 1
    assert complaint in capsys.readouterr().err
    assert run(f"train {learnt} --task outcome --pool -o model") == 0


def test_a_pooled_model_exports_its_own_scan_and_rolls_out_in_either_frame(capsys):
    assert run("export first.bag second.bag --what shape -o either.obj") == 1
    assert "separate scans" in capsys.readouterr().err
    assert run("train first.bag second.bag --task outcome -o pooled") == 0
    assert run("export pooled --what shape -o pooled.obj") == 0
    assert Path("pooled.obj").read_text() == Path("first.obj").read_text()

    model, table = pushlab.load_model("pooled"), read_table("second.csv")
    for row in range(5):
        x, y, yaw, *ends = (table[name][row] for name in OutcomeModel.columns)
        path, cell = np.reshape(ends, (2, 2)), table[SILHOUETTE][row]
        end = pushlab.rollout(model, (x, y, yaw), path, cell)[-1]
        assert end[:2] == pytest.approx([table["x1"][row], table["y1"][row]], abs=0.005)
    with pytest.raises(pushlab.PushlabError, match="must be a cell"):
        pushlab.rollout(model, (x, y, yaw), path, "second.obj")
    assert run("info pooled") == 1
    assert "is a model" in capsys.readouterr().err


def test_a_silhouette_gets_the_sloping_sides_of_the_models_mesh():
    mesh, foot = ELL.mesh, Prism(ELL.outline * 0.9 + 0.002, HEIGHT_M)
    low = mesh.vertices[:, 2:] < 0
    sloping = Mesh(np.where(low, foot.mesh.vertices, mesh.vertices), mesh.triangles)
    model = replace(
        OutcomeModel.fit(pushes_on(ELL, 20), Rig(ELL, RADIUS_M)), shape=sloping, sliced=True
    )
    plans = {**pushes_on(ELL, 20, 1), "tip_z0": 0.006}
    other, expected = redrawn(ELL, {**plans, **model.predict(plans)}, 2.0, 0.03j)
    predicted = model.predict({**expected, SILHOUETTE: silhouettes.cell_of(other)})
    assert mean_errors(predicted, expected).position_m < 0.0003


def under_a_rim(turn_rad):
    """Pushes that met ELL, 6 mm inside the silhouette of a body that stood on its side."""
    rim = Prism(shapely.Polygon(ELL.outline).buffer(0.006, join_style=2).exterior.coords, HEIGHT_M)
    rim, pushes = redrawn(rim, pushes_on(ELL, 60), turn_rad, 0j)
    stance = {"up_x": 1.0, "up_y": 0.0, "up_z": 0.0, SILHOUETTE: silhouettes.cell_of(rim)}
    stance[RADIUS] = RADIUS_M
    return {**pushes, **{name: np.full(60, each) for name, each in stance.items()}}


def test_under_a_rim_the_outline_is_learnt_in_one_frame_and_serves_any():
    first, second = under_a_rim(0), under_a_rim(2)
    pushlab.save_model(OutcomeModel.fit(first, Rig(None, None)), "rim")
    for pushes in (first, second):
        assert mean_errors(pushlab.load_model("rim").predict(pushes), pushes).position_m < 0.002
    with pytest.raises(pushlab.PushlabError, match="separate scans.*--shape"):
        OutcomeModel.fit(join_tables([first, second]), Rig(None, None))


def test_a_damaged_silhouette_is_refused_and_a_users_own_column_is_ignored(model):
    plan = dict(zip(model.columns, (0, 0, 0, -0.2, 0, 0, 0)))
    assert model.predict({**plan, SILHOUETTE: "square"})["x1"] == model.predict(plan)["x1"]
    for cell in ("scan", "scan 0 0 0.1", "scan 0 0 0.1 0 nan 0.1", "scan 0 0 100 0 0 100"):
        with pytest.raises(pushlab.PushlabError, match="damaged"):
            model.predict({**plan, SILHOUETTE: cell})


def test_intervals_allow_for_another_scans_errors():
    model = OutcomeModel.fit(pushes_on(ELL, 100, noise_m=1e-4), Rig(ELL, RADIUS_M))
    points, rng = along_outline(ELL.outline @ [1, 1j], 20), np.random.default_rng(0)
    rough = Prism(pairs(points) + rng.normal(0, 0.0007, (20, 2)), HEIGHT_M)
    tested = pushes_on(ELL, 200, 1, noise_m=1e-4)
    assert min(coverage(model.predict({**tested, rigs.SHAPE: rough}), tested).values()) > 0.85


def test_a_turn_that_was_not_seen_is_not_scored(capsys):
    can = Cylinder(0.08, HEIGHT_M)
    tracks = tracks_from(can, pushes_on(can, 12))
    blind = np.column_stack([tracks.object[:, 0], np.tile((0, 0, 1), (len(tracks.object), 1))])
    for name, each in (("plain", replace(tracks, blind=blind)), ("printed", tracks)):
        record(f"{name}.bag", [(each, Rig(can, RADIUS_M))], "camera", "free", load_settings())
        assert run(f"train {name}.bag --task outcome -o {name}") == 0
    for words in (
        "plain.bag --task outcome",
        "plain.bag --model printed",
        "printed.bag --model plain",
    ):
        capsys.readouterr()
        assert run(f"evaluate {words} --json out.json") == 0
        said = " ".join(capsys.readouterr().out.split())
        assert "yaw" not in said and "mm and" not in said and "left or right" not in said
        with open("out.json") as file:
            figures = json.load(file)
        assert (figures["error"]["yaw_rad"], list(figures["coverage"])) == (None, ["x1", "y1"])
