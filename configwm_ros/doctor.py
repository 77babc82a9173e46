"""Checks of an installation. Each has a process of its own, since loading a broken library can crash it."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import NamedTuple


def _python() -> str:
    on_path = subprocess.check_output(["python3", "-c", "import sys; print(sys.prefix)"], text=True).strip()
    if on_path != sys.prefix:
        raise RuntimeError(f"ros2 would run the nodes with the python3 of {on_path}, not of {sys.prefix}")
    return f"{sys.version.split()[0]} in {sys.prefix}"


def _opencv() -> str:
    import cv2
    import numpy

    return f"OpenCV {cv2.__version__}, NumPy {numpy.__version__}"


def _runtime() -> str:
    import onnxruntime

    if len(builds := set(metadata.packages_distributions().get("onnxruntime", ()))) > 1:
        raise RuntimeError(f"{' and '.join(sorted(builds))} overwrite one another")
    return f"{onnxruntime.__version__} with {', '.join(onnxruntime.get_available_providers())}"


def _model() -> str:
    from configwm_core.agent import Agent

    agent = Agent.load("push_t")
    return f"push_t plans in {min(agent.warm_up() for _ in range(3)) * 1e3:.1f} ms on {agent.model.provider}"


def _cuda() -> str:
    from configwm_core.model.world_model import WorldModel

    return WorldModel("push_t", "cuda").provider


def _kinematics() -> str:
    import numpy
    import pinocchio

    from configwm_core.robot.kinematics import Kinematics

    joint = '<joint name="turn" type="continuous"><parent link="base"/><child link="hand"/></joint>'
    urdf = f'<robot name="arm"><link name="base"/><link name="hand"/>{joint}</robot>'
    Kinematics(urdf, "hand").pose(numpy.zeros(1))  # a build for another NumPy crashes on its first array
    return f"Pinocchio {pinocchio.__version__}"


def _ros() -> str:
    from rclpy.utilities import get_rmw_implementation_identifier

    distro, domain = os.environ.get("ROS_DISTRO", "wheels"), os.environ.get("ROS_DOMAIN_ID", "0")
    return f"{distro}, {get_rmw_implementation_identifier()}, domain {domain}"


def _interfaces() -> str:
    from configwm_interfaces.action import ReachGoal
    from rclpy.type_support import check_for_type_support

    check_for_type_support(ReachGoal)
    return "set_goal and reach_goal are available"


def _simulator() -> str:
    import configwm_sim

    world = configwm_sim.make("push_t")
    world.reset(seed=0)
    world.close()
    return f"MuJoCo {metadata.version('mujoco')} renders with {os.environ.get('MUJOCO_GL')}"


def _training() -> str:
    import torch

    return f"torch {torch.__version__} on {torch.cuda.get_device_name() if torch.cuda.is_available() else 'the CPU'}"


def _disk() -> str:
    free_gb = shutil.disk_usage(Path.cwd()).free / 1e9
    if free_gb < 5:
        raise RuntimeError(f"only {free_gb:.1f} GB are free here")
    return f"{free_gb:.0f} GB free here"


class Check(NamedTuple):
    name: str
    required: bool  # to plan at all
    fix: str


CHECKS = [
    Check("python", False, "activate this environment before ros2 launch or ros2 run"),
    Check(
        "opencv", True, "apt install python3-opencv with pip install 'numpy<2', or pip install '.[cpu]' in the clone"
    ),
    Check("runtime", True, "uninstall every ONNX Runtime, then pip install onnxruntime or onnxruntime-gpu, not both"),
    Check("model", True, "mend what failed above, or install the package again"),
    Check("cuda", False, "for an NVIDIA GPU, replace onnxruntime with the onnxruntime-gpu for your CUDA"),
    Check("kinematics", False, "for an arm, apt install ros-DISTRO-pinocchio, or pip install '.[arm]' in the clone"),
    Check("ros", False, "source /opt/ros/DISTRO/setup.bash, or for the demo alone pip install '.[demo]' in the clone"),
    Check("interfaces", False, "colcon build --base-paths CLONE CLONE/interfaces and source the result, or make setup"),
    Check("simulator", False, "pip install '.[sim]' in the clone, and apt install libegl1 libgl1 libgl1-mesa-dri"),
    Check("training", False, "pip install '.[train]' in the clone, on the machine that trains"),
    Check("disk", False, "free some space before recording or training"),
]


def examine() -> list[dict[str, str]]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(_run, CHECKS))


def _run(check: Check) -> dict[str, str]:
    code = f"from {__name__} import _{check.name} as check; print(check())"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    if done.returncode == 0:
        return {"name": check.name, "result": "ok", "detail": done.stdout.strip().splitlines()[-1], "fix": ""}
    last_line = (done.stderr.strip().splitlines() or [f"crashed with status {done.returncode}"])[-1]
    result = "failed" if check.required else "missing"
    return {"name": check.name, "result": result, "detail": last_line.split("Error: ", 1)[-1], "fix": check.fix}
