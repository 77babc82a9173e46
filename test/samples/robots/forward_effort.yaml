# Joints under a forward effort controller, on an arm that carries its own weight: after braking, the torque is zero.
step_s: 0.04

camera:
  topic: /image_raw

joint_states: /joint_states         # must include velocities

commands:
  - topic: /forward_effort_controller/commands
    type: Float64MultiArray
    # As in forward_velocity.yaml, the controller has no timeout. State that of the hardware below it:
    # driver_timeout_s: 0.2
    channels:
      # A stop brakes with -damping x speed. Start low: too much damping makes a light joint shake.
      - {name: shoulder, joint: shoulder_joint, kind: torque, unit: N m, low: -2.0, high: 2.0, damping: 0.5}
      - {name: elbow, joint: elbow_joint, kind: torque, unit: N m, low: -1.0, high: 1.0, damping: 0.2,
         min_position: -2.5, max_position: 2.5}
