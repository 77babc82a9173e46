# Training settings for this world.
lift: true
encoder: {steps: 9000}
dynamics: {steps: 14000}
proposal: {steps: 12000, hindsight: 50}
practice: {steps: 800, learning_rate: 0.0005, hindsight: 25, imitation: 0.5}
memory_rows: 30000
agent:
  search: {reach_steps: null, proposals: 16, variations: 6, proposal_noise: 0.1, variation_noise: 0.02,
           robot_weight: 0.7, step_cost: 0.003, idle_steps: 30}
  arrival: {object_tolerance: 0.035, robot_tolerance: 0.045, near_miss: 1.8}
