# Training settings for this world.
encoder: {steps: 14000}
dynamics: {steps: 12000, noise: 0.003}
proposal: {steps: 1000, width: 128}
practice: {steps: 3000}
horizon: 15
memory_rows: 30000
agent:
  search: {reach_steps: 8, speed_cost: 2, step_cost: 0.0005, variation_noise: 0.02}
  arrival: {object_tolerance: 0.006, near_miss: 2.2, leeway: 1.1, confirm_s: 0.4}
