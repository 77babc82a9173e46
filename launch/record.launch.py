"""Record episodes on a robot: robot:=YAML out:=DIR."""

from launch import LaunchDescription

from configwm_ros.graph import record_graph
from configwm_ros.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(record_graph)
