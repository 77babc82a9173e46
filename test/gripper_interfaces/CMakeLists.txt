# control_msgs has no wheel. This is as much of it as the gripper's tests need, for machines without ROS 2.
cmake_minimum_required(VERSION 3.16)
project(control_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/GripperCommand.msg action/GripperCommand.action)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
