"""The status topic: each change, the first word on each request, and remarks on messages that are no request."""

from typing import Any

from std_msgs.msg import String

from configwm_core.status import Status
from configwm_ros.wiring.messages import LATCHED, status_message
from configwm_ros.wiring.node import Node


class Reporter:
    def __init__(self, node: Node[Any]) -> None:
        self.status, self.reason = Status.IDLE, "starting"
        self.text = ""  # as last published
        self._is_due, self._remark = True, ""
        self._publisher, self._logger = node.create_publisher(String, "status", LATCHED), node.get_logger()

    def expect_answer(self) -> None:
        """The next status is published even if it is the same as the last."""
        self._is_due = True

    def say(self, status: Status, reason: str) -> None:
        if self._is_due or (status, reason) != (self.status, self.reason):
            self.status, self.reason, self._is_due = status, reason, False
            self.repeat()

    def remark(self, remark: str) -> None:
        """Add to the status of a task once, and keep its word, since programs wait on that."""
        self._remark = remark
        if not self._is_due:  # or it would repeat the outcome of the task before
            self.repeat()

    def repeat(self) -> None:
        message = status_message(self.status, "; ".join(filter(None, (self.reason, self._remark))))
        self.text, self._remark = message.data, ""
        self._publisher.publish(message)
        self._logger.info(message.data)
