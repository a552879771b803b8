from memgov.store.models.entry import Entry, Flag, Vector
from memgov.store.models.index import IndexRow, Posting, StoredIndex, TermCount
from memgov.store.models.scope import GOVERNED, Grant, Level, Requirement, Scope
from memgov.store.models.session import Session, Sighting, Trace, Value
from memgov.store.models.setup import Setup
from memgov.store.models.subject import Basis, Consent, Subject

__all__ = [
    "GOVERNED",
    "Basis",
    "Consent",
    "Entry",
    "Flag",
    "Grant",
    "IndexRow",
    "Level",
    "Posting",
    "Requirement",
    "Scope",
    "Session",
    "Setup",
    "Sighting",
    "StoredIndex",
    "Subject",
    "TermCount",
    "Trace",
    "Value",
    "Vector",
]
