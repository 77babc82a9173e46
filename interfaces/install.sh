#!/bin/sh
# Build configwm_interfaces, or the package in the folder $2, into the virtual environment $1.
# In a ROS workspace, use colcon instead.
set -eu
venv=$1
source=${2:-$(dirname "$0")}
python=$venv/bin/python

# The ROS wheels name the include folders of the machine that built them.
includes=$("$python" -c 'import numpy, sysconfig; print(sysconfig.get_path("include"), numpy.get_include(), sep=";")')
find "$venv" -name '*generator_pyExport.cmake' -exec sed -i "s|\"/opt/python/[^\"]*\"|\"$includes\"|" {} +

export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH="$venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
export CMAKE_PREFIX_PATH="$AMENT_PREFIX_PATH"
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
{
    cmake -S "$source" -B "$build" -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$venv" \
        -DPython3_EXECUTABLE="$python" -DPYTHON_INSTALL_DIR="$(cd "$venv" && echo lib/python3*/site-packages)" &&
        cmake --build "$build" --parallel "$(nproc)" --target install
} >"$build/log" 2>&1 || { cat "$build/log"; exit 1; }
