# What a machine without ROS cannot test: the colcon build and the launch files.
name: ros
on: [push, pull_request]
jobs:
  launch:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        distro: [humble, jazzy]
    container: ros:${{ matrix.distro }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: |
          sh requirements/apt.sh python3-venv libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0 \
            ros-${{ matrix.distro }}-launch-pytest
          source /opt/ros/${{ matrix.distro }}/setup.bash
          python3 -m venv --system-site-packages /tmp/venv && source /tmp/venv/bin/activate
          pip install '.[cpu,sim]' 'numpy<2'
          python -m colcon build --base-paths . interfaces
          source install/setup.bash
          python -c 'import launch_pytest'
          python -m pytest test/test_launch.py
