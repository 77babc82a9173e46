# An SO-101 follower under legalaspro/so101-ros-physical-ai, with its forward_controller active.
step_s: 0.1

cameras:
  static: {topic: /static_camera/image_raw/compressed}
  # A wrist camera is recorded and not used:
  # wrist: {topic: /follower/image_raw/compressed, fixed: false}

joint_states: /follower/joint_states

arm:
  description_topic: /follower/robot_description
  tool_frame: gripper_frame_link    # the URDF's link at the fingertips
  max_speed: 0.25                   # of that link, in m/s
  # The hand stays where it went in the model's recording. To choose another box, in metres from the URDF's root:
  # workspace: {low: [0.1, -0.2, 0.0], high: [0.35, 0.2, 0.25]}

commands:
  - topic: /follower/forward_controller/commands
    type: Float64MultiArray
    channels:                       # in the order of the controller's 'joints'
      - {name: shoulder_pan, joint: shoulder_pan, kind: position, unit: rad, low: -1.9, high: 1.9, max_rate: 2.0}
      - {name: shoulder_lift, joint: shoulder_lift, kind: position, unit: rad, low: -1.74, high: 1.74, max_rate: 2.0}
      - {name: elbow_flex, joint: elbow_flex, kind: position, unit: rad, low: -1.69, high: 1.69, max_rate: 2.0}
      - {name: wrist_flex, joint: wrist_flex, kind: position, unit: rad, low: -1.65, high: 1.65, max_rate: 2.0}
      - {name: wrist_roll, joint: wrist_roll, kind: position, unit: rad, low: -2.74, high: 2.84, max_rate: 2.0}
      - {name: gripper, joint: gripper, kind: grip, unit: rad, low: -0.17, high: 1.74, max_rate: 3.0}
