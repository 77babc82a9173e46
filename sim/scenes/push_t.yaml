# Training settings for this world.
agent:
  search: {reach_steps: null}
  arrival: {object_tolerance: 0.04, robot_tolerance: 0.05}
