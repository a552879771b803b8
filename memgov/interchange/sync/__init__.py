"""Merges a folder with a scope, three ways. The server does the merging, and the folder keeps the state."""
