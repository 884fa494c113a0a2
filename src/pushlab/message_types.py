"""The ROS 1 message types that Pushlab knows, and their decoding by rosbags, without ROS.

They are Noetic's standard types and the fixed ones below. Nothing is ever generated from what a bag
or a publisher claims.
"""

from __future__ import annotations

import functools
import struct
from typing import Any

from pushlab.errors import PushlabError

SAMPLE_TYPE = "trainer/Sample"
BLORT_TYPE = "blort_msgs/TrackerResults"
BLORT_TWO_POSES_TYPE = "blort_ros_msgs/TrackerResults"

# msg/Sample.msg again, for installs without ROS. A test keeps the two alike.
SAMPLE_FIELDS = """\
std_msgs/Header header
uint32 push
string label
geometry_msgs/Point contact
geometry_msgs/Twist velocity
string[] names
float64[] values
"""
_BLORT_FIELDS = """\
std_msgs/String obj_name
geometry_msgs/PoseStamped pose
"""
_DEFINITIONS = {
    SAMPLE_TYPE: SAMPLE_FIELDS,
    BLORT_TYPE: _BLORT_FIELDS,
    BLORT_TWO_POSES_TYPE: _BLORT_FIELDS + "geometry_msgs/Pose poseInCamera\n",
    "tf2_msgs/TFMessage": "geometry_msgs/TransformStamped[] transforms\n",  # not in rosbags 0.9
}
_ROS2 = "ROS2_HUMBLE"  # the types that Pushlab reads are the same in every distribution


def deserialize(type_name: str, raw: bytes | memoryview) -> Any:
    """Decode one message of a type such as sensor_msgs/Image. Its arrays are views of `raw`."""
    try:
        return _typestore().deserialize_ros1(raw, _store_name(type_name))
    except _decoding_errors() as error:
        raise PushlabError(f"a {type_name} message is damaged; record it again") from error


def serialize(type_name: str, message: Any) -> bytes:
    return bytes(_typestore().serialize_ros1(message, _store_name(type_name)))


def new_message(type_name: str, **fields: Any) -> Any:
    return _typestore().types[_store_name(type_name)](**fields)


@functools.lru_cache(maxsize=None)
def describe(type_name: str) -> tuple[str, str]:
    """Return a type's full definition and its md5."""
    return _typestore().generate_msgdef(_store_name(type_name))


@functools.lru_cache(maxsize=None)
def ros1_md5(type_name: str) -> str:
    """The md5 of a ROS 2 type's twin in ROS 1, or nothing if none has the same fields."""
    name, stores = _store_name(type_name), (_typestore(), _typestore(_ROS2))
    if not all(name in store.types for store in stores):
        return ""
    ros1, ros2 = (_fields_of(store.generate_msgdef(name)[0]) for store in stores)
    return describe(type_name)[1] if ros1 == ros2 else ""


def _fields_of(definition: str) -> list[str]:
    """Without what converting mends or ignores: the header's seq, constants, and capitals."""
    lines = definition.lower().splitlines()
    return [line for line in lines if line != "uint32 seq" and "=" not in line]


def from_ros2(type_name: str, cdr: bytes) -> bytes:
    """Convert a message of a type that has a ros1_md5. A damaged one comes out empty, so that
    whoever decodes it can skip it, as in a ROS 1 bag.
    """
    store, name = _typestore(_ROS2), _store_name(type_name)
    try:
        if not hasattr(store, "max_sequence_length"):  # older rosbags allocate any stated length
            store.deserialize_cdr(cdr, name)
        return bytes(store.cdr_to_ros1(cdr, name))
    except _decoding_errors():
        return b""


@functools.lru_cache(maxsize=None)
def _typestore(distribution: str = "ROS1_NOETIC") -> Any:
    """Built on first use, so that commands without messages start sooner."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores[distribution])
    for type_name, fields in _DEFINITIONS.items():
        store.register(get_types_from_msg(fields, _store_name(type_name)))
    return store


def _decoding_errors() -> tuple[type[Exception], ...]:
    from rosbags.serde import SerdeError

    return SerdeError, struct.error, ValueError, AssertionError, IndexError  # of older rosbags


def _store_name(type_name: str) -> str:
    return type_name.replace("/", "/msg/")
