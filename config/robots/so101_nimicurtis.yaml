# An SO-101 follower under nimiCurtis/so101_ros2: trajectories for five joints, and an action for the gripper.
step_s: 0.1

cameras:
  static: {topic: /static_camera/cam_side/color/image_raw}
  # A wrist camera is recorded and not used:
  # wrist: {topic: /follower/cam_front/image_raw, fixed: false}

joint_states: /follower/joint_states

arm:
  description_topic: /follower/robot_description
  tool_frame: gripper_frame_link    # the URDF's link at the fingertips
  max_speed: 0.25                   # of that link, in m/s
  # The hand stays where it went in the model's recording. To choose another box, in metres from the URDF's root:
  # workspace: {low: [0.1, -0.2, 0.0], high: [0.35, 0.2, 0.25]}

commands:
  - topic: /follower/arm_controller/joint_trajectory
    type: JointTrajectory
    channels:
      - {name: shoulder_pan, joint: shoulder_pan, kind: position, unit: rad, low: -1.9, high: 1.9, max_rate: 2.0}
      - {name: shoulder_lift, joint: shoulder_lift, kind: position, unit: rad, low: -1.74, high: 1.74, max_rate: 2.0}
      - {name: elbow_flex, joint: elbow_flex, kind: position, unit: rad, low: -1.69, high: 1.69, max_rate: 2.0}
      - {name: wrist_flex, joint: wrist_flex, kind: position, unit: rad, low: -1.65, high: 1.65, max_rate: 2.0}
      - {name: wrist_roll, joint: wrist_roll, kind: position, unit: rad, low: -2.74, high: 2.84, max_rate: 2.0}

  - topic: /follower/gripper_controller/gripper_cmd
    type: GripperCommand            # needs control_msgs
    max_effort: 10.0
    channels:
      - {name: gripper, joint: gripper, kind: grip, unit: rad, low: -0.17, high: 1.74, max_rate: 3.0}
