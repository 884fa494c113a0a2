"""Read by both catkin and pip, so it must not need ROS."""

from pathlib import Path

from setuptools import find_packages, setup

# In the package, which names those that are too old. h5py has no wheel for Python 3.15 yet.
REQUIREMENTS = Path(__file__).parent / "src/pushlab/requirements.txt"

setup(
    name="pushlab",
    version="0.1.0",
    description="Record pushes on a box with an RGB-D camera and learn what they do",
    license="BSD-3-Clause",
    python_requires=">=3.8",
    packages=find_packages("src"),
    package_dir={"": "src"},
    package_data={"pushlab": ["config/*.yaml", "requirements.txt"]},
    scripts=["scripts/pushlab"],
    install_requires=REQUIREMENTS.read_text().splitlines(),
    extras_require={
        "sim": [
            "mujoco>=3.2.3",
            # The last for Python 3.8; without them pip can backtrack for minutes.
            "mujoco==3.2.3; python_version < '3.9'",
            "etils[epath]<1.4; python_version < '3.9'",
        ],
        "test": ["hypothesis", "pytest>=7"],
        "lint": ["mypy", "ruff", "types-PyYAML"],
    },
)
