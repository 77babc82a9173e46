# The arm of hardware.py, as its owner would describe it. The URDF comes from /robot_description.
step_s: 0.1

cameras:
  webcam: {topic: /camera/image_raw/compressed}

arm:
  tool_frame: gripper_frame_link

commands:
  - topic: /forward_position_controller/commands
    type: Float64MultiArray
    channels:
      - {name: shoulder_pan, joint: shoulder_pan, kind: position, unit: rad, low: -1.88, high: 1.88, max_rate: 3.0}
      - {name: shoulder_lift, joint: shoulder_lift, kind: position, unit: rad, low: -1.71, high: 1.71, max_rate: 3.0}
      - {name: elbow_flex, joint: elbow_flex, kind: position, unit: rad, low: -1.65, high: 1.65, max_rate: 3.0}
      - {name: wrist_flex, joint: wrist_flex, kind: position, unit: rad, low: -1.63, high: 1.63, max_rate: 3.0}
      - {name: wrist_roll, joint: wrist_roll, kind: position, unit: rad, low: -2.7, high: 2.8, max_rate: 3.0}
      - {name: gripper, joint: gripper, kind: grip, unit: rad, low: -0.16, high: 1.7, max_rate: 3.0}
