"""Closed-loop runs, analyses and reports."""
