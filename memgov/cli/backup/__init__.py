"""Implements `memgov backup` and `memgov restore`."""
