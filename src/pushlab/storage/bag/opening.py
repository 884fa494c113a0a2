"""Telling ROS 1's bags from ROS 2's, and opening either."""

from __future__ import annotations

from pathlib import Path

from pushlab.storage.bag.base import Bag
from pushlab.storage.bag.reader import BagReader
from pushlab.storage.bag.ros2_files import is_ros2_bag, storage_files


def open_bag(path: str | Path) -> Bag:
    """Open a ROS 1 bag, or a ROS 2 bag by its folder, its metadata.yaml or one of its files."""
    if not is_ros2_bag(path):
        return BagReader(path)
    from pushlab.storage.bag.ros2_reader import Ros2Bag

    return Ros2Bag(path)


def files_of_bag(path: str | Path) -> list[Path]:
    """The files that hold a bag's messages, in order."""
    return storage_files(path) if is_ros2_bag(path) else [Path(path)]
