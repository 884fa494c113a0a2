"""Bags as other people's programs write them: by rosbags, from bytes packed here."""

import struct

from rosbags.rosbag1 import Writer

from pushlab.importing import pose_messages

POSE = ("geometry_msgs/msg/Pose", pose_messages.POSE)
POSE_STAMPED = ("geometry_msgs/msg/PoseStamped", pose_messages.POSE_STAMPED)
TRANSFORM = ("geometry_msgs/msg/TransformStamped", pose_messages.TRANSFORM_STAMPED)
BLORT = ("blort_msgs/msg/TrackerResults", pose_messages.TRACKER_RESULTS)
BLORT_TWO_POSES = ("blort_ros_msgs/msg/TrackerResults", pose_messages.TRACKER_RESULTS_TWO_POSES)
COVARIANCE = ("geometry_msgs/msg/PoseWithCovarianceStamped", pose_messages.POSE_WITH_COVARIANCE)
ODOMETRY = ("nav_msgs/msg/Odometry", pose_messages.ODOMETRY)
POINT = ("geometry_msgs/msg/PointStamped", pose_messages.POINT_STAMPED)
WRENCH = ("geometry_msgs/msg/WrenchStamped", pose_messages.WRENCH_STAMPED)
TF = ("tf2_msgs/msg/TFMessage", pose_messages.TF_MESSAGE)
STRING = ("std_msgs/msg/String", "992ce8a1687cec8c8bd883ec73ca41d1")
POSE_KINDS = (POSE, POSE_STAMPED, TRANSFORM, BLORT, BLORT_TWO_POSES, COVARIANCE, ODOMETRY)


def text(value):
    return struct.pack("<I", len(value.encode())) + value.encode()


def floats(values):
    return struct.pack(f"<{len(values)}d", *values)


def header(stamp_s, frame):
    return struct.pack("<III", 7, int(stamp_s), round(stamp_s % 1 * 1e9)) + text(frame)


def packed(kind, row, frame="map", name="Box"):
    """Serialise a row of Tracks as a message of some kind."""
    head, body = header(row[0], frame), floats(row[1:])
    return {
        POSE: body,
        TRANSFORM: head + text(name) + body,
        COVARIANCE: head + body + floats([0.5] * 36),
        ODOMETRY: head + text(name) + body + floats([0.5] * (36 + 6 + 36)),
        TF: struct.pack("<I", 1) + head + text(name) + body,
        BLORT: text(name) + head + body,
        BLORT_TWO_POSES: text(name) + head + body + floats([9.0] * 7),
    }.get(kind, head + body)


def series(topic, kind, rows, frame="map", name="Box", recorded=lambda stamp_s: stamp_s):
    return [(recorded(row[0]), topic, kind, packed(kind, row, frame, name)) for row in rows]


def write_bag(path, messages, compression=None, definition="", chunk_bytes=4096):
    """Messages are (record time, topic, kind, bytes), and are written in the order given."""
    writer = Writer(path)
    writer.chunk_threshold = chunk_bytes
    if compression:
        writer.set_compression(Writer.CompressionFormat[compression])
    with writer:
        connections = {}
        for time_s, topic, (name, md5), raw in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, name, msgdef=definition, md5sum=md5
                )
            writer.write(connections[topic], int(time_s) * 10**9 + round(time_s % 1 * 1e9), raw)
    return path
