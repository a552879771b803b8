"""Reads what a person said when an agent was wrong, and drafts the card that would mend it."""
