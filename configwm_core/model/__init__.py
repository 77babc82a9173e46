"""The model folder and what runs it."""
