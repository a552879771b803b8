"""Looks after published memory: reviews, the journal, and signs that an entry needs attention."""
