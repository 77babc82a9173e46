# Joints under a forward velocity controller. The channels are in the order of the controller's 'joints'.
step_s: 0.1

camera:
  topic: /image_raw

joint_states: /joint_states

commands:
  - topic: /forward_velocity_controller/commands
    type: Float64MultiArray
    # A forward controller repeats its last command for ever. The guard arms only once something below it (the
    # hardware interface or the motor drive) stops the joints when commands end, and you state how soon:
    # driver_timeout_s: 0.2
    channels:
      - {name: pan, joint: pan_joint, unit: rad/s, low: -0.5, high: 0.5, max_rate: 2.0,
         min_position: -1.5, max_position: 1.5}
      - {name: tilt, joint: tilt_joint, unit: rad/s, low: -0.5, high: 0.5, max_rate: 2.0,
         min_position: -0.5, max_position: 1.0}
