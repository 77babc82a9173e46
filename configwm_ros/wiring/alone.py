"""The check beside a simulator: it shares a robot's topics, so it must not meet a running guard."""

import signal
import sys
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
QUICK_S = 0.8  # but each answers a new listener at once
LISTENERS = 2  # in each domain, since one in a hundred or so still loses that answer


def require_no_guard(*domains: int | None, quick: bool = False, ours: int = 0) -> None:
    """Listen for more guards than `ours` in a domain. The domain None is the environment's."""
    listen_s = QUICK_S if quick and listens_first() else THOROUGH_S
    with ExitStack() as stack:
        with our_profile():
            listeners = [stack.enter_context(_listener(domain)) for domain in domains * LISTENERS]
        end = time.monotonic() + listen_s
        while time.monotonic() < end:
            time.sleep(0.05)
            if len(guards := max(map(_guards, listeners), key=len)) > ours:
                raise InputError(
                    f"a guard is already running ({', '.join(sorted(set(guards)))}) and may be driving a real robot: "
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
    return [topic.removesuffix("/heartbeat") for topic in topics for _ in range(node.count_publishers(topic))]


if __name__ == "__main__":  # a launch checks quickly `before` it starts its own guard, and thoroughly `beside` it
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback when the launch is interrupted
    with explained():
        before = sys.argv[1] == "before"
        require_no_guard(None, quick=before, ours=0 if before else 1)
