"""The live demo, or with model:=DIR robot:=YAML a real robot, disarmed."""

from launch import LaunchDescription

from configwm_ros.graph import plan_graph
from configwm_ros.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(plan_graph)
