# Training settings for this world.
unit_m: 0.4
encoder: {steps: 7000}
dynamics: {steps: 12000}
agent:
  arrival: {object_tolerance: 0.045, robot_tolerance: 0.055}
