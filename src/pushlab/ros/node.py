"""What every node does: read its settings, run, and fail in one line."""

from __future__ import annotations

import os
import signal
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator

import rospkg
import rospy

from pushlab.errors import PushlabError, missing_library
from pushlab.setting_sections import SCAN
from pushlab.settings import Settings, load_settings


def run_node(name: str, make_node: Callable[[Settings], Any]) -> int:
    """Run a node's run() if it has one, or else spin; then call its close() if it has one."""
    rospy.init_node(name, disable_signals=True)
    # Until here a signal just ends the process, since a shutdown would make init_node raise.
    for request in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(request, _shut_down)
    try:
        with quiet_at_shutdown():
            node = make_node(node_settings())
            try:
                getattr(node, "run", rospy.spin)()
            finally:
                if hasattr(node, "close"):
                    node.close()
    except (PushlabError, OSError) as error:
        rospy.logfatal("%s", error)
        return 1
    except ModuleNotFoundError as error:
        rospy.logfatal("%s", missing_library(error))
        return 1
    return 0


@contextmanager
def quiet_at_shutdown() -> Iterator[None]:
    """Publishing races with Ctrl-C: rospy closes the topics before is_shutdown() is true."""
    try:
        yield
    except rospy.ROSException:
        if not rospy.core.is_shutdown_requested():
            raise


def _shut_down(*_: Any) -> None:
    """On a thread: rospy's own handler deadlocks if the signal lands inside a publish."""
    threading.Thread(target=rospy.signal_shutdown, args=("stopped",)).start()


def node_settings() -> Settings:
    """The defaults, then ~config, then the private parameters that launch arguments set."""
    overrides = {
        "box.size_m": text_param("~box"),
        "box.shape": shape_param(),
        "box.height_m": text_param("~height"),
        "box.cylinder_m": text_param("~cylinder"),
        "box.tracked": False if text_param("~tracker") == "none" else None,
        "marker.color": text_param("~marker_color"),
        "marker.radius_m": text_param("~marker_radius"),
        "marker.shape": "ball" if text_param("~marker") == "color" else text_param("~marker_shape"),
        "simulation.arm": None if marker_param() == "color" else True,
        "steering.area_m": text_param("~area"),
        "steering.speed_m_s": text_param("~speed"),
        "steering.explore": text_param("~explore"),
        "steering.obstacles": text_param("~obstacles"),
        "table.frame_id": text_param("~table_frame"),
        "table.up": text_param("~up"),
    }
    settings = load_settings(path_param("~config"), overrides)
    if settings.box.shape:  # whole, for `pushlab check`, which runs in another folder
        rospy.set_param("~shape", settings.box.shape)
    if text_param("~camera") == "sim":
        from pushlab.simulation.equipment import equip

        settings, notice = equip(settings, label_param())
        if notice and rospy.get_name().endswith("/simulator"):
            rospy.logwarn("%s", notice)
    return settings


def text_param(name: str) -> str | None:
    """A parameter as text. Launch files pass an argument that was not given as empty."""
    return str(rospy.get_param(name, "")).strip() or None


def shape_param() -> str | Path | None:
    return SCAN if (text_param("~shape") or "").lower() == SCAN else path_param("~shape")


def label_param() -> str:
    return (text_param("~label") or "free").lower()


def marker_param() -> str:
    return text_param("~marker") or "color"


def number_param(name: str, kind: Callable[[str], Any] = float) -> Any:
    """A parameter that is a number from zero up, or None if it was not given."""
    text = text_param(name)
    try:
        number = None if text is None else kind(text)
    except ValueError:
        number = -1
    if number is not None and not 0 <= number < float("inf"):
        raise PushlabError(f"{name.lstrip('~')}:={text} must be a number from 0 up, such as 20")
    return number


def path_param(name: str) -> Path | None:
    """A path, relative to where the user typed it: roslaunch starts nodes in the ROS home."""
    text = text_param(name)
    if text is None:
        return None
    launched = Path.cwd() == Path(rospkg.get_ros_home()).resolve()
    typed_in = Path(f"/proc/{os.getppid()}/cwd").resolve() if launched else Path.cwd()
    return typed_in / Path(text).expanduser()
