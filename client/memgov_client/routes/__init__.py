"""Holds the operations, in a file for each part of the API. `client.Operations` makes them methods."""
