"""Saved models, the Python API and the commands."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from outcome_pushes import RADIUS_M, SIZE_M, made_pushes, plan

import pushlab
from pushlab.cli.main import main
from pushlab.columns import END_POSE, PLAN_COLUMNS
from pushlab.storage.tables import read_table, write_table


@pytest.fixture
def pushes_csv(tmp_path):
    write_table(tmp_path / "pushes.csv", made_pushes(40))
    return tmp_path / "pushes.csv"


def test_a_version_1_model_still_opens_and_predicts_the_same(tall_model):
    heights_m = np.array([0.02, 0.05, 0.2])
    predicted = tall_model.predict(plan((np.full(3, 0.01), -0.06), (0.01, 0.03), tip_z0=heights_m))
    assert predicted["result"].tolist() == ["left", "left", "toppled"]
    poses = np.array([predicted[name][:2] for name in (*END_POSE, "yaw1_high")])
    when_saved = [[-0.0163, -0.0071], [0.0629, 0.0685], [0.5932, 0.2695], [0.9085, 0.4963]]
    assert poses == pytest.approx(np.array(when_saved), abs=2e-4)


def test_saving_changes_no_prediction(model, tmp_path):
    pushlab.save_model(model, tmp_path / "model.json")
    again, pushes = pushlab.load_model(tmp_path / "model.json"), made_pushes(20, seed=5)
    np.testing.assert_equal(again.predict(pushes), model.predict(pushes))


@pytest.mark.parametrize(
    "key, value",
    [("weights", [1.0]), ("anchors", []), ("prior", {}), ("sigmas", [None, 1]), ("material", "x")],
)
def test_a_damaged_model_is_named(version_1_path, tmp_path, key, value):
    document = json.loads(version_1_path.read_text())
    document["model"][key] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(pushlab.PushlabError, match="damaged"):
        pushlab.load_model(tmp_path / "model.json")


def test_the_commands_and_the_api_agree(pushes_csv, tmp_path, capsys):
    saved, plans, answers = (str(tmp_path / name) for name in ("m.json", "in.csv", "out.csv"))
    rig = ["--box", *map(str, SIZE_M), "--marker-radius", str(RADIUS_M)]
    write_table(plans, {name: read_table(pushes_csv)[name] for name in PLAN_COLUMNS})
    assert main(["train", str(pushes_csv), "--task", "outcome", "-o", saved, *rig]) == 0
    assert main(["predict", saved, plans, "-o", answers]) == 0
    capsys.readouterr()
    assert (
        main(
            ["suggest", saved, *["--pose", "0", "0", "0", "--goal", "0.03", "0", "-0.1", "--json"]]
        )
        == 0
    )

    data = pushlab.load_data(pushes_csv, box=SIZE_M, marker_radius=RADIUS_M)
    model = pushlab.train(data)
    assert read_table(answers)["yaw1"] == pytest.approx(pushlab.predict(model, data)["yaw1"])
    suggestion = pushlab.suggest(model, (0, 0, 0), (0.03, 0, -0.1))
    assert json.loads(capsys.readouterr().out)["end"] == pytest.approx(suggestion.end)


def test_the_report_has_the_plots(pushes_csv, tmp_path, capsys):
    assert main(["evaluate", str(pushes_csv), "--html", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "predicted against true" in page and "Learning curve" in page
    assert "estimated" in capsys.readouterr().out


def test_a_wrong_task_is_refused(version_1_path, pushes_csv):
    with pytest.raises(pushlab.PushlabError, match="--task motion"):
        pushlab.load_model(version_1_path, "motion")
    with pytest.raises(pushlab.PushlabError, match="unknown task"):
        pushlab.train(pushlab.load_data(pushes_csv), "outcomes")


def test_importing_the_package_loads_no_library():
    code = "import sys, pushlab; sys.exit('numpy' in sys.modules)"
    source = Path(pushlab.__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", code], cwd=source).returncode == 0
