# The simulator's Push-T or Two-Room as if it were hardware, to rehearse arming and recording:
#   ros2 run configwm_ros sim
step_s: 0.1

camera:
  topic: /configwm/image

commands:
  - topic: /configwm/command
    type: TwistStamped
    driver_timeout_s: 0.5
    channels:
      - {name: x, field: linear.x}
      - {name: y, field: linear.y}
