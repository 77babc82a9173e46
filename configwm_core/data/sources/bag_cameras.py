"""The frames that a bag holds of a robot's cameras, and when they were taken."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from configwm_core.data.account import Account
from configwm_core.data.recording import absolute
from configwm_core.data.sources.bag import Bag
from configwm_core.data.sources.latency import MAX_SPREAD_S, MAX_USUAL_S, measure_offset, robot_motion
from configwm_core.data.sources.replay import Replay
from configwm_core.data.sources.states import measured_state
from configwm_core.data.sources.take import Damaged, Video
from configwm_core.robot.description import Camera, Robot
from configwm_core.robot.stamps import USB_LATENCY_S


def camera_topic(bag: Bag, camera: Camera) -> str:
    topic = absolute(camera.topic)
    if topic in bag.greyed and (raw := topic.removesuffix("/compressed")) in bag.cameras:
        return raw
    return f"{topic}/compressed" if topic not in bag.cameras and f"{topic}/compressed" in bag.cameras else topic


class BagCameras:
    """Each recording's stamps are judged by themselves, since a driver or a clock may be restarted between two."""

    def __init__(self, bags: Sequence[Bag], latency_s: float | None, account: Account) -> None:
        """`latency_s` is the true age of the quickest frame on arrival, if the user has given it."""
        self._bags, self._latency_s, self._account = bags, latency_s, account
        self._least_ages_s: dict[str, float] = {}  # of each topic, in any of the bags

    def video(self, bag: Bag, robot: Robot, camera: Camera, replay: Replay) -> Video:
        topic = camera_topic(bag, camera)
        if absolute(camera.topic) in bag.greyed - {topic}:
            remark = f"image_transport compressed {camera.topic} as grey, so {topic} is read: plan from it too"
            self._account.note(bag.path.name, remark)
        video, age_s = bag.video(topic, camera), _least_age_s(bag, topic, camera)
        if self._latency_s is not None:
            return replace(video, times=video.times + age_s - self._latency_s)
        offset_s = 0.0
        usual_s = self._usual_age_s(topic, camera)
        if age_s > max(min(usual_s + MAX_SPREAD_S, MAX_USUAL_S), camera.delay_s + MAX_SPREAD_S):
            offset_s = self._offset_s(bag, robot, video, replay, age_s, usual_s)
        video = replace(video, times=video.times + offset_s)
        stamps = np.array(bag.cameras[topic].stamps_ns) * 1e-9
        if camera.use_stamps and stamps.all() and abs(moved_s := np.median(video.times - stamps)) > MAX_SPREAD_S:
            side = "early" if moved_s > 0 else "late"
            self._account.note(bag.path.name, f"the stamps on {topic} are {abs(moved_s):.1f} s {side}: corrected")
        return video

    def _usual_age_s(self, topic: str, camera: Camera) -> float:
        if topic not in self._least_ages_s:
            ages_s = [_least_age_s(bag, topic, camera) for bag in self._bags if topic in bag.cameras]
            self._least_ages_s[topic] = min(ages_s)
        return self._least_ages_s[topic]

    def _offset_s(self, bag: Bag, robot: Robot, video: Video, replay: Replay, age_s: float, usual_s: float) -> float:
        quick_s = usual_s if usual_s <= MAX_USUAL_S else USB_LATENCY_S
        joints, poses = measured_state(bag, robot, video.times)
        actions = replay.actions(video.times, joints, poses)
        motion = robot_motion(video.times, robot.action, actions, poses if joints is None else joints)
        offset_s = measure_offset(video, video.times, motion, age_s - quick_s)
        if offset_s is None:
            raise Damaged(
                bag.path,
                f"frames arrive {age_s:.1f} s after their stamps, and the pictures do not show why: give --latency "
                f"{quick_s:.2f} if the stamps are early, or --latency {age_s:.1f} if the camera is that slow",
            )
        if not offset_s:
            self._account.note(bag.path.name, f"the pictures show that frames take {age_s:.1f} s to arrive")
        return offset_s


def _least_age_s(bag: Bag, topic: str, camera: Camera) -> float:
    """Of the quickest frames on arrival. A few stamps may be wrong, so it is not that of the very quickest."""
    return float(np.quantile(np.array(bag.cameras[topic].received) - bag.video(topic, camera).times, 0.05))
