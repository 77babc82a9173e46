"""The check before a simulator starts: it shares a robot's topics, so it must not meet a running guard."""

import time

import rclpy

from configwm_core.errors import InputError
from configwm_ros.explain import explained

LISTEN_S = 1.0


def require_no_guard() -> None:
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    try:
        node = rclpy.create_node("configwm_check", context=context, start_parameter_services=False, enable_rosout=False)
        time.sleep(LISTEN_S)
        guards = [
            name.removesuffix("/heartbeat")
            for name, _ in node.get_topic_names_and_types()
            if name.endswith("/guard/heartbeat") and node.count_publishers(name)
        ]
        node.destroy_node()
    finally:
        rclpy.try_shutdown(context=context)
    if guards:
        raise InputError(
            f"{guards[0]} is already running and may be driving a real robot: stop it, or use another ROS_DOMAIN_ID"
        )


if __name__ == "__main__":
    with explained():
        require_no_guard()
