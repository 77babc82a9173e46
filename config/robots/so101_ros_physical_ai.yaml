# An SO-101 under ros-physical-ai/demos, with its forward_position_controller active: six joints on one topic.
step_s: 0.1

cameras:
  static: {topic: /static_camera/image_raw}
  # A wrist camera is recorded and not used:
  # wrist: {topic: /wrist_camera/image_raw, fixed: false}

joint_states: /joint_states

arm:
  description_topic: /robot_description
  tool_frame: gripper_frame_link    # the URDF's link at the fingertips
  max_speed: 0.25                   # of that link, in m/s
  # The hand stays where it went in the model's recording. To choose another box, in metres from the URDF's root:
  # workspace: {low: [0.1, -0.2, 0.0], high: [0.35, 0.2, 0.25]}

commands:
  - topic: /forward_position_controller/commands
    type: Float64MultiArray
    channels:                       # in the order of the controller's 'joints'
      - {name: shoulder_pan, joint: shoulder_pan_joint, kind: position, unit: rad, low: -1.9, high: 1.9, max_rate: 2.0}
      - {name: shoulder_lift, joint: shoulder_lift_joint, kind: position, unit: rad, low: -1.74, high: 1.74, max_rate: 2.0}
      - {name: elbow_flex, joint: elbow_flex_joint, kind: position, unit: rad, low: -1.69, high: 1.69, max_rate: 2.0}
      - {name: wrist_flex, joint: wrist_flex_joint, kind: position, unit: rad, low: -1.65, high: 1.65, max_rate: 2.0}
      - {name: wrist_roll, joint: wrist_roll_joint, kind: position, unit: rad, low: -2.74, high: 2.84, max_rate: 2.0}
      - {name: gripper, joint: gripper_joint, kind: grip, unit: rad, low: -0.17, high: 1.74, max_rate: 3.0}
