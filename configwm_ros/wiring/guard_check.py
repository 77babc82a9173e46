"""The check before a simulator starts: it shares a robot's topics, so it must not meet a running guard."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from configwm_core.errors import InputError
from configwm_ros.explain import explained
from configwm_ros.wiring.dds import listens_first, our_profile

THOROUGH_S = 3.5  # a guard with a user's own DDS profile may announce itself only every 3 s
QUICK_S = 0.8  # but each answers a new listener at once, and no network is there to lose that
LISTENERS = 2  # in each domain, since one in a hundred or so still misses the answer


def require_no_guard(*domains: int | None) -> None:
    """The domain None is the environment's."""
    on_loopback = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    listen_s = QUICK_S if on_loopback and listens_first() else THOROUGH_S
    with ExitStack() as stack:
        with our_profile():
            listeners = [stack.enter_context(_listener(domain)) for domain in domains * LISTENERS]
        end = time.monotonic() + listen_s
        while time.monotonic() < end:
            time.sleep(0.05)
            if guards := set().union(*map(_guards, listeners)):
                raise InputError(
                    f"a guard is already running ({', '.join(sorted(guards))}) and may be driving a real robot: "
                    "stop it, or use another ROS_DOMAIN_ID"
                )


@contextmanager
def _listener(domain: int | None) -> Iterator[Any]:
    context = rclpy.Context()
    rclpy.init(args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("configwm_check", context=context, enable_rosout=False, start_parameter_services=False)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.try_shutdown(context=context)


def _guards(node: Any) -> list[str]:
    topics = [topic for topic, _ in node.get_topic_names_and_types() if topic.endswith("/guard/heartbeat")]
    return [topic.removesuffix("/heartbeat") for topic in topics if node.count_publishers(topic)]


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback when the launch is interrupted
    with explained():
        require_no_guard(None)
