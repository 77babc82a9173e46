"""The check before a simulator starts: it shares a robot's topics, so it must not meet a running guard."""

import time
from contextlib import ExitStack

import rclpy
from rclpy.signals import SignalHandlerOptions

from configwm_core.errors import InputError
from configwm_ros.explain import explained

LISTEN_S = 3.5  # on a busy machine, Fast DDS often finds a node only at its next announcement, 3 s later


def require_no_guard(*domains: int | None) -> None:
    """The domain None is the environment's."""
    with ExitStack() as stack:
        nodes = []
        for domain in domains:
            context = rclpy.Context()
            rclpy.init(args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(rclpy.try_shutdown, context=context)
            nodes.append(rclpy.create_node("configwm_check", context=context, start_parameter_services=False))
            stack.callback(nodes[-1].destroy_node)
        end = time.monotonic() + LISTEN_S
        while time.monotonic() < end:
            time.sleep(0.1)
            for node in nodes:
                for name, _ in node.get_topic_names_and_types():
                    if name.endswith("/guard/heartbeat") and node.count_publishers(name):
                        raise InputError(
                            f"{name.removesuffix('/heartbeat')} is already running and may be driving a real robot: "
                            "stop it, or use another ROS_DOMAIN_ID"
                        )


if __name__ == "__main__":
    print(f"Listening for {LISTEN_S} s, to be sure that no robot's guard is running.", flush=True)
    with explained():
        require_no_guard(None)
