# A UR arm under MoveIt Servo, moved by the velocity of its hand, with a Robotiq 2F-85 gripper.
# Servo's command_in_type must be speed_units. Before arming, call its start_servo (Humble) or its
# switch_command_type with command_type 1 (Jazzy and later).
step_s: 0.1

cameras:
  static: {topic: /camera/camera/color/image_raw}

joint_states: /joint_states

arm:
  description_topic: /robot_description
  tool_frame: tcp                   # add this link to your URDF between the fingertips: tool0 is only the flange
  max_speed: 0.15                   # of that link, in m/s
  # The hand stays where it went in the model's recording. To choose another box, in metres from the URDF's root:
  # workspace: {low: [0.25, -0.3, 0.01], high: [0.65, 0.3, 0.35]}

commands:
  - topic: /servo_node/delta_twist_cmds
    type: TwistStamped
    frame_id: base_link             # must have the axes of the URDF's root
    driver_timeout_s: 0.1           # Servo's incoming_command_timeout
    channels:
      - {name: x, field: linear.x, unit: m/s, low: -0.15, high: 0.15, max_rate: 1.5}
      - {name: y, field: linear.y, unit: m/s, low: -0.15, high: 0.15, max_rate: 1.5}
      - {name: z, field: linear.z, unit: m/s, low: -0.15, high: 0.15, max_rate: 1.5}
      - {name: yaw, field: angular.z, unit: rad/s, low: -1.0, high: 1.0, max_rate: 8.0}

  - topic: /robotiq_gripper_controller/gripper_cmd
    type: GripperCommand            # needs control_msgs
    max_effort: 50.0
    channels:
      - {name: grip, joint: robotiq_85_left_knuckle_joint, kind: grip, unit: rad, low: 0.0, high: 0.79}
