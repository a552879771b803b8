"""This LangGraph store keeps its items in a memgov scope."""

from memgov_client.langgraph.store import MemgovStore, PendingReview

__all__ = ["MemgovStore", "PendingReview"]
