"""Bags for the import tests. An event is the time at which a message arrived, its topic and the message."""

import numpy as np
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer

from configwm_core.data.dataset import Dataset
from configwm_core.data.importing import import_data
from configwm_core.data.recording import type_store
from configwm_core.data.sources.take import ImportSettings

START = 1_700_000_000
TYPES = {name.rpartition("/")[2]: kind for name, kind in type_store().types.items() if "msg/" in name}


def header(at):
    return TYPES["Header"](TYPES["Time"](*divmod(round((START + at) * 1e9), 10**9)), "")


def image(pixels, stamp=-START, encoding="rgb8"):
    height, width = pixels.shape[:2]
    return TYPES["Image"](header(stamp), height, width, encoding, 0, 3 * width, pixels.ravel())


def grey(level):
    return np.full((32, 32, 3), level % 256, np.uint8)


def twist(x, turn=0.0):
    return TYPES["Twist"](TYPES["Vector3"](x, 0.0, 0.0), TYPES["Vector3"](0.0, 0.0, turn))


def clock_frames(seconds=4.0, hz=30, lag=0.0, topic="/image", first_level=0):
    """Frames whose grey level is the time of their capture, in fiftieths of a second."""
    times = np.arange(round(seconds * hz) + 1) / hz
    return [(t + lag, topic, image(grey(first_level + round(50 * t)), t)) for t in times]


def steady(seconds=4.0, topic="/cmd_vel"):
    return [(t, topic, twist(0.2)) for t in np.arange(0, seconds, 0.05)]


def write_bag(path, events, plugin=StoragePlugin.MCAP, compression=None):
    writer, connections = Writer(path, version=8, storage_plugin=plugin), {}
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        for at, topic, message in sorted(events, key=lambda event: event[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=type_store())
            writer.write(connections[topic], round((START + at) * 1e9), type_store().serialize_cdr(message, kind))
    return path


def episodes(source, **given):
    imported(source, **given)
    return stored(source.with_name("data"))


def stored(folder):
    return [Dataset(folder).episode(number) for number in Dataset(folder).numbers()]


def imported(source, **given):
    """The account, whose numbers must add up."""
    account = import_data([source], source.with_name("data"), ImportSettings(size=32, **given))
    for tally in (account.frames, account.commands):
        assert tally.read == tally.kept + sum(tally.left_out.values())
    return account


def levels(episode):
    return np.array([frame[0, 0, 0] for frame in episode.frames])


def clock(episode):
    return levels(episode) / 50


def urdf(length=0.2, name="arm"):
    """Two links that turn about z, and a jaw that does not move the tool frame."""
    limit = '<axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="1" velocity="1"/>'
    chain = [("pan", "base", "upper"), ("elbow", "upper", "lower"), ("grip", "lower", "jaw")]
    joints = [
        f'<joint name="{joint}" type="revolute"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{length} 0 0"/>{limit}</joint>'
        for joint, parent, child in chain
    ]
    tool = '<joint name="tip" type="fixed"><parent link="lower"/><child link="tool"/><origin xyz="0.1 0 0"/></joint>'
    links = [f'<link name="{link}"/>' for link in ("base", "upper", "lower", "jaw", "tool")]
    return f'<robot name="{name}">{"".join([*links, *joints, tool])}</robot>'


def channel(joint, kind="position"):
    return {"name": joint, "joint": joint, "kind": kind, "unit": "rad", "low": -3, "high": 3, "max_rate": 2}
