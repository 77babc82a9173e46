# Training settings for stable-worldmodel's Push-T, whose distractors hide the pusher.
encoder: {steps: 24000, on_top: 0.9, guess_robot: true}
dynamics: {steps: 24000}
practice: {steps: 5000}
agent:
  search: {reach_steps: null, proposals: 64, variations: 32}
  arrival: {object_tolerance: 0.045, robot_tolerance: 0.055}
