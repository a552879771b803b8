"""What an agent is given at the start of a session: gathered, fitted to a budget and written out."""
