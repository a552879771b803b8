"""Imports files into a scope. Only what has changed in a file since it last agreed with memgov is applied."""
