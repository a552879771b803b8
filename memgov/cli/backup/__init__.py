"""`memgov backup` and `memgov restore`."""
