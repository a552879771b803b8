"""Answers mem0's hosted client at /mem0, by calling the REST routes in process."""
