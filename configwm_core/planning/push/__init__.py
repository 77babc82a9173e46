"""Pushing objects about a table. Places in its plane are complex numbers, and so are headings, of length 1."""
