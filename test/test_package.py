"""The built wheel is complete, and leaves a robot's own libraries alone."""

import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"configwm_core": "configwm_core", "configwm_ros": "configwm_ros", "sim": "configwm_sim"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "out"))
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-qw", folder, source], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


def test_every_file_of_the_packages_is_in_it(wheel):
    files = {
        f"{package}/{path.relative_to(ROOT / folder)}"
        for folder, package in PACKAGES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert files <= set(wheel.namelist())


def test_ros_finds_the_package_its_launch_files_and_its_executables(wheel):
    data = {info.filename.partition(".data/data/")[2]: info for info in wheel.infolist()}
    assert {
        "share/ament_index/resource_index/packages/configwm_ros",
        "share/configwm_ros/launch/plan.launch.py",
        "share/configwm_ros/launch/record.launch.py",
    } <= set(data)
    assert all(
        data[f"lib/configwm_ros/{name}"].external_attr >> 16 & 0o100 for name in ("planner", "guard", "sim", "recorder")
    )


@pytest.fixture
def required(wheel):
    """What pip installs without extras."""
    metadata = message_from_bytes(wheel.read(next(name for name in wheel.namelist() if name.endswith("METADATA"))))
    return [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]


def test_without_extras_it_asks_for_no_build_that_a_robot_may_have_its_own_of(required):
    assert not [line for line in required if line.startswith(("torch", "opencv", "onnx", "mujoco", "ros-"))]


def test_without_extras_a_robot_can_record(required):
    assert {"mcap", "rosbags"} <= {line.partition(">")[0] for line in required}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("configwm_ros.cli", {"numpy", "pydantic", "rclpy"}),
        ("configwm_ros.graph", {"numpy", "pydantic", "yaml"}),
        ("configwm_ros.nodes.guard", {"cv2", "onnxruntime", "torch", "mujoco"}),
        ("configwm_ros.nodes.recorder", {"av", "h5py", "matplotlib", "onnxruntime", "pyarrow", "torch"}),
        ("configwm_ros.nodes.planner.node", {"torch", "mujoco", "gymnasium", "transformers"}),
    ],
)
def test_what_must_stay_light_does(module, unwanted):
    if ".nodes." in module:
        pytest.importorskip("rclpy")
    help_first = "; sys.argv[1:] = ['--help']; it.main()" if module.endswith("cli") else ""
    code = f"import atexit, sys, {module} as it; atexit.register(lambda: print(*sys.modules)){help_first}"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert module in loaded and not unwanted & set(loaded)


def test_a_process_that_has_rendered_can_still_train():
    code = "import configwm_sim; configwm_sim.make('two_room').reset(); import configwm_core.learn, torch._dynamo"
    subprocess.run([sys.executable, "-c", code], check=True)
