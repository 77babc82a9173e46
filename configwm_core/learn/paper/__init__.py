"""ConfigWM as published, and its baselines.

Axes: B batch, T time, S image side, P patches, C feature width, L query tokens, W language width, D state, A action.
"""
