"""Training and export: the only code that needs torch."""
