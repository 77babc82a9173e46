"""Training for an arm that knows its pose: calibration, an encoder, a skill and dynamics, all from play."""
