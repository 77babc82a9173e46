"""Readers of the formats that `configwm import` takes."""
