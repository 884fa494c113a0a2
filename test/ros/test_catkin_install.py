"""The committed files, installed by catkin, do the main job from outside the checkout."""

import json
import os
import sys

from machines import ROOT, URL, shell

from pushlab.ros.master import private_master


def test_a_catkin_install_works_with_no_source_and_no_venv_activated(tmp_path):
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
        tmp_path,
        _with_plain_ros(os.environ),
    )
    with private_master() as env:
        shell(
            """
            . install/setup.bash
            [[ $(rospack find trainer) == $PWD/install/* ]]
            for label in move rotate; do
              roslaunch trainer collect_$label.launch camera:=sim pushes:=6 \
                seed:=1 output:=recordings
            done
            rosrun trainer evaluate recordings --json results.json --html report.html
            pushlab info recordings
            """,
            tmp_path,
            _with_plain_ros(env),
        )
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["selected"]["accuracy"] > 0.9


def _with_plain_ros(env):
    """The environment, less this checkout's own devel space and venv."""
    own = str(ROOT), sys.prefix
    paths = {name: value.split(":") for name, value in env.items() if name.endswith("PATH")}
    kept = {n: ":".join(p for p in ps if not p.startswith(own)) for n, ps in paths.items()}
    return {name: value for name, value in {**env, **kept}.items() if value}
