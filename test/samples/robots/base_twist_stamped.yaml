# A base under ros2_control's diff_drive_controller, which takes geometry_msgs/TwistStamped.
# The camera is fixed in the room and sees the base. docs/robot.md explains every key.
step_s: 0.1

camera:
  topic: /camera/camera/color/image_raw   # realsense2_camera's default

commands:
  - topic: /diff_drive_controller/cmd_vel
    type: TwistStamped
    frame_id: base_link
    driver_timeout_s: 0.5           # the controller's cmd_vel_timeout, 0.5 by default: check yours, since 0 turns it off
    channels:
      - {name: forward, field: linear.x, unit: m/s, low: -0.2, high: 0.2, max_rate: 0.5}
      - {name: turn, field: angular.z, unit: rad/s, low: -1.0, high: 1.0, max_rate: 3.0}

odometry: /diff_drive_controller/odom
