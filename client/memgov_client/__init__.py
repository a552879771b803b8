"""This is memgov's Python client. The adapters are in `memgov_client.langgraph` and `memgov_client.anthropic`."""

from memgov_client.client import AsyncClient, Client
from memgov_client.errors import Conflict, Forbidden, Invalid, MemgovError, NotFound, Unreachable
from memgov_client.results import Card, Entry, Live, Pending, Written

__all__ = [
    "AsyncClient",
    "Card",
    "Client",
    "Conflict",
    "Entry",
    "Forbidden",
    "Invalid",
    "Live",
    "MemgovError",
    "NotFound",
    "Pending",
    "Unreachable",
    "Written",
]
