"""The four executables. Each is a thin shell over `configwm_core` or `configwm_sim`."""
