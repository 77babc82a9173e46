# Uses the ROS 2 that is sourced. With none, it installs ROS 2 from wheels (x86-64 Linux, Python 3.10 to 3.13).
VENV := $(CURDIR)/.venv
PIP := "$(VENV)/bin/python" -m pip install --quiet
export PATH := $(VENV)/bin:$(PATH)
export AMENT_PREFIX_PATH := $(VENV)$(AMENT_PREFIX_PATH:%=:%)

ifdef ROS_DISTRO
PYTHON ?= /usr/bin/python3
VENV_FLAGS := --system-site-packages
DEMO := -e '.[cpu,sim]' 'numpy<2'
TEST := 'numpy<2' 'pytest<8'
export LD_LIBRARY_PATH := $(VENV)/lib$(LD_LIBRARY_PATH:%=:%)
else
PYTHON ?= python3
DEMO := -e '.[demo]'
TEST := -r requirements/interfaces.txt
TEST_APT := python3-cv-bridge python3-opencv python3-sensor-msgs
endif

.PHONY: demo test setup lint

demo: .venv/demo.done
	configwm demo

test: lint
	pytest

setup: .venv/interfaces.done .venv/gripper.done

# The checkers go by folder names, so they see sim/ through a link with its installed name.
lint: setup
	ruff check
	ruff format --check
	@mkdir -p .venv/named && ln -sfn ../../sim .venv/named/configwm_sim
	PYTHONPATH=.venv/named lint-imports --no-cache
	MYPYPATH=.venv/named mypy -p configwm_core -p configwm_ros -p configwm_sim

.venv/bin/pip:
	@[ -n "$$ROS_DISTRO" ] || [ "$$(uname -sm)" = "Linux x86_64" ] || \
		{ echo "The ROS 2 wheels are for x86-64 Linux only: install ROS 2 and source it first." >&2; exit 2; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh requirements/apt.sh python3 python3-venv
	$(PYTHON) -m venv $(VENV_FLAGS) .venv

.venv/demo.done: setup.py requirements/ros.txt | .venv/bin/pip
	@sh requirements/apt.sh libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0
	$(PIP) $(DEMO)
	@touch $@

.venv/test.done: .venv/demo.done requirements/interfaces.txt
	@sh requirements/apt.sh cmake g++ git python3-dev $(TEST_APT)
	$(PIP) torch==2.13.0 -e '.[test]' $(TEST)
	@touch $@

.venv/interfaces.done: $(wildcard interfaces/*.* interfaces/*/*.*) | .venv/test.done
	sh interfaces/install.sh "$(VENV)"
	@touch $@

# A sourced ROS 2 may have the real control_msgs, which the stand-in must not hide.
.venv/gripper.done: $(wildcard test/gripper_interfaces/*.* test/gripper_interfaces/*/*.*) | .venv/interfaces.done
	{ [ -n "$$ROS_DISTRO" ] && python -c 'import control_msgs' 2>/dev/null; } || \
		sh interfaces/install.sh "$(VENV)" test/gripper_interfaces
	@touch $@
