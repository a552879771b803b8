"""Turns entries into what is searched, and keeps the search index of a large scope."""
