"""Fitting the table, the outlines and the contact of a robot that pushes."""
