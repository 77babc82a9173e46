"""From frames and joint states to a scene."""
