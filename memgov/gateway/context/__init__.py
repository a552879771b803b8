"""Builds the context that an agent is given at the start of a session: gathers it, fits it to a budget, writes it."""
