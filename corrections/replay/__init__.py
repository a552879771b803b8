"""Runs cases against memory, before and after a card."""
