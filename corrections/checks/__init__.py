"""Checks a card for conflicts, and for what a reviewer should look at twice."""
