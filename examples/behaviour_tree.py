"""A behaviour tree that puts the red cube away: at its saved place if that works, and otherwise in the bowl.

ros2 launch configwm_ros plan.launch.py world:=so101
python examples/behaviour_tree.py
"""

import sys

import py_trees
import rclpy
from configwm_interfaces.action import ReachGoal
from configwm_interfaces.msg import Clause
from py_trees.common import Status
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions


class Reach(py_trees.behaviour.Behaviour):
    """One goal of the planner. It is cancelled if the tree turns to something else."""

    def __init__(self, name: str, client: ActionClient, *clauses: Clause) -> None:
        super().__init__(name)
        self._client, self._goal = client, ReachGoal.Goal(clauses=clauses)

    def initialise(self) -> None:
        self._sent, self._result = self._client.send_goal_async(self._goal, self._on_feedback), None

    def update(self) -> Status:
        if self._result is None and self._sent.done():
            self._result = self._sent.result().get_result_async()
        if self._result is None or not self._result.done():
            return Status.RUNNING
        result = self._result.result().result
        self._show(f"{result.status} - {result.reason}")
        if result.status in ("cancelled", "fault"):  # no fallback may start a robot that was stopped
            sys.exit(1)
        return Status.SUCCESS if result.success else Status.FAILURE

    def terminate(self, new_status: Status) -> None:
        if self.status == Status.RUNNING and new_status == Status.INVALID:
            self._sent.add_done_callback(lambda sent: sent.result().cancel_goal_async())

    def _on_feedback(self, message: ReachGoal.Impl.FeedbackMessage) -> None:
        self._show(f"move {message.feedback.move} of {message.feedback.moves}")

    def _show(self, text: str) -> None:
        if text != self.feedback_message:
            self.feedback_message = text
            print(f"{self.name}: {text}", flush=True)


def put_away(client: ActionClient) -> py_trees.behaviour.Behaviour:
    cube = ["red cube"]
    saved = Reach("to its saved place", client, Clause(objects=cube, relation=Clause.SHOWN, goal="home"))
    bowl = Reach("into the bowl", client, Clause(objects=cube, relation=Clause.IN, references=["bowl"]))
    return py_trees.composites.Selector("put the red cube away", memory=True, children=[saved, bowl])


def main() -> int:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that a goal can still be cancelled after Ctrl-C
    node = rclpy.create_node("behaviour_tree")
    client = ActionClient(node, ReachGoal, "/configwm/reach_goal")
    if not client.wait_for_server(timeout_sec=30):
        sys.exit("no planner offers /configwm/reach_goal")
    tree = put_away(client)
    try:
        while tree.status not in (Status.SUCCESS, Status.FAILURE):
            rclpy.spin_once(node, timeout_sec=0.1)
            tree.tick_once()
    except KeyboardInterrupt:
        tree.stop(Status.INVALID)
        for _ in range(10):
            rclpy.spin_once(node, timeout_sec=0.05)
    return 0 if tree.status == Status.SUCCESS else 1


if __name__ == "__main__":
    sys.exit(main())
