"""MuJoCo, imported so that it renders without a screen or says in one line what is missing."""

from __future__ import annotations

import ctypes.util
import importlib
import os
import sys
from typing import Any

from pushlab.errors import PushlabError

RENDERING_FIX = (
    "install OSMesa (sudo apt install libosmesa6), or set MUJOCO_GL to egl or glfw to use a GPU"
)


def load_mujoco() -> Any:
    """Return the mujoco module. It chooses its OpenGL once, when it is first imported."""
    if "MUJOCO_GL" not in os.environ and sys.platform == "linux":
        os.environ["MUJOCO_GL"] = "osmesa" if ctypes.util.find_library("OSMesa") else "disable"
    try:
        return importlib.import_module("mujoco")
    except ModuleNotFoundError as error:
        raise PushlabError(f"the simulated rig needs {error.name}: pip install mujoco") from error
    except (ImportError, AttributeError, RuntimeError, OSError) as error:
        backend = os.environ.get("MUJOCO_GL")
        raise PushlabError(
            f"MuJoCo cannot load with MUJOCO_GL={backend}; {RENDERING_FIX}"
        ) from error
