"""What all tests share. Every ROS process that they start stays on this machine, in a domain of its own."""

import itertools
import json
import os
import shutil
from contextlib import suppress

import pytest

from configwm_core.model.manifest import locate

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Humble always checks the fields of a message, and Jazzy only with this
os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DOMAIN_ID": "19"}
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

REALTIME_FIXTURES = {"ros_domain", "graph", "browser"}

_domains = itertools.count(os.getpid() * 7)

with suppress(ImportError):  # the launch tests run without it
    from hypothesis import HealthCheck, settings

    # Tests that are not `realtime` pause whenever the others want the CPU.
    settings.register_profile("patient", deadline=None, suppress_health_check=[HealthCheck.too_slow])
    settings.load_profile("patient")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file is `realtime` as a whole, so that its fixtures are made only once."""
    files = {item.location[0] for item in items if REALTIME_FIXTURES.intersection(item.fixturenames)}
    for item in items:
        if item.location[0] in files:
            item.add_marker("realtime")


@pytest.fixture(scope="session", autouse=True)
def ros_home(tmp_path_factory):
    """No test writes runs, goals or logs into the user's own."""
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros_home"))


@pytest.fixture
def ros_domain(monkeypatch, tmp_path):
    """A fresh ROS domain and ROS_HOME for this test and the processes that it starts. Skips without rclpy."""
    pytest.importorskip("rclpy")
    domain = 20 + next(_domains) % 80
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros_home"))
    return domain


@pytest.fixture
def gripping_model(tmp_path):
    """The Push-T model, with its second channel declared a grip."""
    folder = shutil.copytree(locate("push_t"), tmp_path / "gripping")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["action"]["channels"][1]["kind"] = "grip"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return str(folder)
