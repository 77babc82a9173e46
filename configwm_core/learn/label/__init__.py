"""Masks for real recordings, from one click on each thing."""
