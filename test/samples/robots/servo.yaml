# An arm under MoveIt Servo, moved by the velocity of its hand, with a gripper under a forward position controller.
# Set Servo's command_in_type to speed_units: by default it rescales what it gets. Before arming, call its
# start_servo (Humble) or switch_command_type with command_type 1 (Jazzy and later).
step_s: 0.1

camera:
  topic: /camera/camera/color/image_raw

commands:
  - topic: /servo_node/delta_twist_cmds
    type: TwistStamped
    frame_id: base_link             # must not be empty from Jazzy on
    driver_timeout_s: 0.1           # Servo's incoming_command_timeout
    channels:
      - {name: x, field: linear.x, unit: m/s, low: -0.1, high: 0.1, max_rate: 0.5}
      - {name: y, field: linear.y, unit: m/s, low: -0.1, high: 0.1, max_rate: 0.5}
      - {name: z, field: linear.z, unit: m/s, low: -0.1, high: 0.1, max_rate: 0.5}
      - {name: yaw, field: angular.z, unit: rad/s, low: -0.5, high: 0.5, max_rate: 2.0}

  - topic: /gripper_controller/commands
    type: Float64MultiArray
    channels:
      - {name: grip, kind: grip, unit: m, low: 0.0, high: 0.04}   # a stop keeps the last value
