# Training settings for stable-worldmodel's Push-T, whose distractors hide the pusher.
encoder: {steps: 12000, on_top: 0.9, guess_robot: true}
dynamics: {steps: 16000}
practice: {steps: 4000}
agent:
  search: {reach_steps: null}
  arrival: {object_tolerance: 0.045, robot_tolerance: 0.055}
