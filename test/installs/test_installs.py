"""Each way of installing does the main job from outside the checkout. They use committed files."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pushlab.ros.master import private_master

ROOT = Path(__file__).resolve().parents[2]
URL = ROOT.as_uri()
ROS_PREFIXES = ("ROS", "PYTHON", "CMAKE", "VIRTUAL_ENV", "LD_LIBRARY_PATH")
WITHOUT_ROS = {k: v for k, v in os.environ.items() if not k.startswith(ROS_PREFIXES)}
BOX = "--box 0.18 0.12 0.06 --marker-radius 0.012"


def shell(script, cwd, env=WITHOUT_ROS):
    command = ["bash", "-ec", script]
    subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, check=True, timeout=1500)


@pytest.fixture(scope="module")
def installed_by_catkin(tmp_path_factory):
    """A folder with an install space, and in recordings/ what its recorder wrote."""
    home = tmp_path_factory.mktemp("catkin")
    # The libraries, without this checkout's own editable install of pushlab.
    shell(
        f"""
        {sys._base_executable} -m venv --system-site-packages venv
        . venv/bin/activate
        echo {next(p for p in sys.path if p.startswith(sys.prefix) and p.endswith("-packages"))} \
          > "$(python -c 'import site; print(site.getsitepackages()[0])')/libraries.pth"
        ! python -c 'import pushlab' 2>/dev/null || exit 1
        git clone -q {URL} src/trainer
        catkin_make install -DPYTHON_EXECUTABLE="$(command -v python)"
        rm -rf src build devel
        """,
        home,
        _with_plain_ros(os.environ),
    )
    with private_master() as env:
        shell(
            """
            . venv/bin/activate
            . install/setup.bash
            [[ $(rospack find trainer) == $PWD/install/* ]]
            for label in move rotate; do
              roslaunch trainer collect_$label.launch camera:=sim pushes:=6 \
                seed:=1 output:=recordings
            done
            rosrun trainer evaluate recordings --json results.json --html report.html
            pushlab info recordings
            """,
            home,
            _with_plain_ros(env),
        )
    return home


def _with_plain_ros(env):
    """The environment, less this checkout's own devel space."""
    paths = {name: value.split(":") for name, value in env.items() if name.endswith("PATH")}
    kept = {n: ":".join(p for p in ps if not p.startswith(str(ROOT))) for n, ps in paths.items()}
    return {name: value for name, value in {**env, **kept}.items() if value}


def test_a_catkin_install_works_with_its_source_removed(installed_by_catkin):
    results = json.loads((installed_by_catkin / "results.json").read_text())
    assert results["selected"]["accuracy"] > 0.9


def new_python(version, folder):
    """A Python with nothing in it: conda-forge's of that version, or else a venv of this one."""
    if version is None:
        shell(f"{sys._base_executable} -m venv python", folder)
    elif shutil.which("micromamba"):
        shell(f"micromamba create -qy -p ./python -c conda-forge python{version} pip", folder)
    else:
        pytest.skip("micromamba is needed to fetch other Pythons from conda-forge")
    return {**WITHOUT_ROS, "PATH": f"{folder}/python/bin:/usr/bin:/bin"}


def do_the_main_job(folder, env, recordings):
    shell(
        f"""
        ! python -c 'import rospy' 2>/dev/null || exit 1
        pushlab simulate -o simulated.bag --label move --pushes 3
        pushlab simulate -o camera.bag --label rotate --pushes 1 --images
        pushlab track camera.bag -o tracked.bag --label rotate
        pushlab import tracked.bag -o imported.bag --label rotate {BOX}
        pushlab evaluate {recordings} simulated.bag --json results.json --html report.html
        pushlab train {recordings} -o model.json
        pushlab export tracked.bag --what samples -o samples.csv
        pushlab predict model.json samples.csv -o predicted.csv
        rm camera.bag
        """,
        folder,
        env,
    )
    assert json.loads((folder / "results.json").read_text())["selected"]["accuracy"] > 0.9
    rows = list(csv.DictReader((folder / "predicted.csv").read_text().splitlines()))
    assert sum(row["rotate"] == "1" for row in rows) > 0.8 * len(rows) > 0


def test_pip_installs_from_git_without_ros(installed_by_catkin, tmp_path):
    env = new_python(None, tmp_path)
    shell("python -m pip install -qU pip", tmp_path, env)  # old ones refuse a file URL with a name
    shell(f"python -m pip install -q 'pushlab[sim] @ git+{URL}'", tmp_path, env)
    do_the_main_job(tmp_path, env, installed_by_catkin / "recordings")


@pytest.mark.parametrize("version", ["=3.8", ""], ids=["3.8", "newest"])
def test_a_wheel_passes_the_library_tests(installed_by_catkin, tmp_path, version):
    env = new_python(version, tmp_path)
    shell(
        f"""
        git clone -q {URL} clone
        python -m pip wheel -q --no-deps ./clone
        python -m pip install -q "$(ls pushlab-*.whl)[sim,test]"
        rm -r clone/src clone/build
        (cd clone && python -m pytest -q test/unit)
        """,
        tmp_path,
        env,
    )
    do_the_main_job(tmp_path, env, installed_by_catkin / "recordings")
