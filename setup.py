from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "configwm_ros"


def files(pattern: str) -> list[str]:
    return sorted(str(path) for path in Path().glob(pattern))


# The ROS wheels bring lark-parser 0.12.0, which installs into lark's folder. Their files can mix only at one version.
SAME_LARK = "lark==0.12.0"
ROS_WHEELS = [
    f"{line}; sys_platform == 'linux' and platform_machine == 'x86_64' and python_version < '3.15'"
    for line in [*Path("requirements/ros.txt").read_text().splitlines(), SAME_LARK]
    if not line.startswith("#")
]

# OpenCV and ONNX Runtime each come in several builds that overwrite one another, so only `cpu` and `gpu` (and the
# self-contained `demo` and `test`) name them: a robot that has its own builds keeps them.
CPU = ["onnxruntime>=1.19", "opencv-python-headless>=4.5"]
GPU = ["onnxruntime-gpu>=1.19", "opencv-python-headless>=4.5"]
RECORDER = ["mcap>=1.5", "rosbags>=0.10"]
ARM = ["pin>=2.7"]  # Pinocchio, which rosdep also has
TEXT = ["huggingface_hub", "tokenizers"]
SIM = [*ARM, "gymnasium>=1.0", "joblib", "matplotlib", "mujoco>=3.2", "pillow"]
DATA = [*ARM, "av", "h5py", "hdf5plugin", "matplotlib", "pyarrow", "zstandard"]
TRAIN = [
    *TEXT,
    *DATA,
    "accelerate",
    "joblib",
    "onnx",
    "onnxscript",
    "safetensors",
    "torch>=2.5",
    "transformers>=4.56",  # the first with SAM 2
]
CHECKERS = ["import-linter", "mypy", "ruff", "types-PyYAML"]
TEST = [*CHECKERS, "hypothesis", "playwright", "psutil", "py_trees", "pytest", "pytest-xdist"]

setup(
    name=PACKAGE,
    version="0.5.0",
    description="A language-configured world model that plans for a robot, in ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[
        *find_packages(include=["configwm_core*", "configwm_ros*"]),
        "configwm_sim",
        *(f"configwm_sim.{name}" for name in find_packages("sim")),
    ],
    package_dir={"configwm_sim": "sim"},
    package_data={
        "": ["*.lark", "*.yaml", "*/*.xml", "*/*.yaml", "*/*.urdf"],
        "configwm_core": ["pretrained/*/*"],
        "configwm_core.learn.label.page": ["page.*"],
        PACKAGE: ["bin/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"config/ament/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", files("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", files("config/*.*")),
        (f"share/{PACKAGE}/config/robots", files("config/robots/*.yaml")),
        (f"lib/{PACKAGE}", files(f"{PACKAGE}/bin/*")),  # where `ros2 run` looks, under pip and colcon alike
    ],
    entry_points={"console_scripts": ["configwm = configwm_ros.cli:main"]},
    install_requires=[
        *RECORDER,
        "lark>=0.12",
        "numpy>=1.21",
        "pydantic>=2.5",
        "pyyaml",
        "scipy>=1.8",
        "tqdm",
        "typer>=0.12",
    ],
    extras_require={
        "cpu": CPU,
        "gpu": GPU,
        "arm": ARM,
        "text": TEXT,
        "sim": SIM,
        "data": DATA,
        "train": TRAIN,
        "demo": [*CPU, *SIM, *ROS_WHEELS],
        "test": [*CPU, *SIM, *TRAIN, *TEST],
    },
)
