from memgov.store.models.entry import Entry, Vector
from memgov.store.models.scope import Grant, Level, Requirement, Scope

__all__ = ["Entry", "Grant", "Level", "Requirement", "Scope", "Vector"]
