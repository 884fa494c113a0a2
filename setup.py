"""Read by both catkin and pip, so it must not need ROS."""

from setuptools import find_packages, setup

setup(
    name="pushlab",
    version="0.1.0",
    description="Record pushes on a box with an RGB-D camera and learn what they do",
    license="BSD-3-Clause",
    python_requires=">=3.8",
    packages=find_packages("src"),
    package_dir={"": "src"},
    package_data={"pushlab": ["config/*.yaml"]},
    scripts=["scripts/pushlab"],
    install_requires=[
        "charset-normalizer>=3",
        "h5py>=2.10; python_version < '3.15'",  # it has no wheel for later ones yet
        "matplotlib>=3.5",
        "numba>=0.57",
        "numpy>=1.22",
        "opencv-python-headless>=4.6",
        "pandas>=1.5",
        "pillow>=7",
        "pyyaml>=5.3",
        "rich>=13",
        "rosbags>=0.9.23",
        "scikit-learn>=1.2",
        "scipy>=1.10",
        "threadpoolctl>=3",
    ],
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
