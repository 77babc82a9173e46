# DROID's Franka, as far as training needs to know it: the pose of its fingertips, and its grip from 0 to 1.
step_s: 0.25
cameras:
  left: {topic: /left}
  right: {topic: /right}
joint_states: /joint_states
arm: {pose_topic: /fingertips}
commands:
  - topic: /twist
    type: TwistStamped
    driver_timeout_s: 0.5
    channels:
      - {name: x, field: linear.x, unit: m/s, low: -0.5, high: 0.5}
      - {name: y, field: linear.y, unit: m/s, low: -0.5, high: 0.5}
      - {name: z, field: linear.z, unit: m/s, low: -0.5, high: 0.5}
      - {name: yaw, field: angular.z, unit: rad/s, low: -2.0, high: 2.0}
  - topic: /gripper
    type: Float64MultiArray
    channels:
      - {name: grip, joint: grip, kind: grip, low: 0.0, high: 1.0}
