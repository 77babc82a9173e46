"""Task and frame in, plan and status out: the one object that ROS, evaluation and Python users drive."""
