# Training settings for this world.
proposal: {steps: 6000, hindsight: 50}
practice: {steps: 0}
agent:
  search: {reach_steps: null, proposal_noise: 0.1}
  arrival: {object_tolerance: 0.035}
