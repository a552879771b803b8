"""Reads promptfoo's tests as cases. Each part is honoured as promptfoo does, or refused by name."""
