"""Defines what a card proposes, who may act on it, its revisions, and how it moves from state to state."""
