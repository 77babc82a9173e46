"""A run's messages as CDR bytes, with no ROS."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from configwm_core.arrays import Array, Image
from configwm_core.data.recording import COMPRESSED, JOINT_STATE, POSE, STRING, type_store
from configwm_core.robot.commands import MESSAGE_TYPES, write_command
from configwm_core.robot.description import Command

NONE = np.zeros(0)


def jpeg(image: Image, max_side: int, quality: int) -> bytes:
    if (scale := max_side / max(image.shape)) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return bytes(encoded.tobytes())


def frame(data: bytes, camera: str, stamp_ns: int) -> bytes:
    """`data` is a JPEG file."""
    return _cdr(
        _new(COMPRESSED, _header(stamp_ns, camera), "bgr8; jpeg compressed bgr8", np.frombuffer(data, np.uint8))
    )


def text(data: str) -> bytes:
    return _cdr(_new(STRING, data))


def joint_state(names: Sequence[str], positions: Array, stamp_ns: int) -> bytes:
    return _cdr(_new(JOINT_STATE, _header(stamp_ns), list(names), positions, NONE, NONE))


def pose(values: Array, stamp_ns: int) -> bytes:
    """`values` (7,) are x, y, z and a quaternion's x, y, z, w."""
    place, turn = _new("geometry_msgs/msg/Point", *values[:3]), _new("geometry_msgs/msg/Quaternion", *values[3:])
    return _cdr(_new(POSE, _header(stamp_ns), _new("geometry_msgs/msg/Pose", place, turn)))


def command(spec: Command, values: Array) -> bytes:
    """The message that a robot obeys at once."""
    kind = MESSAGE_TYPES[spec.type]
    if spec.type == "JointTrajectory":
        at_once = _new("builtin_interfaces/msg/Duration", 0, 0)
        point = _new("trajectory_msgs/msg/JointTrajectoryPoint", values, NONE, NONE, NONE, at_once)
        return _cdr(_new(kind, _header(0), [axis.joint for axis in spec.channels], [point]))
    if not spec.type.startswith("Twist"):
        return _cdr(_new(kind, _new("std_msgs/msg/MultiArrayLayout", [], 0), values))
    twist = _new(MESSAGE_TYPES["Twist"], *(_new("geometry_msgs/msg/Vector3", 0.0, 0.0, 0.0) for _ in range(2)))
    write_command(spec, values, twist)
    return _cdr(twist if spec.type == "Twist" else _new(kind, _header(0, spec.frame_id), twist))


def _header(stamp_ns: int, frame_id: str = "") -> Any:
    return _new("std_msgs/msg/Header", _new("builtin_interfaces/msg/Time", *divmod(stamp_ns, 10**9)), frame_id)


def _new(kind: str, *fields: object) -> Any:
    return type_store().types[kind](*fields)


def _cdr(message: Any) -> bytes:
    return bytes(type_store().serialize_cdr(message, message.__msgtype__))
