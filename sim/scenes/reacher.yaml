# Training settings for this world.
dynamics: {steps: 4000}
proposal: {steps: 1000, width: 128}
horizon: 15
agent:
  search: {reach_steps: 8, speed_cost: 2}
  arrival: {object_tolerance: 0.01}
