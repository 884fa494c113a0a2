"""Stand-ins for the machines on which people install: each is an environment for shell()."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
URL = ROOT.as_uri()

ROS_PREFIXES = ("ROS", "PYTHON", "CMAKE", "VIRTUAL_ENV", "LD_LIBRARY_PATH")
BARE = {name: value for name, value in os.environ.items() if not name.startswith(ROS_PREFIXES)}
SYSTEM_PATH = "/usr/bin:/bin"

# Ubuntu 20.04's versions: of what it puts in a new venv, and of what rosdep installs there.
UBUNTU_VENV = {"pip": "20.0.2", "setuptools": "44.0.0"}
UBUNTU_LIBRARIES = (
    "numpy==1.17.4 h5py==2.10.0 scipy==1.3.3 pandas==0.25.3 scikit-learn==0.22.2.post1 "
    "matplotlib==3.1.2 pillow==7.0.0 numba==0.48.0 llvmlite==0.31.0 "
    "pyparsing==2.4.6 python-dateutil==2.7.3 six==1.14.0 setuptools==45.2.0"
)
# A folder of wheels does not say which Python each needs, so there old pip would take the newest.
LAST_FOR_PYTHON_3_8 = "pip<25.1\nsetuptools<75.4\nwheel<0.46\n"

DEBIAN_PACKAGES = "/usr/lib/python3/dist-packages"
# ROS and what it imports, less the compiled parts (tf2_py, cv_bridge), which suit one Python.
PURE_PYTHON_ROS = (
    "ros* gen* catkin* *_msgs *_srvs actionlib dynamic_reconfigure "
    "em.py defusedxml distro docutils roman.py"
)


def shell(script, cwd, env):
    command = ["bash", "-ec", script]
    subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, check=True, timeout=1500)


def conda_python(folder, packages):
    """Nothing but these packages of conda-forge, in folder/python."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is needed to fetch other Pythons from conda-forge")
    shell(f"micromamba create -qy -p ./python -c conda-forge pip {packages}", folder, BARE)
    return {**BARE, "PATH": f"{folder}/python/bin:{SYSTEM_PATH}"}


def ubuntu_with_noetic(folder):
    """Python 3.8 with Ubuntu 20.04's libraries and, like Noetic, a ROS on PYTHONPATH."""
    env = conda_python(folder, "python=3.8 pyyaml=5.3 netifaces")
    # A hook of the newer setuptools, which would outlive it and break distutils.
    (folder / "python/lib/python3.8/site-packages/distutils-precedence.pth").unlink(missing_ok=True)
    shell(f"pip install -q --no-compile --only-binary :all: {UBUNTU_LIBRARIES}", folder, env)
    _bundle_old_pip(folder / "python/lib/python3.8/ensurepip", env)
    ros = _copy_ros(folder / "noetic")
    (folder / "constraints.txt").write_text(LAST_FOR_PYTHON_3_8)
    return {**env, "PYTHONPATH": str(ros), "PIP_CONSTRAINT": str(folder / "constraints.txt")}


def _bundle_old_pip(ensurepip, env):
    for name, version in UBUNTU_VENV.items():
        script = f"""
            pip download -q {name}=={version}
            mv {name}-{version}-*.whl _bundled/{name}-{version}-py3-none-any.whl
            sed -i '/^_{name.upper()}_VERSION/s/".*"/"{version}"/' __init__.py
            """
        shell(script, ensurepip, env)


def _copy_ros(prefix):
    packages = prefix / "lib/python3/dist-packages"
    packages.mkdir(parents=True)
    (prefix / "share").symlink_to("/usr/share")  # catkin finds its CMake files from its own path
    shell(f"cp -r $(ls -d {PURE_PYTHON_ROS} | sort -u) {packages}", DEBIAN_PACKAGES, BARE)
    return packages
