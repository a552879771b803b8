from memgov.store.models.entry import Entry, Flag, Vector
from memgov.store.models.scope import Grant, Level, Requirement, Scope

__all__ = ["Entry", "Flag", "Grant", "Level", "Requirement", "Scope", "Vector"]
