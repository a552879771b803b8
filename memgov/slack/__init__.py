"""Sends cards to their approvers in Slack, and turns clicks there into the actions that the console calls."""
