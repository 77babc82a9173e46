"""Choosing actions from states."""
