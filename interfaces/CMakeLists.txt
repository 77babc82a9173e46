cmake_minimum_required(VERSION 3.16)
project(configwm_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/Clause.msg srv/SetGoal.srv action/ReachGoal.action DEPENDENCIES sensor_msgs)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
