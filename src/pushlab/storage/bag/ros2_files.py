"""Which files make up a ROS 2 bag. Each describes itself, so metadata.yaml only lists them."""

from __future__ import annotations

import re
from pathlib import Path

from pushlab.errors import PushlabError

METADATA = "metadata.yaml"

_STORAGE_SUFFIX = r"\.(?:db3|mcap)(?:\.zstd)?"
_METADATA_KEY = "rosbag2_bagfile_information"
_MAX_METADATA_BYTES = 1 << 24


def is_ros2_bag(path: str | Path) -> bool:
    """Whether it is a bag's folder, its metadata.yaml, or a .db3 or .mcap file."""
    path = Path(path)
    if path.is_dir():
        return _is_metadata(path / METADATA) or bool(_numbered_files(path))
    is_storage = re.search(f"{_STORAGE_SUFFIX}$", path.name.lower()) and path.is_file()
    return bool(is_storage) or _is_metadata(path)


def storage_files(path: str | Path) -> list[Path]:
    path = Path(path)
    if not path.is_dir():
        return _listed_files(path) if path.name == METADATA else [path]
    return _listed_files(path / METADATA) if is_closed(path) else _numbered_files(path)


def is_closed(path: Path) -> bool:
    """A recorder writes its folder's metadata last, so a killed one leaves none."""
    return not path.is_dir() or _is_metadata(path / METADATA)


def _is_metadata(path: Path) -> bool:
    """Other programs call their files metadata.yaml too."""
    if path.name != METADATA or not path.is_file():
        return False
    with path.open("rb") as file:
        return _METADATA_KEY.encode() in file.read(4096)


def _numbered_files(folder: Path) -> list[Path]:
    """The recorder of the folder `run` writes run_0.db3, run_1.db3 and so on."""
    pattern = re.compile(rf"{re.escape(folder.resolve().name)}_(\d+){_STORAGE_SUFFIX}")
    # If a file was being compressed, its plain form comes last here, and stays.
    found = (pattern.fullmatch(path.name) for path in sorted(folder.glob("*"), reverse=True))
    names = {int(match[1]): match[0] for match in found if match}
    return [folder / names[number] for number in sorted(names)]


def _listed_files(metadata: Path) -> list[Path]:
    import yaml

    from pushlab.textfile import read_text

    try:
        listed = yaml.safe_load(read_text(metadata, _MAX_METADATA_BYTES))[_METADATA_KEY]
        # Early versions put the folder's name before each.
        files = [metadata.with_name(Path(name).name) for name in listed["relative_file_paths"]]
        missing = [file.name for file in files if not file.is_file()]
    except (yaml.YAMLError, LookupError, TypeError, ValueError, OSError, RecursionError) as error:
        raise PushlabError(
            f"{metadata} is damaged; run 'ros2 bag reindex', or name the .db3 or .mcap file"
        ) from error
    if missing:
        raise PushlabError(
            f"{metadata.parent} lacks its file {missing[0]!r}; copy the whole folder"
        )
    return list(dict.fromkeys(files))
