"""The committed files, installed on the oldest and the newest Python, do the main job."""

import csv
import json
import re
import subprocess

import pytest
from machines import BARE, ROOT, SYSTEM_PATH, URL, conda_python, shell, ubuntu_with_noetic

from pushlab.ros.master import private_master

BOX = "--box 0.18 0.12 0.06 --marker-radius 0.012"


def do_the_main_job(folder, env):
    shell(
        f"""
        ! python -c 'import rospy' 2>/dev/null || exit 1
        pushlab simulate -o in/move.bag --label move --pushes 6
        pushlab simulate -o in/rotate.bag --label rotate --pushes 6 --seed 1
        pushlab simulate -o camera.bag --label rotate --pushes 1 --images
        pushlab track camera.bag -o tracked.bag --label rotate
        pushlab import tracked.bag -o imported.bag --label rotate {BOX}
        pushlab evaluate in --json results.json --html report.html
        pushlab train in -o model.json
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


def test_pip_installs_from_git_on_the_newest_python(tmp_path):
    env = conda_python(tmp_path, "python")
    shell(
        f"""
        python -m pip install -q 'pushlab[sim,test] @ git+{URL}'
        git clone -q {URL} clone
        rm -r clone/src
        (cd clone && python -m pytest -q test/unit)
        """,
        tmp_path,
        env,
    )
    do_the_main_job(tmp_path, env)


def workspace_recipe():
    """The manual's commands, for a Python that is not in /usr and lacks Debian's patches."""
    section = (ROOT / "docs/install.md").read_text().split("## Your own catkin workspace")[1]
    recipe = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    recipe = recipe.replace(
        "catkin_make install", "catkin_make install -DSETUPTOOLS_DEB_LAYOUT=OFF"
    )
    return recipe.replace("/usr/bin/python3", "python3")


@pytest.fixture(scope="module")
def on_ubuntu(tmp_path_factory):
    """A workspace that was installed as the manual says, and the machine's environment."""
    home = tmp_path_factory.mktemp("ubuntu")
    env = ubuntu_with_noetic(home)
    shell(
        f"""
        git clone -q {URL} src/trainer
        {workspace_recipe()}
        pip install -q './src/trainer[test]'
        pip uninstall -qy pushlab
        cp -r src/trainer/{{test,pyproject.toml}} install/share/trainer
        rm -rf src build devel
        """,
        home,
        env,
    )
    return home, env


def test_on_python_3_8_the_library_works_without_ros(on_ubuntu, tmp_path):
    home, env = on_ubuntu
    env = {
        **BARE,
        "PATH": f"{home}/venv/bin:{home}/install/bin:{SYSTEM_PATH}",
        "PYTHONPATH": f"{home}/install/lib/python3.8/site-packages",
    }
    shell("python -c 'import h5py'", home, env)  # or its tests would skip
    shell("python -m pytest -q test/unit", home / "install/share/trainer", env)
    do_the_main_job(tmp_path, env)


# Between them, these two start every node that the rostests do.
@pytest.mark.parametrize("name", ["collect_move.test", "steer_goal.test"])
def test_on_python_3_8_the_rostest_passes(on_ubuntu, name, tmp_path):
    home, env = on_ubuntu
    shell(
        f"""
        . venv/bin/activate
        . install/setup.bash
        python "$(command -v rostest)" install/share/trainer/test/rostest/{name}
        """,
        home,
        {**env, "ROS_IP": "127.0.0.1", "ROS_HOME": str(tmp_path)},
    )


def test_a_node_on_ubuntus_own_libraries_says_so_in_one_line(on_ubuntu):
    home, env = on_ubuntu
    command = ["bash", "-c", ". install/setup.bash; python3 install/lib/trainer/marker_tracker"]
    with private_master() as master:
        env = {**env, **{name: master[name] for name in ("ROS_MASTER_URI", "ROS_IP", "ROS_HOME")}}
        result = subprocess.run(command, cwd=home, env=env, capture_output=True, timeout=120)
    (line,) = result.stderr.decode().splitlines()
    assert result.returncode == 1 and "docs/install.md" in line
