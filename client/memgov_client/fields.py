"""Defines the optional fields that several operations take as keywords. They have the API's names."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict


class Evidence(TypedDict, total=False):
    correction: str | None
    source: str | None
    checked_at: datetime | None
    cases: Sequence[Mapping[str, Any]]


class About(TypedDict, total=False):
    """An entry about a subject is written and read only with both."""

    subject: str | None
    purpose: str | None


class Details(Evidence, About, total=False):
    """These fields are an entry's content, apart from its text, and the evidence for it."""

    key: str | None
    kind: str
    section: str | None
    tags: Sequence[str]
    data: Any
    pinned: bool
    uncertain: bool
    expires_at: datetime | None
    applies: Mapping[str, Sequence[str]] | None
    overrides: str | None
    derived_from: Sequence[str]


class Edit(Details, total=False):
    text: str
