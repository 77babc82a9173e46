"""A robot without ROS: its file, its command and camera messages, and random motion for collecting data."""
