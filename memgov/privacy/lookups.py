"""Finds the rows that name some ids inside an array or in JSON, at a cost that follows the rows found.

Row-level security keeps PostgreSQL off a GIN index. So the owner's function `rows_naming`, which the migration
0002_lookups makes with its indexes, does the search. It keeps to the caller's tenant, and returns only ids.
"""

from collections.abc import Collection
from typing import Literal
from uuid import UUID

from memgov.core import prepared
from memgov.core.tenant import current_tenant_id

Lookup = Literal[
    "derived entries",  # of entries
    "cards that change",  # entries
    "cards that derive",  # from entries
    "corrections",  # about subjects, or quoting entries
    "feedback",  # about subjects
    "replays",  # that keep answers, and ran cases or were served entries
    "sightings",  # in sessions
    "replies",  # that name anything
]


def rows_naming(lookup: Lookup, ids: Collection[UUID]) -> set[UUID]:
    current_tenant_id()
    return {each for (each,) in prepared.run("SELECT rows_naming(%s, %b::uuid[])", lookup, list(ids))} if ids else set()
