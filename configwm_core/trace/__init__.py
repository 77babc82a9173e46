"""Runs: what the robot saw, planned and did in one task, written as a recording and explained afterwards."""
