"""Episodes on disk, and the ways to make and check them."""
