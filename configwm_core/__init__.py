"""Perception, planning and learning, with no ROS and no simulator.

Axis legend for shapes in docstrings: N candidates or batch, T steps, H history, D state size,
A action size, P parts (masks) of a scene, S side of the model's square image, E embedding size.
"""
