# An arm under joint_trajectory_controller, moved by joint positions. A stop holds the measured pose.
# List every joint of the controller. 'low' and 'high' are the position limits, and 'max_rate' the speed limit.
step_s: 0.1

camera:
  topic: /camera/camera/color/image_raw

joint_states: /joint_states

commands:
  - topic: /joint_trajectory_controller/joint_trajectory
    type: JointTrajectory
    channels:
      - {name: pan, joint: shoulder_pan_joint, kind: position, unit: rad, low: -1.5, high: 1.5, max_rate: 0.5}
      - {name: lift, joint: shoulder_lift_joint, kind: position, unit: rad, low: -1.5, high: 0.5, max_rate: 0.5}
      - {name: elbow, joint: elbow_joint, kind: position, unit: rad, low: -2.0, high: 2.0, max_rate: 0.5}
      - {name: grip, joint: finger_joint, kind: grip, unit: m, low: 0.0, high: 0.04}
