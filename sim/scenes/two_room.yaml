# Training settings for this world.
encoder: {steps: 2500}
dynamics: {steps: 6000, width: 96}
proposal: {steps: 1000, width: 64}
practice: {steps: 500, hindsight: 25}
horizon: 10
agent:
  search: {reach_steps: 3}
  arrival: {object_tolerance: 0.05}
