# OGBench's UR5e as a driver would offer it: the hand's velocity, a gripper's position, and the hand's pose.
camera: {topic: image}
arm: {pose_topic: pose, max_speed: 1.0}
commands:
  - topic: twist
    type: TwistStamped
    driver_timeout_s: 0.1
    channels:                       # the limits are those of OGBench's actions
      - {name: x, field: linear.x, unit: m/s}
      - {name: y, field: linear.y, unit: m/s}
      - {name: z, field: linear.z, unit: m/s}
      - {name: yaw, field: angular.z, unit: rad/s, low: -6, high: 6}
  - topic: grip
    type: Float64MultiArray
    channels:
      - {name: grip, joint: grip, kind: grip, low: 0, high: 1}
