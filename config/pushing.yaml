# Training settings for a robot that pushes things about a table, from a short recording. See docs/tutorial.md.
turns: 8                            # only if the two channels are x and y velocities in a fixed frame, in one unit
encoder: {steps: 4000}
dynamics: {steps: 7000}
proposal: {steps: 2000}
practice: {steps: 1500}
agent:
  search: {reach_steps: null, robot_weight: 0, proposals: 24, variations: 24}
  arrival: {object_tolerance: 0.027, near_miss: 1.2}
